#include "tests/unit/compare/compare_unit.h"

static void set_uuids(struct run *run, uint32_t first)
{
    for (uint32_t id = 0; id < run->endpoint_count; id++)
        json_object_set_new(run->endpoints[id].about, "uuid", json_sprintf("GPU-%u", first + id));
}

static const json_t *devices(struct two_runs *runs, const char *list)
{
    return json_object_get(json_object_get(compared(runs), "devices"), list);
}

TEST(a_device_is_followed_by_its_uuid_and_then_its_place)
{
    struct two_runs runs = {MADE_UP(8, 2, .plants = {SENDER(1, 0.5)}),
                            MADE_UP(8, 2, .seed = 1, .plants = {SENDER(6, 0.5)})};
    assert_regressions(&runs, "regression endpoint tx 6");
    set_uuids(runs.before, 0);
    set_uuids(runs.after, 0);
    set_json(runs.after->endpoints[6].about, "uuid", "\"GPU-1\"");
    set_json(runs.after->endpoints[1].about, "uuid", "\"gpu-6\"");
    set_json(runs.after->endpoints[3].about, "uuid", "\"GPU-99\"");
    assert_json(json_object_get(compared(&runs), "findings"), "[]");
    assert_json(devices(&runs, "replaced"), "[\"n1 gpu1 (GPU-3) is now n1 gpu1 (GPU-99)\"]");
    assert_int_equal(json_array_size(devices(&runs, "moved")), 2);
    two_runs_free(&runs);
}

TEST(a_lost_device_is_not_said_to_be_replaced)
{
    struct two_runs runs = {MADE_UP(4), MADE_UP(4, .seed = 1)};
    set_uuids(runs.before, 0);
    set_uuids(runs.after, 0);
    set_json(runs.after->endpoints[1].about, "uuid", "\"unknown (gpu0 of n1)\"");
    set_json(runs.after->endpoints[1].about, "state", "\"lost\"");
    assert_json(devices(&runs, "replaced"), "[]");
    two_runs_free(&runs);
}

TEST(hosts_match_in_any_order_case_or_domain)
{
    struct two_runs runs = {MADE_UP(4, .plants = {SENDER(0, 0.5)}),
                            MADE_UP(4, .seed = 1, .plants = {SENDER(3, 0.5)})};
    fixture_rename_host(runs.after, 3, "N0.example.org");
    fixture_rename_host(runs.after, 0, "n3");
    assert_json(json_object_get(compared(&runs), "findings"), "[]");
    two_runs_free(&runs);
}

TEST(what_is_gone_is_a_fault_and_what_is_new_is_listed)
{
    struct two_runs runs = {MADE_UP(12, 4), MADE_UP(7, 4, .seed = 1)};
    assert_regressions(&runs, "missing fabric both; missing host both 4-6");
    assert_json(devices(&runs, "missing"),
                "[\"n1 gpu3\", \"n2 gpu0\", \"n2 gpu1\", \"n2 gpu2\", \"n2 gpu3\"]");
    struct two_runs back = reversed(runs);
    assert_int_equal(json_array_size(devices(&back, "added")), 5);
    assert_int_equal(back.comparison->result, VERDICT_PASS);
    comparison_free(back.comparison);
    two_runs_free(&runs);
}

TEST(only_a_new_failure_is_a_regression)
{
    struct plant old = {ONLY(1), ONLY(2), .status = CELL_TIMEOUT};
    struct plant new = {ONLY(5), ANY, .status = CELL_UNSUPPORTED, .both_ways = true};
    struct two_runs runs = {MADE_UP(8, .plants = {old}),
                            MADE_UP(8, .seed = 1, .plants = {old, new})};
    assert_regressions(&runs, "regression endpoint both 5");
    assert_string_equal(text_at(top_finding(&runs), "change"), "failed");
    struct two_runs back = reversed(runs);
    assert_remarks(&back, "improvement endpoint both 5");
    assert_contains(text_at(back.comparison->verdict, "summary"), "3 failed cells");
    comparison_free(back.comparison);
    two_runs_free(&runs);
}

TEST(multicast_that_newly_fails_is_a_regression)
{
    struct two_runs runs = TWO_RUNS(8);
    struct run_test *earlier = fixture_test(runs.before, "multicast_write", UNIT_GBPS, true, 300);
    struct run_test *later = fixture_test(runs.after, "multicast_write", UNIT_GBPS, true, 300);
    fixture_fail(runs.after, later, (struct pair){2, 2}, CELL_CORRUPT, "wrong words");
    assert_regressions(&runs, "regression fabric both");
    assert_string_equal(text_at(top_finding(&runs), "change"), "corrupt");
    assert_json(json_object_get(json_object_get(compared(&runs), "coverage"), "not_judged"), "[]");
    fixture_fail(runs.before, earlier, (struct pair){2, 2}, CELL_CORRUPT, "wrong words");
    assert_regressions(&runs, "");
    two_runs_free(&runs);
}

/* The later run alone has the flow from 1 to 5, and it fails. */
static struct run_test *draw_a_failing_flow(struct two_runs *runs)
{
    struct run_test *later = add_loaded(runs->after, "permutation_write", bisection, 400);
    fixture_fail(runs->after, later, (struct pair){1, 5}, CELL_CORRUPT, "wrong words");
    return add_loaded(runs->before, "permutation_write", ring, 400);
}

TEST(a_flow_that_another_seed_drew_is_held_to_its_pairs_past)
{
    struct two_runs runs = TWO_RUNS(8);
    struct run_test *earlier = draw_a_failing_flow(&runs);
    assert_regressions(&runs, "regression link tx 1,5");
    fixture_fail(runs.before, earlier, (struct pair){1, 2}, CELL_CORRUPT, "wrong words");
    assert_regressions(&runs, "");
    assert_int_equal(runs.comparison->result, VERDICT_PASS);
    two_runs_free(&runs);

    struct plant cut = {ONLY(5), ONLY(1), .status = CELL_TIMEOUT};
    runs = (struct two_runs){MADE_UP(8, .plants = {cut}), MADE_UP(8, .seed = 1, .plants = {cut})};
    draw_a_failing_flow(&runs);
    assert_regressions(&runs, "");
    assert_int_equal(runs.comparison->result, VERDICT_PASS);
    two_runs_free(&runs);
}

TEST(a_failure_on_a_pair_that_was_never_tried_before_is_no_pass)
{
    struct two_runs runs = {fixture_run(8, 1), fixture_run(8, 1)};
    draw_a_failing_flow(&runs);
    assert_regressions(&runs, "");
    assert_int_equal(runs.comparison->result, VERDICT_INCOMPLETE);
    two_runs_free(&runs);
}

TEST(cells_that_were_not_run_are_no_pass)
{
    struct two_runs runs = TWO_RUNS(8, .plants = {{ONLY(1), ONLY(2), .status = CELL_NOT_RUN}});
    compared(&runs);
    assert_int_equal(runs.comparison->result, VERDICT_INCOMPLETE);
    two_runs_free(&runs);
}

static void reroute_host_1(struct run *run, float factor)
{
    uint32_t label = run_label(run, &(struct cell_label){"ucx", "tcp", "", 1 << 20});
    for (uint32_t t = 0; t < run->test_count; t++)
        for (struct pair_walk at = {.set = &run->pairs}; pair_walk_next(&at);)
            if ((at.pair.src / 4 == 1) != (at.pair.dst / 4 == 1)) {
                struct cell *cell = &run->tests[t]->cells[at.number];
                cell->label = label;
                cell->value *= run->tests[t]->unit == UNIT_GBPS ? factor : 1 / factor;
            }
}

TEST(another_path_is_a_regression_if_it_is_slower)
{
    struct two_runs runs = TWO_RUNS(16, 4);
    reroute_host_1(runs.after, 1);
    assert_remarks(&runs, "rerouted host both 4-7");
    assert_regressions(&runs, "");
    reroute_host_1(runs.after, 0.01F);
    assert_regressions(&runs, "regression host both 4-7");
    assert_contains(text_at(top_finding(&runs), "message"), "now goes by ucx tcp");
    two_runs_free(&runs);
}

TEST(a_finding_says_what_differs_there)
{
    struct two_runs runs = TWO_RUNS(8, 4, .plants = {SENDER(2, 0.9)});
    set_fact_of_all(runs.before, "driver", "\"570.1\"");
    set_fact_of_all(runs.after, "driver", "\"580.2\"");
    set_fact_of_all(runs.before, "sm_mhz", "1980");
    set_fact_of_all(runs.after, "sm_mhz", "1980.0");
    set_json(runs.after->endpoints[2].about, "sm_mhz", "1200");
    assert_json(json_object_get(compared(&runs), "differences"),
                "[\"driver was 570.1, is 580.2 on n0 gpu0 and 7 more\","
                " \"sm_mhz was 1980, is 1200 on n0 gpu2\"]");
    assert_json(
        json_object_get(top_finding(&runs), "differences"),
        "[\"driver was 570.1, is 580.2 on n0 gpu2\", \"sm_mhz was 1980, is 1200 on n0 gpu2\"]");
    two_runs_free(&runs);
}

TEST(error_rates_and_lost_links_count_without_a_slow_cell)
{
    struct two_runs runs = TWO_RUNS(8, 4);
    runs.before->tests[0]->seconds = 1;
    runs.after->tests[0]->seconds = 10;
    set_fact_of_all(runs.before, "errors", "{\"crc\": {\"before\": 0, \"after\": 10}}");
    set_fact_of_all(runs.after, "errors", "{\"crc\": {\"before\": 5000, \"after\": 5120}}");
    set_fact_of_all(runs.before, "pcie_width", "16");
    set_fact_of_all(runs.after, "pcie_width", "16");
    assert_regressions(&runs, "");
    set_json(runs.after->endpoints[6].about, "errors",
             "{\"crc\": {\"before\": 0, \"after\": 2000}}");
    set_json(runs.after->endpoints[1].about, "pcie_width", "8");
    assert_regressions(&runs, "regression endpoint both 1; regression endpoint both 6");
    two_runs_free(&runs);
}

static void set_uplink(struct run *run, const char *endpoints, double capacity)
{
    char *text =
        format_text("[{\"transport\": \"made-up\", \"class\": \"nvlink\", \"endpoints\": %s,"
                    " \"capacity\": %g, \"demand\": 1600}]",
                    endpoints, capacity);
    set_json(run->tests[0]->parameters, "congestion", text);
    free(text);
}

TEST(a_shared_link_is_held_to_its_capacity)
{
    struct two_runs runs = TWO_RUNS(8);
    set_json(runs.before->about, "options", "{}");
    set_uplink(runs.after, "[0, 1, 2, 3]", 400);
    add_loaded(runs.before, "bisect_write", bisection, 400);
    struct run_test *loaded = add_loaded(runs.after, "bisect_write", bisection, 100);
    assert_regressions(&runs, "regression group both 0-3");
    assert_json(json_object_get(top_finding(&runs), "tests"), "[\"mesh_write\", \"bisect_write\"]");
    for (size_t i = 0; i < 64; i++)
        loaded->cells[i].value = 400;
    set_uplink(runs.before, "[4, 5, 6, 7]", 410);
    assert_json(json_object_get(compared(&runs), "findings"), "[]");
    set_uplink(runs.before, "[0, 1, 2, 3]", 800);
    assert_regressions(&runs, "regression group both 0-3");
    set_uplink(runs.before, "[0, 1, 2, 3]", 200);
    assert_remarks(&runs, "improvement group both 0-3");
    two_runs_free(&runs);
}

TEST(a_test_that_lost_its_engine_is_still_compared)
{
    struct two_runs runs = {fixture_run(4, 1), fixture_run(4, 1)};
    struct run_test *with = fixture_test(runs.before, "mesh_write_ce", UNIT_GBPS, false, 400);
    struct run_test *without = fixture_test(runs.after, "mesh_write", UNIT_GBPS, false, 4);
    set_json(with->parameters, "engine", "\"ce\"");
    set_json(with->parameters, "kind", "\"mesh_write\"");
    set_json(without->parameters, "kind", "\"mesh_write\"");
    assert_regressions(&runs, "regression fabric both");
    two_runs_free(&runs);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_device_is_followed_by_its_uuid_and_then_its_place),
        cmocka_unit_test(a_lost_device_is_not_said_to_be_replaced),
        cmocka_unit_test(hosts_match_in_any_order_case_or_domain),
        cmocka_unit_test(what_is_gone_is_a_fault_and_what_is_new_is_listed),
        cmocka_unit_test(only_a_new_failure_is_a_regression),
        cmocka_unit_test(multicast_that_newly_fails_is_a_regression),
        cmocka_unit_test(a_flow_that_another_seed_drew_is_held_to_its_pairs_past),
        cmocka_unit_test(a_failure_on_a_pair_that_was_never_tried_before_is_no_pass),
        cmocka_unit_test(cells_that_were_not_run_are_no_pass),
        cmocka_unit_test(another_path_is_a_regression_if_it_is_slower),
        cmocka_unit_test(a_finding_says_what_differs_there),
        cmocka_unit_test(error_rates_and_lost_links_count_without_a_slow_cell),
        cmocka_unit_test(a_shared_link_is_held_to_its_capacity),
        cmocka_unit_test(a_test_that_lost_its_engine_is_still_compared),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
