/* What the tests of the verdict share. */
#ifndef MESHBW_TESTS_REPORT_VERDICT_UNIT_H
#define MESHBW_TESTS_REPORT_VERDICT_UNIT_H

#include "tests/unit/report/unit.h"

#include "report/verdict.h"
#include "report/verdict/tools.h"
#include "tests/unit/report/made_up.h"

#define RANGE(first, last) ((struct range){first, last})
#define SENDER(id, factor) {ONLY(id), ANY, factor}
#define RECEIVER(id, factor) {ANY, ONLY(id), factor}
#define BOTH(range, factor) {range, ANY, factor, .both_ways = true}
#define LINK(src, dst, factor) {ONLY(src), ONLY(dst), factor}
#define CUT(a, b, factor) {a, b, factor, .both_ways = true}

#define MADE_UP(...) made_up_run(&(struct made_up){__VA_ARGS__})
#define assert_faults(run, expected) assert_string_equal(made_up_findings(run, "fault"), expected)
#define assert_notes(run, expected) assert_string_equal(made_up_findings(run, "note"), expected)

/* The faults of a made-up run, which is then freed. */
#define assert_made_up(expected, ...)                                                              \
    do {                                                                                           \
        struct run *made = MADE_UP(__VA_ARGS__);                                                   \
        assert_faults(made, expected);                                                             \
        run_free(made);                                                                            \
    } while (0)

static inline void set_json(json_t *object, const char *key, const char *text)
{
    json_t *value = json_loads(text, JSON_DECODE_ANY, nullptr);
    assert_non_null(value);
    json_object_set_new(object, key, value);
}

static inline void set_fact_of_all(struct run *run, const char *key, const char *text)
{
    for (uint32_t i = 0; i < run->endpoint_count; i++)
        set_json(run->endpoints[i].about, key, text);
}

static inline json_t *first_finding(const struct run *run)
{
    return json_array_get(json_object_get(run->verdict, "findings"), 0);
}

static inline void assert_hosts(const struct run *run, const char *list, const char *expected)
{
    assert_json(json_object_get(json_object_get(run->verdict, "hosts"), list), expected);
}

/* Gives every pair the class that `class_of` picks from this array. */
static inline void set_classes(struct run *run, const char *classes, int (*class_of)(struct pair))
{
    json_decref(run->paths.classes);
    run->paths.classes = json_loads(classes, 0, nullptr);
    run->paths.class_of = allocate(pair_set_size(&run->pairs), 1);
    for (struct pair_walk at = {.set = &run->pairs}; pair_walk_next(&at);)
        run->paths.class_of[at.number] =
            (int8_t)(at.pair.src == at.pair.dst ? -1 : class_of(at.pair));
}

#endif
