#include "bench/widen.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "bench/partners.h"
#include "kernels/pattern.h"
#include "report/alloc.h"
#include "report/summary.h"

enum {
    MAX_DISTANCE = 15,
    CLEARING_CELLS = 2, /* good ones, which show that an endpoint is not the cause */
    LEAST_ADDED = 4,
};
/* A share of the path's median bandwidth. */
static const double SUSPECT_SHORTFALL = 0.025;

/* ---- The first pairs ---- */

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
    int class = 0, distance = (int)groups_distance(session->groups, pair.src, pair.dst);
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

static const char *domain_of(const struct run *run, uint32_t endpoint)
{
    const char *domain =
        json_string_value(json_object_get(run->endpoints[endpoint].about, "domain"));
    return domain ? domain : "";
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
    int order = strcmp(domain_of(session->run, a), domain_of(session->run, b));
    if (!order)
        order = compare_switches(session->groups, a, b);
    if (!order)
        order = endpoints[a].host - endpoints[b].host;
    return order ? order : (int)a - (int)b;
}

bool widen_choose_first(struct session *session, struct error *error)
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

/* ---- More, around suspects ---- */

struct widening {
    struct runner *runner;
    struct test_summary summary;
    size_t count;
    struct pair *pairs;
    uint32_t *gained; /* partners, by endpoint */
};

/* Shared memory scatters, and has no part to replace. */
static bool is_bad(const struct widening *widening, const struct cell *cell, int class)
{
    const struct runner *runner = widening->runner;
    return cell_status_is_fault(cell->status) ||
           (cell->status == CELL_OK && !runner_is_latency(runner) &&
            !runner->session->plan.paths.classes[class].cached &&
            summary_shortfall(&widening->summary, cell) >
                fmax(SUSPECT_SHORTFALL, cell->uncertainty / cell->value));
}

/* One that has been given more partners before has enough to be judged by. */
static bool is_suspect(const struct widening *widening, uint32_t endpoint, int class,
                       uint32_t wanted)
{
    const struct runner *runner = widening->runner;
    const struct pair_set *pairs = runner->map->listed;
    uint32_t bad[2] = {0}, good[2] = {0}; /* by way */
    for (size_t i = pair_set_row(pairs, endpoint); i < pair_set_row(pairs, endpoint + 1); i++)
        for (int way = 0; way < 2 && runner->map->class_of[i] == class; way++) {
            const struct cell *cell = runner_cell(runner, pair_way(pair_set_at(pairs, i), way));
            bad[way] += is_bad(widening, cell, class);
            good[way] += cell->status == CELL_OK && !is_bad(widening, cell, class);
        }
    for (int way = 0; way < 2; way++)
        if (bad[way] && bad[way] + good[way] <= wanted + 1 &&
            (good[way] < CLEARING_CELLS || bad[way] > 1))
            return true;
    return false;
}

/* Looks at neighbours and at the whole cluster by turns, since a class may be in either. */
static void add_partners(struct widening *widening, uint32_t endpoint, int class, uint32_t wanted)
{
    struct session *session = widening->runner->session;
    uint32_t count = session->run->endpoint_count, start = pattern_key(0, endpoint) % count;
    size_t first = widening->count;
    widening->pairs = reallocate(widening->pairs, first + wanted, sizeof *widening->pairs);
    for (uint32_t turn = 0; turn < 3 * count && widening->count < first + wanted; turn++) {
        uint32_t step = turn / 3 + 1,
                 origins[] = {start + step, endpoint + step, endpoint + count - step};
        struct pair pair = {endpoint, origins[turn % 3] % count};
        bool known = pair.dst == endpoint || widening->gained[pair.dst] >= wanted ||
                     pair_set_find(&session->run->pairs, pair) != NO_PAIR;
        for (size_t i = first; i < widening->count; i++)
            known |= widening->pairs[i].dst == pair.dst;
        int found = -1;
        struct error unused;
        if (known ||
            !paths_classify(&session->plan.paths, &session->fleet, session->run, pair, false,
                            &found, &unused) ||
            found != class)
            continue;
        widening->pairs[widening->count++] = pair;
        widening->gained[pair.dst]++;
    }
}

/* Two suspects may have chosen each other. */
static struct pair *list_for_schedule(const struct widening *widening, size_t *count)
{
    const struct runner *runner = widening->runner;
    struct pair_set added =
        pair_set_with(&(struct pair_set){.endpoint_count = runner->map->endpoint_count},
                      widening->pairs, widening->count);
    *count = 0;
    for (size_t i = 0; i < pair_set_size(&added); i++)
        if (runner_ways(runner) == 1 || added.listed[i].src < added.listed[i].dst)
            added.listed[(*count)++] = added.listed[i];
    free(added.first);
    return added.listed;
}

struct pair *widen_around_suspects(struct runner *runner, size_t *count)
{
    struct session *session = runner->session;
    uint32_t wanted = session->options.peers > LEAST_ADDED ? session->options.peers : LEAST_ADDED;
    struct widening widening = {
        .runner = runner,
        .summary = summary_of(session->run, runner->results),
        .gained = allocate(session->run->endpoint_count, sizeof *widening.gained),
    };
    for (int class = 0; class < session->plan.paths.class_count; ++class)
        for (uint32_t id = 0; runner_measures(runner, class) && id < session->run->endpoint_count;
             id++)
            if (is_suspect(&widening, id, class, wanted))
                add_partners(&widening, id, class, wanted);
    summary_free(&widening.summary);
    if (widening.count)
        paths_add_pairs(&session->plan.paths, &session->fleet, session->run, widening.pairs,
                        widening.count);
    struct pair *pairs = list_for_schedule(&widening, count);
    free(widening.pairs);
    free(widening.gained);
    return pairs;
}
