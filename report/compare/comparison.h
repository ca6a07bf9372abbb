/* What changed between two runs of one cluster. docs/compare.md has the rules and the JSON. */
#ifndef MESHBW_COMPARE_COMPARISON_H
#define MESHBW_COMPARE_COMPARISON_H

#include "report/compare/matching.h"
#include "report/verdict.h"
#include "report/why.h"

struct compare_rules {
    double tolerance;             /* a share; 0 for the defaults */
    struct run *const *baselines; /* more runs like `before` */
    size_t baseline_count;
};

/* What became of one cell. */
enum change_kind {
    CHANGE_NONE,   /* one of the runs has no result for it */
    CHANGE_SAME,   /* within its noise and the tolerance, or it failed in both runs */
    CHANGE_WORSE,  /* by itself, or with a part that a finding names */
    CHANGE_BETTER, /* likewise */
    CHANGE_BROKE,  /* it worked, and now fails */
    CHANGE_MENDED,
};

/* A test that both runs have. */
struct compared_test {
    const struct run_test *before, *after;
    uint8_t *kinds; /* enum change_kind, numbered as the cells of `after` are */
};

/* It borrows the runs. Endpoint ids are those of `after`, in the findings too. */
struct comparison {
    const struct run *before, *after;
    uint32_t *before_of; /* by endpoint: its id in `before`, or NO_ENDPOINT for an added one */
    uint32_t test_count;
    struct compared_test *tests;
    uint32_t *ways[2]; /* by label of `before` and `after`: equal for one path, 0 if unknown */
    enum verdict_result result;
    /*
     * As a run's verdict: "result", "summary", "cells" and "findings". A finding may also have
     * "differences", an array of texts. The top has "before" and "after" ({"name", "started"}),
     * "differences", and "devices" ({"added", "missing", "replaced", "moved"}, arrays of texts).
     */
    json_t *verdict;
};

/* Names a run in comparisons, in place of its label. */
void run_set_name(struct run *run, const char *name);
/* Its label; empty if it has none. */
const char *run_name(const struct run *run);

/* NULL for runs that cannot be compared; `why` then says what differs. */
struct comparison *comparison_new(const struct run *before, const struct run *after,
                                  const struct compare_rules *rules, char why[WHY_BYTES]);
void comparison_free(struct comparison *comparison);
/* The worst of their results. */
enum verdict_result comparisons_result(struct comparison *const *comparisons, size_t count);
/* What `--format json` prints. The caller owns it. */
json_t *comparisons_json(struct comparison *const *comparisons, size_t count);

/* The earlier cell for this pair of `after`; NULL where there is none. */
static inline const struct cell *comparison_before(const struct comparison *comparison,
                                                   const struct compared_test *test,
                                                   struct pair pair)
{
    return match_cell(comparison->before, test->before, comparison->before_of, pair);
}

#endif
