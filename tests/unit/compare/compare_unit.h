/* What the tests of compare share. */
#ifndef MESHBW_TESTS_COMPARE_UNIT_H
#define MESHBW_TESTS_COMPARE_UNIT_H

#include "tests/unit/report/verdict_unit.h"

#include "report/compare/comparison.h"

/* A healthy run, and a later one with other noise and the planted faults. */
struct two_runs {
    struct run *before, *after;
    struct compare_rules rules;
    struct comparison *comparison;
};

static inline struct two_runs two_runs_of(struct made_up cluster)
{
    struct made_up healthy = cluster;
    memset(healthy.plants, 0, sizeof healthy.plants);
    healthy.seed = ~cluster.seed;
    return (struct two_runs){made_up_run(&healthy), made_up_run(&cluster)};
}
#define TWO_RUNS(...) two_runs_of((struct made_up){__VA_ARGS__})

static inline struct two_runs reversed(struct two_runs runs)
{
    return (struct two_runs){runs.after, runs.before};
}

static inline const json_t *compared(struct two_runs *runs)
{
    char why[WHY_BYTES];
    comparison_free(runs->comparison);
    runs->comparison = comparison_new(runs->before, runs->after, &runs->rules, why);
    if (!runs->comparison)
        fail_msg("%s", why);
    return runs->comparison ? runs->comparison->verdict : nullptr;
}

static inline void two_runs_free(struct two_runs *runs)
{
    comparison_free(runs->comparison);
    run_free(runs->before);
    run_free(runs->after);
}

/* Of the last comparison. */
static inline const json_t *top_finding(const struct two_runs *runs)
{
    return json_array_get(json_object_get(runs->comparison->verdict, "findings"), 0);
}

#define assert_regressions(runs, expected)                                                         \
    assert_string_equal(made_up_list(compared(runs), "fault"), expected)
#define assert_remarks(runs, expected)                                                             \
    assert_string_equal(made_up_list(compared(runs), "note"), expected)

#define assert_planted(expected, ...)                                                              \
    do {                                                                                           \
        struct two_runs planted = TWO_RUNS(__VA_ARGS__);                                           \
        assert_regressions(&planted, expected);                                                    \
        two_runs_free(&planted);                                                                   \
    } while (0)

/* A loaded test in which `turn_of` gives each pair's turn, or 0, and every flow gets `rate`. */
static inline struct run_test *add_loaded(struct run *run, const char *name,
                                          uint16_t (*turn_of)(struct pair, uint32_t), float rate)
{
    struct run_test *test = fixture_test(run, name, UNIT_GBPS, false, rate);
    for (struct pair_walk at = {.set = &run->pairs}; pair_walk_next(&at);) {
        uint16_t turn = at.pair.src == at.pair.dst ? 0 : turn_of(at.pair, run->endpoint_count);
        if (turn)
            run_set_turn(run, test, at.number, turn);
        else
            test->cells[at.number] = (struct cell){0};
    }
    return test;
}

static inline uint16_t ring(struct pair pair, uint32_t count)
{
    return pair.dst == (pair.src + 1) % count;
}

static inline uint16_t bisection(struct pair pair, uint32_t count)
{
    return pair.dst == (pair.src + count / 2) % count;
}

#endif
