/* Measuring pairs of one test: from pairs to jobs, and from jobs to cells. */
#ifndef MESHBW_RUNNER_H
#define MESHBW_RUNNER_H

#include "bench/session.h"

/* Seconds of sampling for a cell, at most. */
static const double CELL_BUDGET = 2;

struct runner {
    struct session *session;
    const struct test *test;
    const struct path_map *map;
    struct run_test *results;
    uint64_t message_bytes[MAX_CLASSES]; /* 0 until chosen */
    double trial_rate[MAX_CLASSES];      /* GB/s of the trials that chose the message size */
    bool borrowed[MAX_CLASSES];          /* its figures are another test's, and confirmed there */
    double budget;                       /* seconds of sampling for a flow, at most */
    unsigned processors;                 /* as in struct flow */
    bool apart;                          /* as in struct flow */
    bool resumed;                        /* some cells are from an earlier job */
    bool soaking;                        /* flows are bursts, of which every copy is checked */
    bool loading;                        /* flows keep sending until their whole round is done */
    bool from_host;                      /* flows are one way, and leave the devices' memory out */
    const char *stage;                   /* for the progress line */
    bool planned;                        /* whether the rounds now run were in its total */
};

/* A flow's part of the buffers, among flows that compete. */
struct share {
    uint32_t sharers; /* 0 for a flow that does not compete */
    uint64_t offset, room, message_bytes;
    uint32_t least_batch; /* messages */
};

/* One try of one flow. */
struct attempt {
    struct pair pair;
    const struct test_kind *kind; /* NULL for the test's own */
    struct share share;
    bool hasty; /* wait only a glance for the first delivery */
    /* What came of it. The cell is CELL_NOT_RUN, with a cause, where the other way stopped it. */
    struct cell cell;
    float p99, maximum;     /* of a latency that competes */
    struct cell under_load; /* kept while the flow is tried alone */
    bool unproven;          /* a hasty try timed out, and a patient one might not */
    uint64_t messages;      /* timed */
    double seconds;         /* that they took */
    double waited;          /* the same, in seconds for which the worker was awake */
};

/* Takes each class's message size from the cells that the test already has. */
struct runner runner_start(struct session *session, int test);
/* For a schedule of the test, with the limits that contention has set. */
struct schedule_rules runner_rules(const struct runner *runner);
/* Runs the flows as one round, and stores nothing. A duplex pair's two ways are neighbours. */
void runner_try(struct runner *runner, struct attempt *attempts, size_t count);
/* Replaces one cell, and stores it. Returns false when the run cannot go on. */
bool runner_store(struct runner *runner, struct pair pair, struct cell cell);

static inline const struct test_kind *runner_kind_of(const struct runner *runner,
                                                     const struct attempt *attempt)
{
    return attempt->kind ? attempt->kind : runner->test->kind;
}

static inline int runner_class_of(const struct runner *runner, const struct attempt *attempt)
{
    const struct paths *paths = &runner->session->plan.paths;
    return path_class_of(&paths->maps[runner_kind_of(runner, attempt)->span], attempt->pair);
}

static inline bool runner_is_latency(const struct runner *runner)
{
    return runner->test->kind->quantity == QUANTITY_LATENCY;
}

/* A pair gives one cell, or two in a duplex test. */
static inline int runner_ways(const struct runner *runner)
{
    return runner->test->kind->pattern == PATTERN_DUPLEX ? 2 : 1;
}

/* Whether the class is one of this test's, and has a transport. */
static inline bool runner_measures(const struct runner *runner, int class)
{
    const struct path_class *known = &runner->session->plan.paths.classes[class];
    return known->span == runner->test->kind->span && known->transport != NO_TRANSPORT;
}

static inline uint32_t *runner_limit(const struct runner *runner, int class)
{
    return &runner->session->classes[class].limits[runner_is_latency(runner)];
}

static inline struct pair pair_way(struct pair pair, int way)
{
    return way ? pair_reversed(pair) : pair;
}

static inline struct cell *runner_cell(const struct runner *runner, struct pair pair)
{
    return run_cell(runner->session->run, runner->results, pair.src, pair.dst);
}

/* The list under this key of the test's parameters, which is made if need be. */
json_t *runner_list(const struct runner *runner, const char *key);

/* A failure is final: a later success does not undo it. */
static inline bool cell_has_failed(const struct cell *cell)
{
    return cell_status_is_fault(cell->status) || cell->status == CELL_UNSUPPORTED;
}

/* Wrong data did get through. */
static inline bool cell_is_blocked(const struct cell *cell)
{
    return cell_status_is_fault(cell->status) && cell->status != CELL_CORRUPT;
}

#endif
