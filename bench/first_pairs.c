#include "bench/first_pairs.h"

#include <stdlib.h>
#include <string.h>

#include "bench/partners.h"
#include "report/alloc.h"
#include "report/json_fields.h"

enum { MAX_DISTANCE = 15 };

struct sorter {
    struct session *session;
    bool failed;
    struct error *error;
    int kind_count;
    uint8_t kinds[MAX_CLASSES][MAX_DISTANCE + 1]; /* plus one */
};

/* A class of path at a switch distance. */
static int kind_of(void *context, struct pair pair)
{
    struct sorter *sorter = context;
    struct session *session = sorter->session;
    int class = 0, distance = groups_distance(session->groups, pair.src, pair.dst);
    sorter->failed =
        sorter->failed || !paths_classify(&session->plan.paths, &session->fleet, session->run, pair,
                                          true, &class, sorter->error);
    if (sorter->failed)
        return 0;
    uint8_t *kind = &sorter->kinds[class][distance < MAX_DISTANCE ? distance : MAX_DISTANCE];
    if (!*kind)
        *kind = sorter->kind_count < MAX_PAIR_KINDS ? ++sorter->kind_count : MAX_PAIR_KINDS;
    return *kind - 1;
}

/* From the top of the tree down, so that every switch's endpoints end up together. */
static int compare_switches(const struct groups *groups, uint32_t a, uint32_t b)
{
    uint32_t a_count, b_count;
    const uint32_t *of_a = groups_holding(groups, a, &a_count);
    const uint32_t *of_b = groups_holding(groups, b, &b_count);
    while (a_count && groups->items[of_a[a_count - 1]].kind > GROUP_BLOCK)
        a_count--;
    while (b_count && groups->items[of_b[b_count - 1]].kind > GROUP_BLOCK)
        b_count--;
    while (a_count && b_count && of_a[a_count - 1] == of_b[b_count - 1])
        a_count--, b_count--;
    return (int)(a_count ? of_a[a_count - 1] + 1 : 0) - (int)(b_count ? of_b[b_count - 1] + 1 : 0);
}

static int by_place(const void *left, const void *right, void *context)
{
    const struct session *session = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    const struct endpoint *endpoints = session->fleet.placement.endpoints;
    const struct run_endpoint *stored = session->run->endpoints;
    int order = strcmp(text_at(stored[a].about, "domain"), text_at(stored[b].about, "domain"));
    if (!order)
        order = compare_switches(session->groups, a, b);
    if (!order)
        order = endpoints[a].host - endpoints[b].host;
    return order ? order : (int)a - (int)b;
}

bool first_pairs_choose(struct session *session, struct error *error)
{
    uint32_t endpoint_count = session->run->endpoint_count, partners = session->options.peers;
    if (!partners || partners + 1 >= endpoint_count || session->run->pairs.listed)
        return true;
    uint32_t *order = allocate(endpoint_count, sizeof *order);
    for (uint32_t id = 0; id < endpoint_count; id++)
        order[id] = id;
    qsort_r(order, endpoint_count, sizeof *order, by_place, session);

    struct sorter sorter = {.session = session, .error = error};
    size_t count;
    struct pair *pairs = partners_choose(
        &(struct partner_rules){endpoint_count, partners, order, kind_of, &sorter}, &count);
    run_add_pairs(session->run, pairs, count);
    free(pairs);
    free(order);
    return !sorter.failed;
}
