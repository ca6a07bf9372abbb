#include "report/verdict/shares.h"

#include <string.h>

#include "report/cause_words.h"
#include "report/verdict/cohorts.h"

struct census {
    const struct judge *judge;
    /* In the present turn, by endpoint and then by resource: the flows out and in. */
    int (*users)[END_NONE];
};

static int by_turn(const void *left, const void *right)
{
    return ((const struct flow_share *)left)->turn - ((const struct flow_share *)right)->turn;
}

/*
 * Adds `change` to the users of the flow's ports, and returns the most that one has. Only between
 * hosts does a resource's host tell which way the flow passes it.
 */
static int count_users(const struct census *census, struct pair pair, int change)
{
    const struct run *run = census->judge->run;
    int out = census->users[pair.src][END_SRC] += change;
    int in = census->users[pair.dst][END_DST] += change;
    int most = out > in ? out : in;
    if (!run->paths.class_of || parts_share_host(&census->judge->parts, pair))
        return most;
    size_t number = pair_set_find(&run->pairs, pair);
    for (uint32_t i = run->paths.first_resource[number]; i < run->paths.first_resource[number + 1];
         i++) {
        uint32_t id = run->paths.resource_ids[i];
        const char *host = text_at(json_array_get(run->paths.resources, id), "host");
        int end = strcmp(host, run->endpoints[pair.src].host) == 0 ? END_SRC : END_DST;
        int users = census->users[run->endpoint_count + id][end] += change;
        most = users > most ? users : most;
    }
    return most;
}

static void share_turn(const struct census *census, struct flow_share *flows, size_t count)
{
    for (size_t i = 0; i < count; i++)
        count_users(census, flows[i].pair, 1);
    for (struct flow_share *flow = flows; flow < flows + count; flow++) {
        bool fans_out = census->users[flow->pair.src][END_SRC] > 1;
        bool fans_in = census->users[flow->pair.dst][END_DST] > 1;
        flow->hub = fans_out == fans_in ? END_NONE : fans_out ? END_SRC : END_DST;
        flow->fair /= count_users(census, flow->pair, 0);
    }
    for (size_t i = 0; i < count; i++)
        count_users(census, flows[i].pair, -1);
}

/* Flows that meet at one port need no more cores than one flow does. */
static bool tells_of_links(const struct judge *judge, const struct run_test *test,
                           const struct flow_share *flow)
{
    const struct cell_label *label =
        run_label_at(judge->run, run_cell(judge->run, test, flow->pair.src, flow->pair.dst)->label);
    if (parts_share_host(&judge->parts, flow->pair))
        return !strcmp(label->path, "nvlink");
    if (label_is_loopback(label))
        return false;
    return flow->hub != END_NONE || !flow->by_software ||
           json_is_false(json_object_get(test->parameters, "crowded"));
}

/* A transport may copy for a pair alone, and go through a library, which costs more, under load. */
static bool moves_alike(const struct run *run, const struct cell *a, const struct cell *b)
{
    return !strstr(run_label_at(run, a->label)->detail, WORDS_TWO_SIDED) ==
           !strstr(run_label_at(run, b->label)->detail, WORDS_TWO_SIDED);
}

struct shares shares_of(const struct judge *judge, const struct run_test *test,
                        const struct run_test *alone)
{
    const struct run *run = judge->run;
    struct flow_share *flows = nullptr;
    size_t count = 0;
    bool any_unlike = false;
    for (struct pair_walk at = {.set = &run->pairs}; pair_walk_next(&at);) {
        const struct cell *cell = &test->cells[at.number], *single = &alone->cells[at.number];
        if (cell->status != CELL_OK)
            continue;
        bool comparable = single->status == CELL_OK && moves_alike(run, cell, single);
        any_unlike |= single->status == CELL_OK && !comparable;
        flows = grow_by_one(flows, count, sizeof *flows);
        flows[count++] = (struct flow_share){
            .pair = at.pair,
            .turn = test->turns[at.number],
            .got = cell->value,
            .doubt = fmaxf(cell->uncertainty, 0),
            .fair = comparable ? single->value : 0,
            .by_software = json_is_true(json_object_get(test->parameters, "crowded")) ||
                           label_is_software(run_label_at(run, cell->label)),
        };
    }
    struct shares shares = {.flows = flows, .any_unlike = any_unlike};
    if (!count)
        return shares;
    qsort(flows, count, sizeof *flows, by_turn);
    struct census census = {judge,
                            allocate(run->endpoint_count + json_array_size(run->paths.resources),
                                     sizeof *census.users)};
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && flows[end].turn == flows[first].turn)
            end++;
        share_turn(&census, flows + first, end - first);
    }
    free(census.users);
    for (size_t i = 0; i < count; i++)
        if (!tells_of_links(judge, test, &flows[i]))
            shares.left_out = true;
        else if (flows[i].fair > 0)
            flows[shares.count++] = flows[i];
    return shares;
}
