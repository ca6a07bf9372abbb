#include "tests/unit/compare/compare_unit.h"

#include "report/compare/layouts.h"

/* Eight endpoints on two hosts, whose pairs between the hosts take this path. */
static struct run *layout(const char *name, const char *path, float between, float on_ring)
{
    struct run *run = fixture_run(8, 4);
    run_set_name(run, name);
    struct run_test *mesh = fixture_test(run, "mesh_write", UNIT_GBPS, false, 200);
    uint32_t label = run_label(run, &(struct cell_label){"nvlink", path, "", 64 << 20});
    for (struct pair_walk at = {.set = &run->pairs}; pair_walk_next(&at);)
        if (at.pair.src / 4 != at.pair.dst / 4)
            mesh->cells[at.number] = (struct cell){between, 0, label, CELL_OK};
    if (on_ring > 0) {
        add_loaded(run, "ring_write", ring, on_ring);
        add_loaded(run, "bisect_write", bisection, between);
    }
    return run;
}

/* Frees the runs. */
static json_t *side_by_side(struct run *first, struct run *second)
{
    char why[WHY_BYTES];
    json_t *result = layouts_compare((struct run *[]){first, second}, 2, 0, why);
    assert_non_null(result);
    run_free(first);
    run_free(second);
    return result;
}

static const json_t *row_field(const json_t *result, const char *title, const char *key)
{
    const json_t *rows = json_object_get(result, "rows");
    for (size_t i = 0; i < json_array_size(rows); i++)
        if (!strcmp(text_at(json_array_get(rows, i), "title"), title))
            return json_object_get(json_array_get(rows, i), key);
    return nullptr;
}

TEST(the_totals_decide)
{
    struct run *split = layout("split", "far", 25, 50);
    run_cell(split, split->tests[0], 1, 6)->value = 20;
    json_t *result = side_by_side(split, layout("whole", "direct", 200, 100));
    assert_json(row_field(result, "pairs on nvlink far", "values"), "[57.1429, 0.0]");
    assert_json(row_field(result, "mesh_write worst pair", "values"), "[20.0, 200.0]");
    assert_json(json_array_get(row_field(result, "mesh_write worst pair", "pairs"), 0),
                "\"n0 gpu1 to n1 gpu2\"");
    assert_json(row_field(result, "ring_write total", "values"), "[400.0, 800.0]");
    assert_json(row_field(result, "bisect_write total", "values"), "[200.0, 1600.0]");
    assert_string_equal(text_at(result, "better"), "whole");
    assert_float_equal(number_at(result, "lead"), sqrt(2 * 8) - 1, 1e-4);
    json_decref(result);
}

TEST(a_pattern_that_disagrees_is_named)
{
    json_t *result = side_by_side(layout("a", "far", 200, 100), layout("b", "far", 50, 150));
    assert_string_equal(text_at(result, "better"), "a");
    assert_contains(text_at(result, "summary"), "In ring_write, b leads by 50%");
    json_decref(result);
}

TEST(close_layouts_are_alike)
{
    json_t *result = side_by_side(layout("a", "far", 200, 100), layout("b", "near", 202, 101));
    assert_true(json_is_null(json_object_get(result, "better")));
    json_decref(result);
}

TEST(a_layout_with_failed_pairs_loses)
{
    struct run *broken = layout("broken", "far", 200, 200);
    fixture_fail(broken, broken->tests[1], (struct pair){3, 4}, CELL_UNREACHABLE, "");
    json_t *result = side_by_side(broken, layout("slow", "far", 20, 20));
    assert_string_equal(text_at(result, "better"), "slow");
    assert_json(row_field(result, "ring_write total", "values"), "[null, 160.0]");
    json_decref(result);
}

TEST(without_totals_the_mean_pair_decides)
{
    json_t *result = side_by_side(layout("a", "far", 25, 0), layout("b", "direct", 200, 0));
    assert_float_equal(number_at(result, "lead"), 200 / ((24 * 200 + 32 * 25) / 56.0) - 1, 1e-4);
    assert_int_equal(json_array_size(json_object_get(result, "notes")), 1);
    json_decref(result);
}

TEST(pairs_that_fail_or_have_no_path_do_not_raise_the_mean)
{
    for (int has_path = 0; has_path < 2; has_path++) {
        struct run *cut = layout("cut", "far", 25, 0);
        for (struct pair_walk at = {.set = &cut->pairs}; pair_walk_next(&at);)
            if (at.pair.src / 4 != at.pair.dst / 4)
                fixture_fail(cut, cut->tests[0], at.pair,
                             has_path ? CELL_UNREACHABLE : CELL_UNSUPPORTED, "");
        json_t *result = side_by_side(cut, layout("whole", "far", 60, 0));
        /* 24 pairs at 200, and 32 at 0 or 60. */
        assert_json(row_field(result, "mesh_write mean", "values"), "[85.7143, 120.0]");
        assert_string_equal(text_at(result, "summary"),
                            "whole is better than cut, where 32 pairs fail.");
        json_decref(result);
    }
}

TEST(layouts_that_are_equally_broken_are_not_just_alike)
{
    struct run *a = layout("a", "far", 200, 0), *b = layout("b", "far", 200, 0);
    fixture_fail(a, a->tests[0], (struct pair){3, 4}, CELL_UNREACHABLE, "");
    fixture_fail(b, b->tests[0], (struct pair){4, 3}, CELL_UNREACHABLE, "");
    json_t *result = side_by_side(a, b);
    assert_contains(text_at(result, "summary"), "In every layout, 1 or more pairs fail.");
    json_decref(result);
}

TEST(a_slow_flow_that_the_totals_hide_is_told)
{
    struct run *split = layout("split", "far", 200, 110);
    run_cell(split, split->tests[1], 3, 4)->value = 25;
    json_t *result = side_by_side(split, layout("whole", "far", 200, 100));
    assert_json(row_field(result, "ring_write total", "values"), "[795.0, 800.0]");
    assert_json(row_field(result, "ring_write slowest flow", "values"), "[25.0, 100.0]");
    /* Four times in the ring, and level in the bisection. */
    assert_contains(text_at(result, "summary"), "collective's pace, whole leads by 100%.");
    json_decref(result);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_totals_decide),
        cmocka_unit_test(a_pattern_that_disagrees_is_named),
        cmocka_unit_test(close_layouts_are_alike),
        cmocka_unit_test(a_layout_with_failed_pairs_loses),
        cmocka_unit_test(without_totals_the_mean_pair_decides),
        cmocka_unit_test(pairs_that_fail_or_have_no_path_do_not_raise_the_mean),
        cmocka_unit_test(layouts_that_are_equally_broken_are_not_just_alike),
        cmocka_unit_test(a_slow_flow_that_the_totals_hide_is_told),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
