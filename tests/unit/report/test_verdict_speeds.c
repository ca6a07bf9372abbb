/* Slow parts, planted in made-up matrices. */
#include "tests/unit/report/verdict_unit.h"

#include <stdlib.h>

#include "report/alloc.h"

TEST(one_part_at_half_rate_is_one_finding)
{
    static const uint32_t sizes[] = {3, 4, 8, 72};
    for (int i = 0; i < 16; i++) {
#define SIZED sizes[i % 4], .seed = i, .product = i & 4, .write_only = i & 8
        assert_made_up("", SIZED);
        assert_made_up("slow endpoint tx 2", SIZED, .plants = {SENDER(2, 0.5)});
        assert_made_up("slow endpoint rx 1", SIZED, .plants = {RECEIVER(1, 0.5)});
        assert_made_up("slow endpoint both 0", SIZED, .plants = {BOTH(ONLY(0), 0.5)});
        assert_made_up("slow link tx 2,0", SIZED, .plants = {LINK(2, 0, 0.5)});
        assert_made_up("slow link both 1,2", SIZED, .plants = {CUT(ONLY(1), ONLY(2), 0.5)});
    }
}

TEST(two_endpoints_cannot_tell_the_ends_apart)
{
    struct run *run = MADE_UP(2, .plants = {SENDER(1, 0.5)});
    assert_faults(run, "slow link tx 1,0?");
    assert_contains(text_at(first_finding(run), "message"), "cannot tell the sender from the rec");
    assert_hosts(run, "drain", "[]");
    run_free(run);
    assert_made_up("", 2);
    assert_made_up("slow endpoint rx 1?; slow endpoint tx 0", 3,
                   .plants = {SENDER(0, 0.5), RECEIVER(1, 0.5)});
}

TEST(two_faults_together_are_two_findings)
{
    static const uint32_t sizes[] = {4, 8, 72};
    for (int i = 0; i < 6; i++) {
#define TWO(...) sizes[i / 2], .seed = i, .product = i % 2, .plants = {__VA_ARGS__}
        assert_made_up("slow endpoint rx 3; slow endpoint tx 1",
                       TWO(SENDER(1, 0.5), RECEIVER(3, 0.5)));
        assert_made_up("slow endpoint tx 0; slow endpoint tx 2",
                       TWO(SENDER(0, 0.5), SENDER(2, 0.5)));
        assert_made_up("slow endpoint tx 1; slow link tx 2,3",
                       TWO(SENDER(1, 0.5), LINK(2, 3, 0.5)));
        assert_made_up("slow link tx 0,1; slow link tx 0,2", TWO(LINK(0, 1, 0.5), LINK(0, 2, 0.5)));
        assert_made_up("slow endpoint tx 1; slow link tx 1,3",
                       TWO(SENDER(1, 0.9), LINK(1, 3, 0.5)));
        assert_made_up("slow endpoint both 1; slow endpoint both 2",
                       TWO(BOTH(ONLY(1), 0.5), BOTH(ONLY(2), 0.5)));
    }
}

TEST(one_lost_link_of_eighteen_is_found)
{
    struct run *run = MADE_UP(72, 4, .product = true, .plants = {SENDER(13, 0.95)});
    assert_faults(run, "slow endpoint tx 13");
    const json_t *finding = first_finding(run);
    assert_float_equal(number_at(finding, "measured"), 380, 2);
    assert_float_equal(number_at(finding, "expected"), 400, 1);
    assert_json(json_object_get(finding, "tests"),
                "[\"mesh_write\", \"mesh_read\", \"mesh_latency\"]");
    assert_hosts(run, "drain", "[\"n3\"]");
    run_free(run);
    assert_made_up("slow endpoint both 5", 8, .hiccups = 0.1, .plants = {BOTH(ONLY(5), 0.95)});
}

TEST(a_host_is_one_finding)
{
    for (int product = 0; product < 2; product++) {
#define RACK(...) 72, 4, .product = product, .plants = {__VA_ARGS__}
        assert_made_up("slow host tx 8-11", RACK({RANGE(8, 11), ANY, 0.5}));
        assert_made_up("slow host both 8-11", RACK(BOTH(RANGE(8, 11), 0.5)));
        assert_made_up("slow host both 0-3", RACK(CUT(RANGE(0, 3), RANGE(4, 71), 0.5)));
        assert_made_up("slow host both 0-3", RACK({RANGE(0, 3), RANGE(0, 3), 0.5}));
        assert_made_up("slow endpoint tx 9; slow host tx 8-11",
                       RACK({RANGE(8, 11), ANY, 0.9}, SENDER(9, 0.5)));
        assert_made_up("slow endpoint rx 40; slow host tx 8-11",
                       RACK({RANGE(8, 11), ANY, 0.5}, RECEIVER(40, 0.5)));
    }
    assert_made_up("slow host tx 0-3?", 8, 4, .plants = {{RANGE(0, 3), RANGE(4, 7), 0.5}});
}

TEST(a_slow_uplink_or_spine_drains_nobody)
{
    struct run *run = MADE_UP(8, .plants = {CUT(RANGE(0, 2), RANGE(3, 7), 0.5)});
    assert_faults(run, "slow group both 0-2");
    assert_hosts(run, "drain", "[]");
    assert_hosts(run, "good", "[\"n3\", \"n4\", \"n5\", \"n6\", \"n7\"]");
    run_free(run);
    assert_made_up("slow group both 0-3?", 8, .plants = {CUT(RANGE(0, 3), RANGE(4, 7), 0.5)});
    assert_made_up("slow group tx 60-71", 72, 4, .plants = {{RANGE(60, 71), RANGE(0, 59), 0.5}});
    run = MADE_UP(16, .plants = {CUT(RANGE(0, 3), RANGE(4, 15), 0.5),
                                 CUT(RANGE(4, 7), RANGE(8, 15), 0.5),
                                 CUT(RANGE(8, 11), RANGE(12, 15), 0.5)});
    assert_faults(run, "slow fabric both");
    assert_hosts(run, "drain", "[]");
    assert_hosts(run, "good", "[\"n12\", \"n13\", \"n14\", \"n15\"]");
    run_free(run);
}

TEST(a_bad_route_drains_nobody)
{
    for (uint32_t hosts = 3; hosts < 40; hosts *= 3) {
        struct run *run = MADE_UP(4 * hosts, 4, .plants = {CUT(RANGE(4, 7), RANGE(8, 11), 0.5)});
        assert_faults(run, "slow group both 4-11");
        assert_hosts(run, "drain", "[]");
        run_free(run);
    }
    /* One uplink of the first leaf, under routing by destination. */
    struct run *run = MADE_UP(16, .plants = {{RANGE(0, 3), ONLY(4), 0.5},
                                             {RANGE(0, 3), ONLY(8), 0.5},
                                             {RANGE(0, 3), ONLY(12), 0.5}});
    assert_int_equal(verdict_judge(run), VERDICT_FAIL);
    assert_hosts(run, "drain", "[]");
    run_free(run);
}

TEST(a_slow_rail_is_one_finding)
{
    struct run *run = MADE_UP(32, 4, .write_only = true);
    for (struct pair_walk at = {.set = &run->pairs}; pair_walk_next(&at);)
        if (at.pair.src / 4 != at.pair.dst / 4 && (at.pair.src % 4 == 2 || at.pair.dst % 4 == 2))
            run->tests[0]->cells[at.number].value /= 2;
    for (uint32_t i = 0; i < 32; i++)
        json_object_set_new(run->endpoints[i].about, "rail", json_sprintf("%u", i % 4));
    assert_faults(run, "slow group both 2,6,10,14,18,22,26,30");
    assert_hosts(run, "drain", "[]");
    run_free(run);
}

TEST(two_levels_are_a_fault_even_when_most_are_slow)
{
    assert_made_up("slow endpoint tx 0; slow endpoint tx 1; slow endpoint tx 2; slow endpoint tx 3",
                   8, .plants = {{RANGE(0, 3), ANY, 0.94}});
    assert_made_up("slow endpoint both 0; slow endpoint both 1; slow endpoint both 2; "
                   "slow endpoint both 3; slow endpoint both 4",
                   8, .plants = {BOTH(RANGE(0, 4), 0.94)});
    assert_made_up("slow host both 0-3; slow host both 4-7", 16, 4,
                   .plants = {BOTH(RANGE(0, 7), 0.9)});
    /* Or one link is fast, so nobody is drained. */
    assert_made_up("slow endpoint both 0?; slow endpoint both 1?; slow endpoint both 2?; "
                   "slow endpoint both 3?; slow endpoint both 4?; slow endpoint both 5?",
                   8, .plants = {BOTH(RANGE(0, 5), 0.5)});
    struct run *run = MADE_UP(400, .write_only = true, .plants = {BOTH(RANGE(0, 299), 0.5)});
    assert_int_equal(verdict_judge(run), VERDICT_FAIL);
    const json_t *findings = json_object_get(run->verdict, "findings");
    assert_int_equal(json_array_size(findings), 129);
    assert_int_equal(number_at(json_array_get(findings, 128), "unlisted"), 300 - 128);
    assert_int_equal(
        json_array_size(json_object_get(json_object_get(run->verdict, "hosts"), "drain")), 300);
    run_free(run);
}

TEST(a_lone_fast_endpoint_is_a_note)
{
    for (uint32_t count = 3; count < 10; count++) {
        struct run *run = MADE_UP(count, .plants = {SENDER(1, 2)});
        assert_faults(run, "");
        assert_notes(run, "fast endpoint tx 1");
        run_free(run);
    }
    assert_made_up("", 8, .product = true, .plants = {BOTH(ONLY(2), 1.3)});
    assert_made_up("", 4, .product = true, .plants = {BOTH(ONLY(2), 1.3)});
}

TEST(large_and_listed_runs_name_the_same_parts)
{
    assert_made_up("slow endpoint tx 700; slow link tx 3,900", 1024, 8, .write_only = true,
                   .hiccups = 0, .plants = {SENDER(700, 0.95), LINK(3, 900, 0.5)});
    for (uint32_t partners = 4; partners <= 16; partners *= 2) {
        assert_made_up("", 4096, 8, partners, .hiccups = 0.02);
        assert_made_up("slow endpoint rx 77; slow host both 800-807", 4096, 8, partners,
                       .plants = {RECEIVER(77, 0.9), BOTH(RANGE(800, 807), 0.5)});
    }
}

TEST(noise_is_not_a_fault)
{
    assert_made_up("", 72, .hiccups = 0.1);
    assert_made_up("", 72, .scatter = 0.05);
    assert_made_up("", 256, .row_scatter = 0.02);
    assert_made_up("slow link tx 5,9", 72, .hiccups = 0.1, .plants = {LINK(5, 9, 0.5)});

    struct run *run = MADE_UP(8);
    struct cell *cell = run_cell(run, run->tests[0], 1, 2);
    cell->value = 340;
    assert_faults(run, "");
    run_cell(run, run->tests[1], 1, 2)->value = 340;
    assert_faults(run, "slow link tx 1,2");
    cell->uncertainty = run_cell(run, run->tests[1], 1, 2)->uncertainty = 70;
    assert_faults(run, "");
    run_free(run);
}

TEST(what_measures_the_hosts_is_never_a_fault)
{
    struct run *run = MADE_UP(4, 4, .path = "shm", .product = true, .plants = {SENDER(1, 0.3)});
    assert_int_equal(verdict_judge(run), VERDICT_PASS);
    assert_json(json_object_get(run->verdict, "speeds_judged"), "false");
    run_free(run);
    run = MADE_UP(8, .path = "tcp");
    for (uint32_t dst = 1; dst < 8; dst++)
        run_cell(run, run->tests[2], 0, dst)->value = 5;
    run_cell(run, run->tests[1], 2, 3)->value /= 2;
    assert_faults(run, "");
    run_free(run);
    run = MADE_UP(8, 8);
    for (uint32_t dst = 1; dst < 8; dst++)
        run_cell(run, run->tests[2], 0, dst)->value = 1.3F;
    assert_faults(run, "slow endpoint tx 0");
    run_free(run);
}

static void assert_duplex_faults(const char *path, float uncertainty, const char *expected)
{
    struct run *run = MADE_UP(8, .path = path, .write_only = true, .plants = {LINK(2, 0, 0.5)});
    free(run->tests[0]->name);
    run->tests[0]->name = copy_text("duplex_write");
    struct cell *cell = run_cell(run, run->tests[0], 2, 0);
    cell->uncertainty = uncertainty * cell->value;
    assert_faults(run, expected);
    run_free(run);
}

TEST(an_unsteady_duplex_cell_over_sockets_blames_nothing)
{
    assert_duplex_faults("tcp", 0.1F, "");
    assert_duplex_faults("tcp", 0.01F, "slow link tx 2,0");
    assert_duplex_faults("nvlink", 0.1F, "slow link tx 2,0");
}

TEST(levels_of_a_healthy_layout_are_a_note)
{
    struct run *run = MADE_UP(8, 8, .path = "pcie", .plants = {CUT(RANGE(0, 3), RANGE(4, 7), 0.4)});
    assert_faults(run, "");
    assert_notes(run, "levels group both 0-3?");
    run_free(run);
    assert_made_up("", 4, 4, .path = "pcie", .plants = {BOTH(ONLY(3), 0.5)});
    assert_made_up("slow endpoint tx 3", 4, 4, .path = "pcie", .plants = {SENDER(3, 0.5)});
    /* Four GPUs, of which two pairs have two links and the others one. */
    run = MADE_UP(4, 4, .plants = {CUT(RANGE(0, 1), RANGE(2, 3), 0.5)});
    assert_faults(run, "");
    /* Switches join all pairs alike. */
    set_fact_of_all(run, "links", "18");
    assert_faults(run, "slow group both 0-1?");
    run_free(run);
}

TEST(unlike_paths_and_models_are_not_compared)
{
    struct run *run = MADE_UP(8, 2, .plants = {BOTH(RANGE(0, 3), 0.5)});
    assert_faults(run, "slow host both 0-1; slow host both 2-3");
    for (uint32_t i = 0; i < 4; i++)
        set_json(run->endpoints[i].about, "model", "\"Older\"");
    assert_faults(run, "");
    run_free(run);
    assert_made_up("", 4, 2, .plants = {CUT(RANGE(0, 1), RANGE(2, 3), 0.1)});
}

TEST(a_slow_cell_proves_nothing_until_it_is_measured_alone)
{
    struct run *run = MADE_UP(8, .write_only = true, .plants = {SENDER(3, 0.5)});
    json_t *parameters = run->tests[0]->parameters;
    run->complete = false;
    assert_notes(run, "slow endpoint tx 3");
    assert_int_equal(verdict_judge(run), VERDICT_INCOMPLETE);
    set_json(parameters, "finished", "true");
    assert_faults(run, "slow endpoint tx 3");
    set_json(parameters, "unconfirmed", "[{\"class\": \"nvlink\", \"transport\": \"made-up\"}]");
    assert_faults(run, "");
    run_free(run);
}

TEST(a_test_within_endpoints_names_the_device)
{
    struct run *run = MADE_UP(8, 4, .plants = {SENDER(6, 0.5)});
    struct run_test *test = fixture_test(run, "host_to_device", UNIT_GBPS, true, 55);
    test->cells[1].value = test->cells[6].value = 27;
    fixture_test(run, "host_to_all_bidirectional", UNIT_GBPS, true, 34)->cells[2].value = 24;
    assert_faults(run, "slow endpoint both 1; slow endpoint tx 6");
    run_free(run);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_part_at_half_rate_is_one_finding),
        cmocka_unit_test(two_endpoints_cannot_tell_the_ends_apart),
        cmocka_unit_test(two_faults_together_are_two_findings),
        cmocka_unit_test(one_lost_link_of_eighteen_is_found),
        cmocka_unit_test(a_host_is_one_finding),
        cmocka_unit_test(a_slow_uplink_or_spine_drains_nobody),
        cmocka_unit_test(a_bad_route_drains_nobody),
        cmocka_unit_test(a_slow_rail_is_one_finding),
        cmocka_unit_test(two_levels_are_a_fault_even_when_most_are_slow),
        cmocka_unit_test(a_lone_fast_endpoint_is_a_note),
        cmocka_unit_test(large_and_listed_runs_name_the_same_parts),
        cmocka_unit_test(noise_is_not_a_fault),
        cmocka_unit_test(what_measures_the_hosts_is_never_a_fault),
        cmocka_unit_test(an_unsteady_duplex_cell_over_sockets_blames_nothing),
        cmocka_unit_test(levels_of_a_healthy_layout_are_a_note),
        cmocka_unit_test(unlike_paths_and_models_are_not_compared),
        cmocka_unit_test(a_slow_cell_proves_nothing_until_it_is_measured_alone),
        cmocka_unit_test(a_test_within_endpoints_names_the_device),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
