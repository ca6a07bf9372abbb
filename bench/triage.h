/*
 * Keeping what each try showed, and spending little time on what is broken. A pair whose first try
 * is silent is set aside and tried again with more patience. An endpoint that keeps failing is
 * tried with the peers most likely to work, and if those fail too its other pairs are not tried.
 *
 * Every call that returns bool returns false when the run cannot go on.
 */
#ifndef MESHBW_TRIAGE_H
#define MESHBW_TRIAGE_H

#include "bench/runner.h"

enum keep {
    KEEP_ALL,
    KEEP_FAILURES, /* a trial: only its failures are results */
};

/* Before a test's rounds. Endpoints that were dead get another chance. */
void triage_begin(struct runner *runner);
/* Whether a try of the pair could tell anything new, and it is not set aside. */
bool triage_is_promising(const struct runner *runner, struct pair pair);
/*
 * Runs the pairs as one round. `out`, if not NULL, gets runner_ways() attempts for each pair,
 * whatever is kept; those that were not made are CELL_NOT_RUN.
 */
bool triage_round(struct runner *runner, const struct pair *pairs, size_t count, enum keep keep,
                  struct attempt *out);
/* Measures the cells of the schedule that have no result yet. Its rounds are in the progress. */
bool triage_fill(struct runner *runner, const struct schedule *schedule, const char *stage);
/* Measures every good cell of the schedule again. */
bool triage_repeat(struct runner *runner, const struct schedule *schedule, const char *stage);

#endif
