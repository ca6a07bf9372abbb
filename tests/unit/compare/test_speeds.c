#include "tests/unit/compare/compare_unit.h"

#define FABRIC(factor) {ANY, ANY, factor}

TEST(each_small_loss_on_a_rack_is_one_finding)
{
    assert_planted("regression endpoint tx 5", 72, 4, .plants = {SENDER(5, 0.97)});
    assert_planted("regression endpoint rx 5", 72, 4, .plants = {RECEIVER(5, 0.97)});
    assert_planted("regression endpoint both 5", 72, 4, .plants = {BOTH(ONLY(5), 0.97)});
    assert_planted("regression host both 8-11", 72, 4, .plants = {BOTH(RANGE(8, 11), 0.97)});
    assert_planted("regression fabric both", 72, 4, .plants = {FABRIC(0.98)});
    assert_planted("regression link tx 3,40", 72, 4, .plants = {LINK(3, 40, 0.9)});
    assert_planted("regression group both 0-23", 72, 4,
                   .plants = {CUT(RANGE(0, 23), RANGE(24, 71), 0.97)});
}

TEST(healthy_runs_show_nothing)
{
    for (uint64_t seed = 0; seed < 50; seed++) {
        struct two_runs runs =
            TWO_RUNS(seed % 2 ? 72 : 8, 4, .seed = seed, .row_scatter = seed % 5 ? 0 : 0.002);
        assert_json(json_object_get(compared(&runs), "findings"), "[]");
        assert_int_equal(runs.comparison->result, VERDICT_PASS);
        two_runs_free(&runs);
    }
    assert_planted("", 72, 4, .hiccups = 0.03);
    assert_planted("", 72, 4, .row_scatter = 0.01);
}

TEST(a_shift_within_each_cells_noise_shows_in_many)
{
    assert_planted("regression fabric both", 72, 4, .scatter = 0.03, .plants = {FABRIC(0.98)});
    assert_planted("regression endpoint tx 5", 72, 4, .scatter = 0.02, .plants = {SENDER(5, 0.97)});
}

TEST(a_wide_loss_hides_no_narrow_one)
{
    assert_planted("regression endpoint tx 5; regression fabric both; regression link tx 3,40", 72,
                   4, .product = true, .plants = {FABRIC(0.98), SENDER(5, 0.95), LINK(3, 40, 0.9)});
    assert_planted("regression endpoint rx 9; regression endpoint tx 5", 72, 4, .product = true,
                   .plants = {SENDER(5, 0.95), RECEIVER(9, 0.95)});
}

TEST(small_and_listed_runs_are_compared)
{
    assert_planted("regression link tx 0,1?", 2, .write_only = true, .plants = {LINK(0, 1, 0.9)});
    assert_planted("regression endpoint both 1", 3, .plants = {BOTH(ONLY(1), 0.5)});
    struct two_runs runs = {MADE_UP(256, 8, 8), MADE_UP(256, 8, 8, .plants = {SENDER(7, 0.95)})};
    assert_regressions(&runs, "regression endpoint tx 7");
    two_runs_free(&runs);
}

TEST(a_finding_has_the_figures)
{
    struct two_runs runs = TWO_RUNS(72, 4, .plants = {FABRIC(0.98)});
    compared(&runs);
    const json_t *finding = top_finding(&runs);
    assert_float_equal(number_at(finding, "measured") / number_at(finding, "expected"), 0.98,
                       0.001);
    assert_json(json_object_get(finding, "tests"), "[\"mesh_write\", \"mesh_read\"]");
    assert_int_equal(runs.comparison->tests[0].kinds[1], CHANGE_WORSE);
    assert_int_equal(runs.comparison->tests[2].kinds[1], CHANGE_SAME);
    two_runs_free(&runs);
}

TEST(higher_latency_is_worse_and_a_gain_is_a_note)
{
    struct two_runs runs = TWO_RUNS(16, 4);
    for (uint32_t dst = 0; dst < 16; dst++)
        run_cell(runs.after, runs.after->tests[2], 3, dst)->value *= 1.2F;
    assert_regressions(&runs, "regression endpoint tx 3");
    struct two_runs back = reversed(runs);
    assert_remarks(&back, "improvement endpoint tx 3");
    assert_int_equal(back.comparison->result, VERDICT_PASS);
    comparison_free(back.comparison);
    two_runs_free(&runs);
}

TEST(uncertain_cells_and_shared_memory_prove_nothing)
{
    struct two_runs runs = TWO_RUNS(8, .write_only = true, .plants = {LINK(1, 2, 0.8)});
    assert_regressions(&runs, "regression link tx 1,2");
    run_cell(runs.after, runs.after->tests[0], 1, 2)->uncertainty = 90;
    assert_regressions(&runs, "");
    two_runs_free(&runs);

    runs = TWO_RUNS(8, .path = "shm", .plants = {SENDER(1, 0.4)});
    assert_regressions(&runs, "");
    assert_remarks(&runs, "regression endpoint tx 1");
    two_runs_free(&runs);
}

TEST(a_loss_on_busy_hosts_is_a_note)
{
    struct two_runs runs = TWO_RUNS(4, .write_only = true, .path = "tcp", .plants = {FABRIC(0.7)});
    assert_regressions(&runs, "regression fabric both");
    for (size_t i = 0; i < 16; i++)
        runs.after->tests[0]->cells[i].uncertainty = 25;
    assert_contains(text_at(compared(&runs), "summary"), "1 loss could be neither proved nor");
    assert_regressions(&runs, "");
    assert_remarks(&runs, "regression fabric both");
    two_runs_free(&runs);
}

TEST(the_tolerance_is_the_least_change)
{
    struct two_runs runs = TWO_RUNS(72, 4, .plants = {FABRIC(0.993)});
    assert_regressions(&runs, "");
    runs.rules.tolerance = 0.005;
    assert_regressions(&runs, "regression fabric both");
    two_runs_free(&runs);
    runs = TWO_RUNS(72, 4, .plants = {SENDER(5, 0.97), LINK(3, 40, 0.9)});
    runs.rules.tolerance = 0.05;
    assert_regressions(&runs, "regression link tx 3,40");
    two_runs_free(&runs);
}

TEST(baselines_show_what_is_usual)
{
    struct run *others[] = {
        MADE_UP(72, 4, .seed = 7, .product = true, .plants = {FABRIC(0.975)}),
        MADE_UP(72, 4, .seed = 8, .product = true, .plants = {LINK(3, 40, 0.88)})};
    struct two_runs runs = TWO_RUNS(72, 4, .product = true,
                                    .plants = {FABRIC(0.98), LINK(3, 40, 0.9), LINK(7, 9, 0.9)});
    runs.rules = (struct compare_rules){.baselines = others, .baseline_count = 2};
    assert_regressions(&runs, "regression link tx 7,9");
    two_runs_free(&runs);
    runs = TWO_RUNS(72, 4, .plants = {FABRIC(0.94)});
    runs.rules = (struct compare_rules){.baselines = others, .baseline_count = 2};
    assert_regressions(&runs, "regression fabric both");
    two_runs_free(&runs);
    run_free(others[0]);
    run_free(others[1]);
}

static uint16_t all_to_one(struct pair pair, uint32_t count)
{
    (void)count;
    return (uint16_t)(pair.dst + 1);
}

TEST(loaded_tests_are_held_to_their_totals)
{
    struct two_runs runs = TWO_RUNS(8);
    add_loaded(runs.before, "all_to_one_write", all_to_one, 50);
    struct run_test *test = add_loaded(runs.after, "all_to_one_write", all_to_one, 50);
    run_cell(runs.after, test, 0, 2)->value = 10;
    run_cell(runs.after, test, 1, 2)->value = 90;
    assert_regressions(&runs, "");
    run_cell(runs.after, test, 1, 2)->value = 10;
    assert_regressions(&runs, "regression endpoint rx 2");
    assert_float_equal(number_at(top_finding(&runs), "measured"), 270, 0.01);
    assert_float_equal(number_at(top_finding(&runs), "expected"), 350, 0.01);
    two_runs_free(&runs);

    runs = TWO_RUNS(8);
    add_loaded(runs.before, "ring_write", ring, 400);
    add_loaded(runs.after, "ring_write", ring, 300);
    assert_regressions(&runs, "regression fabric both");
    two_runs_free(&runs);
}

TEST(loaded_cells_are_trusted_as_their_path_is)
{
    struct two_runs runs = TWO_RUNS(8);
    struct run *both[] = {runs.before, runs.after};
    for (int later = 0; later < 2; later++) {
        struct run_test *test = add_loaded(both[later], "ring_write", ring, later ? 200 : 400);
        for (size_t i = 0; i < 64; i++)
            test->cells[i].label =
                run_label(both[later], &(struct cell_label){"ucx", "shm", "", 0});
        test = fixture_test(both[later], "host_to_all", UNIT_GBPS, true, 50);
        for (size_t i = 0; i < 8; i++)
            run_set_turn(both[later], test, i, 1);
        test->cells[6].value = later ? 25 : 50;
    }
    assert_regressions(&runs, "regression endpoint both 6");
    assert_remarks(&runs, "regression fabric both");
    two_runs_free(&runs);
}

TEST(a_slow_sender_is_one_finding_under_load_too)
{
    struct two_runs runs = TWO_RUNS(4, .plants = {SENDER(1, 0.5)});
    add_loaded(runs.before, "ring_write", ring, 400);
    run_cell(runs.after, add_loaded(runs.after, "ring_write", ring, 400), 1, 2)->value = 200;
    assert_regressions(&runs, "regression endpoint tx 1");
    two_runs_free(&runs);
}

TEST(other_flows_compare_only_when_they_are_drawn)
{
    const char *names[] = {"permutation_write", "ring_write"};
    for (int i = 0; i < 2; i++) {
        struct two_runs runs = TWO_RUNS(8);
        add_loaded(runs.before, names[i], ring, 400);
        add_loaded(runs.after, names[i], bisection, 300);
        assert_regressions(&runs, i ? "" : "regression fabric both");
        two_runs_free(&runs);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_small_loss_on_a_rack_is_one_finding),
        cmocka_unit_test(healthy_runs_show_nothing),
        cmocka_unit_test(a_shift_within_each_cells_noise_shows_in_many),
        cmocka_unit_test(a_wide_loss_hides_no_narrow_one),
        cmocka_unit_test(small_and_listed_runs_are_compared),
        cmocka_unit_test(a_finding_has_the_figures),
        cmocka_unit_test(higher_latency_is_worse_and_a_gain_is_a_note),
        cmocka_unit_test(uncertain_cells_and_shared_memory_prove_nothing),
        cmocka_unit_test(a_loss_on_busy_hosts_is_a_note),
        cmocka_unit_test(the_tolerance_is_the_least_change),
        cmocka_unit_test(baselines_show_what_is_usual),
        cmocka_unit_test(loaded_tests_are_held_to_their_totals),
        cmocka_unit_test(loaded_cells_are_trusted_as_their_path_is),
        cmocka_unit_test(a_slow_sender_is_one_finding_under_load_too),
        cmocka_unit_test(other_flows_compare_only_when_they_are_drawn),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
