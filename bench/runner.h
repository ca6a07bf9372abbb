/* Measuring pairs of one test: from pairs to jobs, and from jobs to stored cells. */
#ifndef MESHBW_RUNNER_H
#define MESHBW_RUNNER_H

#include "bench/plan.h"
#include "bench/progress.h"
#include "report/store.h"

/* What lasts from test to test. */
struct session {
    struct fleet fleet;
    struct plan plan;
    struct run *run;
    struct store *store;
    struct progress progress;
    uint64_t key;     /* random, for this run */
    uint64_t attempt; /* rounds so far */
    /* By latency or not, then class: how many pairs can run together; 0 until contention is seen.
     */
    uint32_t limits[2][MAX_CLASSES];
};

/* Seconds of sampling for a cell, at most. */
static const double CELL_BUDGET = 2;

struct runner {
    struct session *session;
    const struct test *test;
    const struct path_map *map;
    struct run_test *results;
    struct schedule_rules rules;
    uint64_t message_bytes[MAX_CLASSES];
    double best_rate[MAX_CLASSES];  /* bytes a second; 0 until seen */
    double trial_rate[MAX_CLASSES]; /* GB/s of the trials that chose the message size */
    double budget;                  /* seconds of sampling for a flow, at most */
    const char *stage;              /* for the progress line */
    bool planned;                   /* whether the rounds now run were in its total */
};

enum keep {
    KEEP_ALL,
    KEEP_FAILURES, /* a trial: only its failures are results */
};

static inline bool runner_is_latency(const struct runner *runner)
{
    return runner->test->kind->quantity == QUANTITY_LATENCY;
}

/* A pair gives one cell, or two in a duplex test. */
static inline int runner_ways(const struct runner *runner)
{
    return runner->test->kind->pattern == PATTERN_DUPLEX ? 2 : 1;
}

static inline struct pair pair_way(struct pair pair, int way)
{
    return way ? (struct pair){pair.dst, pair.src} : pair;
}

static inline struct cell *runner_cell(const struct runner *runner, struct pair pair)
{
    return run_cell(runner->session->run, runner->results, pair.src, pair.dst);
}

/* A failure is final: a later success does not undo it. */
static inline bool cell_has_failed(const struct cell *cell)
{
    return cell->status != CELL_OK && cell->status != CELL_NOT_RUN;
}

/*
 * Runs the pairs as one round. `out`, if not NULL, gets runner_ways() cells for each pair, whatever
 * is kept. Returns false when the run cannot go on.
 */
bool runner_round(struct runner *runner, const struct pair *pairs, size_t count, enum keep keep,
                  struct cell *out);
/* Runs every round of a schedule, and keeps all. */
bool runner_pass(struct runner *runner, const struct schedule *schedule, const char *stage);
/* The same, for rounds that the progress line did not expect. */
bool runner_repeat(struct runner *runner, const struct schedule *schedule, const char *stage);
/* Replaces one cell, and stores it. */
bool runner_store(struct runner *runner, struct pair pair, struct cell cell);

#endif
