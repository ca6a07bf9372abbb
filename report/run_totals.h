/* What the flows of a loaded test add up to, turn by turn. docs/patterns.md describes the tests. */
#ifndef MESHBW_RUN_TOTALS_H
#define MESHBW_RUN_TOTALS_H

#include "report/run.h"

#define NO_ENDPOINT UINT32_MAX

struct turn_total {
    uint32_t flows, measured; /* all of the turn's cells, and those that are CELL_OK */
    uint32_t src, dst;        /* the end that all its flows share, or NO_ENDPOINT */
    /* In the test's unit, over the measured flows. Latencies have no meaningful total. */
    double total, uncertainty, minimum, maximum;
};

struct turn_totals {
    uint32_t count;
    struct turn_total *items; /* turn 1 is items[0]; the caller frees them */
};

/* There are none for a test that is not loaded. */
struct turn_totals run_totals(const struct run *run, const struct run_test *test);

/* A total that lacks a flow is not the pattern's. */
static inline bool turn_has_total(const struct run_test *test, const struct turn_total *turn)
{
    return test->unit == UNIT_GBPS && turn->flows && turn->measured == turn->flows;
}

#endif
