/* Which endpoints and tests of two runs are the same ones. Never by rank. */
#ifndef MESHBW_COMPARE_MATCHING_H
#define MESHBW_COMPARE_MATCHING_H

#include "report/run_totals.h"

/* For each endpoint of `after`, its id in `before` or NO_ENDPOINT. The caller frees it. */
uint32_t *match_endpoints(const struct run *before, const struct run *after);
/* The same map the other way, for the `before_count` earlier endpoints. The caller frees it. */
uint32_t *match_inverse(const uint32_t *before_of, uint32_t after_count, uint32_t before_count);
/* The test of `run` that measures the same as `test`, or NULL. */
const struct run_test *match_test(const struct run *run, const struct run_test *test);
/* Likewise, but a log's repeat, NAME#2, falls back on the earlier run's NAME. */
const struct run_test *match_earlier_test(const struct run *before, const struct run_test *test);

/* Equal settings or facts. A program that rewrites JSON may turn 6.0 into 6. */
bool values_agree(const json_t *a, const json_t *b);
/* Whether it says how it was measured, as a lone cells.csv or another program's log does not. */
bool run_has_settings(const struct run *run);
/* Whether another program measured it. */
bool run_is_foreign(const struct run *run);

/* The cell of an earlier run for this pair of the later one; NULL where there is none. */
static inline const struct cell *match_cell(const struct run *before, const struct run_test *test,
                                            const uint32_t *before_of, struct pair pair)
{
    uint32_t src = before_of[pair.src], dst = before_of[pair.dst];
    if (src == NO_ENDPOINT || dst == NO_ENDPOINT)
        return nullptr;
    const struct cell *cell = run_cell(before, test, src, dst);
    return cell && cell->status != CELL_ABSENT ? cell : nullptr;
}

#endif
