/* Random bytes seldom leave JSON valid, so most changes to it replace one value with an odd one. */
#include <jansson.h>
#include <stdint.h>
#include <stdlib.h>

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

static const char ODD_VALUES[] =
    "[null, true, -1, 0, 1, 3, 127, 128, 65536, 2000000000, 9000000000000000000, 0.5, -0.5, 1e38, "
    "1e300, 1e-300, \"\", \"ok\", \"corrupt\", \"timeout\", \"us\", \"peers\", \"endpoints\", "
    "\"node0\", [], [0], [0, 0], [3, 9], [[2, 1]], {}, [{}]]";

/* An even choice among all the places that hold a value. */
struct choice {
    unsigned seed, seen;
    json_t *holder;
    size_t index;
    const char *key;
};

// NOLINTNEXTLINE(misc-no-recursion): Jansson limits the depth
static void choose(struct choice *choice, json_t *holder)
{
    void *member = json_object_iter(holder);
    for (size_t i = 0; member || i < json_array_size(holder); i++) {
        if ((unsigned)rand_r(&choice->seed) % ++choice->seen == 0)
            *choice = (struct choice){choice->seed, choice->seen, holder, i,
                                      json_object_iter_key(member)};
        choose(choice, member ? json_object_iter_value(member) : json_array_get(holder, i));
        member = json_object_iter_next(holder, member);
    }
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    struct choice choice = {.seed = seed};
    json_t *root = seed % 4 ? json_loadb((char *)data, size, 0, nullptr) : nullptr;
    choose(&choice, root);
    if (!choice.holder) {
        json_decref(root);
        return LLVMFuzzerMutate(data, size, room);
    }
    json_t *odd = json_loads(ODD_VALUES, 0, nullptr);
    json_t *value = json_array_get(odd, (size_t)rand_r(&choice.seed) % (json_array_size(odd) + 3));
    if (choice.key)
        value ? json_object_set(choice.holder, choice.key, value)
              : json_object_del(choice.holder, choice.key);
    else
        value ? json_array_set(choice.holder, choice.index, value)
              : json_array_remove(choice.holder, choice.index);
    size = json_dumpb(root, (char *)data, room, JSON_COMPACT);
    json_decref(odd);
    json_decref(root);
    return size < room ? size : room;
}
