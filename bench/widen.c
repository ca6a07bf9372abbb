#include "bench/widen.h"

#include <math.h>
#include <stdlib.h>

#include "kernels/pattern.h"
#include "report/alloc.h"
#include "report/summary.h"

enum {
    CLEARING_CELLS = 2, /* good ones, which show that an endpoint is not the cause */
    LEAST_ADDED = 4,
};
/* A share of the path's median bandwidth. */
static const double SUSPECT_SHORTFALL = 0.025;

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
