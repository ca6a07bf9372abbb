#include "report/compare/matching.h"

#include <string.h>

#include "report/alloc.h"
#include "report/host_name.h"
#include "report/json_fields.h"
#include "report/json_nest.h"

enum key { BY_UUID, BY_SERIAL, BY_SLOT, BY_ADDRESS, BY_PLACE, BY_SHORT_PLACE, BY_DEVICE };

struct side {
    const struct run *run;
    uint32_t *partner; /* by endpoint */
};

/* In lower case; empty where the endpoint has none. The caller frees it. */
static char *key_of(const struct run_endpoint *endpoint, enum key key)
{
    if (key == BY_UUID || key == BY_SERIAL)
        return fold_name(text_at(endpoint->about, key == BY_UUID ? "uuid" : "serial"));
    const char *host = key == BY_DEVICE || key == BY_ADDRESS ? "" : endpoint->host;
    bool by_pci = key == BY_SLOT || key == BY_ADDRESS;
    const char *device = by_pci ? text_at(endpoint->about, "pci") : endpoint->device;
    if (by_pci && !*device)
        return copy_text("");
    int length = (int)(key == BY_SHORT_PLACE ? short_host_length(host) : strlen(host));
    char *place = format_text("%.*s\n%s", length, host, device);
    char *folded = fold_name(place);
    free(place);
    return folded;
}

/* Arrays of the unmatched endpoints' ids, by key. */
static json_t *index_unmatched(const struct side *side, enum key key)
{
    json_t *index = json_object();
    for (uint32_t id = 0; id < side->run->endpoint_count; id++) {
        if (side->partner[id] != NO_ENDPOINT)
            continue;
        char *name = key_of(&side->run->endpoints[id], key);
        if (*name)
            json_array_append_new(array_at(index, name), json_integer(id));
        free(name);
    }
    return index;
}

/*
 * Two devices on a board share a serial, so a key must name just one. Ranks that share a device
 * have one place, and are alike.
 */
static void match_by(const struct side *before, enum key before_key, const struct side *after,
                     enum key after_key)
{
    json_t *earlier = index_unmatched(before, before_key);
    json_t *later = index_unmatched(after, after_key);
    bool takes_several = before_key == BY_PLACE && after_key == BY_PLACE;
    for (void *at = json_object_iter(later); at; at = json_object_iter_next(later, at)) {
        const json_t *is = json_object_iter_value(at);
        const json_t *was = json_object_get(earlier, json_object_iter_key(at));
        if (!takes_several && (json_array_size(is) > 1 || json_array_size(was) > 1))
            continue;
        for (size_t i = 0; i < json_array_size(is) && i < json_array_size(was); i++) {
            uint32_t old_id = (uint32_t)json_integer_value(json_array_get(was, i));
            uint32_t new_id = (uint32_t)json_integer_value(json_array_get(is, i));
            before->partner[old_id] = new_id;
            after->partner[new_id] = old_id;
        }
    }
    json_decref(earlier);
    json_decref(later);
}

static uint32_t *no_partners(uint32_t count)
{
    uint32_t *partner = allocate(count, sizeof *partner);
    for (uint32_t id = 0; id < count; id++)
        partner[id] = NO_ENDPOINT;
    return partner;
}

static struct side copy_side(const struct side *side)
{
    size_t count = side->run->endpoint_count;
    return (struct side){side->run, memcpy(allocate(count, sizeof *side->partner), side->partner,
                                           count * sizeof *side->partner)};
}

static bool is_all_matched(const struct side *side)
{
    for (uint32_t id = 0; id < side->run->endpoint_count; id++)
        if (side->partner[id] == NO_ENDPOINT)
            return false;
    return true;
}

/*
 * When a GPU falls off the bus, those after it take new numbers and keep their PCI addresses. A new
 * BIOS can shift the addresses, so they count only if they account for all of one run.
 */
static void match_by_pci(const struct side *before, const struct side *after, enum key key)
{
    struct side was = copy_side(before), is = copy_side(after);
    match_by(&was, key, &is, key);
    if (is_all_matched(&was) || is_all_matched(&is))
        match_by(before, key, after, key);
    free(was.partner);
    free(is.partner);
}

static bool has_one_host(const struct run *run)
{
    for (uint32_t id = 1; id < run->endpoint_count; id++)
        if (strcmp(run->endpoints[id].host, run->endpoints[0].host) != 0)
            return false;
    return true;
}

uint32_t *match_endpoints(const struct run *before, const struct run *after)
{
    struct side was = {before, no_partners(before->endpoint_count)};
    struct side is = {after, no_partners(after->endpoint_count)};
    match_by(&was, BY_UUID, &is, BY_UUID);
    match_by(&was, BY_SERIAL, &is, BY_SERIAL);
    /* One machine's log names no host, or a pod that is gone. */
    bool is_one_machine = (run_is_foreign(before) || run_is_foreign(after)) &&
                          has_one_host(before) && has_one_host(after);
    match_by_pci(&was, &is, is_one_machine ? BY_ADDRESS : BY_SLOT);
    match_by(&was, BY_PLACE, &is, BY_PLACE);
    match_by(&was, BY_SHORT_PLACE, &is, BY_PLACE);
    match_by(&was, BY_PLACE, &is, BY_SHORT_PLACE);
    if (is_one_machine)
        match_by(&was, BY_DEVICE, &is, BY_DEVICE);
    free(was.partner);
    return is.partner;
}

uint32_t *match_inverse(const uint32_t *before_of, uint32_t after_count, uint32_t before_count)
{
    uint32_t *after_of = no_partners(before_count);
    for (uint32_t id = 0; id < after_count; id++)
        if (before_of[id] != NO_ENDPOINT)
            after_of[before_of[id]] = id;
    return after_of;
}

static bool is_same_shape(const struct run_test *a, const struct run_test *b)
{
    return a->unit == b->unit && a->within_endpoint == b->within_endpoint;
}

/* When the transport with engines is lost, mesh_write_ce runs as mesh_write. */
static bool differ_only_in_having_an_engine(const struct run_test *a, const struct run_test *b)
{
    const char *kind = text_at(a->parameters, "kind");
    return *kind && !strcmp(kind, text_at(b->parameters, "kind")) &&
           !*text_at(a->parameters, "engine") != !*text_at(b->parameters, "engine");
}

const struct run_test *match_test(const struct run *run, const struct run_test *test)
{
    const struct run_test *named = run_find_test(run, test->name);
    if (named)
        return is_same_shape(named, test) ? named : nullptr;
    for (uint32_t t = 0; t < run->test_count; t++)
        if (is_same_shape(run->tests[t], test) &&
            differ_only_in_having_an_engine(run->tests[t], test))
            return run->tests[t];
    return nullptr;
}

const struct run_test *match_earlier_test(const struct run *before, const struct run_test *test)
{
    const struct run_test *match = match_test(before, test);
    const char *source = text_at(test->parameters, "imported_as");
    if (match || !*source)
        return match;
    struct run_test first = *test;
    first.name = format_text("%.*s", (int)strcspn(test->name, "#"), test->name);
    match = match_test(before, &first);
    free(first.name);
    /* NAME#2 may also be one host's test, beside the test of all ranks. */
    const char *other = match ? text_at(match->parameters, "imported_as") : "";
    return !*other || !strcmp(other, source) ? match : nullptr;
}

bool values_agree(const json_t *a, const json_t *b)
{
    if (json_is_number(a) && json_is_number(b))
        return json_number_value(a) == json_number_value(b);
    return a == b || json_equal(a, b);
}

bool run_has_settings(const struct run *run)
{
    return json_object_get(run->about, "options");
}

bool run_is_foreign(const struct run *run)
{
    return json_object_get(run->about, "imported");
}
