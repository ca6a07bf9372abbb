/* Cells that failed, and what the verdict says about itself. */
#include "tests/unit/report/verdict_unit.h"

#include "report/verdict_text.h"
#include "tests/unit/report/written.h"

#define DEAD(range, others) {range, others, .status = CELL_UNREACHABLE, .both_ways = true}

TEST(each_status_gives_its_result)
{
    static const enum verdict_result expected[] = {
        [CELL_OK] = VERDICT_PASS,
        [CELL_TIMEOUT] = VERDICT_FAIL,
        [CELL_UNREACHABLE] = VERDICT_FAIL,
        [CELL_CORRUPT] = VERDICT_FAIL,
        [CELL_FAILED] = VERDICT_FAIL,
        [CELL_UNSUPPORTED] = VERDICT_INCOMPLETE,
        [CELL_NOT_RUN] = VERDICT_INCOMPLETE,
    };
    struct run *run = fixture_run(3, 1);
    struct run_test *test = fixture_test(run, "mesh_write", UNIT_GBPS, false, 1);
    for (int status = CELL_OK; status <= CELL_NOT_RUN; status++) {
        run_cell(run, test, 2, 1)->status = (uint8_t)status;
        run->complete = true;
        assert_int_equal(verdict_judge(run), expected[status]);
        run->complete = false;
        assert_int_equal(verdict_judge(run),
                         expected[status] == VERDICT_FAIL ? VERDICT_FAIL : VERDICT_INCOMPLETE);
    }
    run_free(run);
}

TEST(a_pair_gives_one_finding_however_many_tests_show_it)
{
    struct run *run = fixture_run(4, 1);
    struct run_test *write = fixture_test(run, "mesh_write", UNIT_GBPS, false, 1);
    struct run_test *read = fixture_test(run, "mesh_read", UNIT_GBPS, false, 1);
    struct run_test *local = fixture_test(run, "local_copy", UNIT_GBPS, true, 1);
    fixture_fail(run, write, (struct pair){2, 0}, CELL_TIMEOUT, "after 5 s");
    fixture_fail(run, read, (struct pair){2, 0}, CELL_UNREACHABLE, "");
    fixture_fail(run, write, (struct pair){1, 3}, CELL_FAILED, "");
    fixture_fail(run, read, (struct pair){3, 1}, CELL_CORRUPT, "the first at offset 4096");
    fixture_fail(run, local, (struct pair){2, 2}, CELL_FAILED, "");
    assert_faults(run, "corrupt link both 3,1; failed endpoint both 2; unreachable link tx 2,0");
    assert_json(json_object_get(run->verdict, "cells"),
                "{\"ok\": 23, \"failed\": 5, \"missing\": 0}");
    assert_json(json_object_get(first_finding(run), "offset"), "4096");
    assert_contains(text_at(first_finding(run), "message"),
                    "n3 gpu0 to n1 gpu0, in mesh_read: corrupt: the first at offset 4096");
    run_free(run);
}

TEST(a_dead_part_is_one_finding)
{
    static const uint32_t sizes[] = {3, 4, 8, 72};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        assert_made_up("unreachable endpoint both 1", sizes[i], .plants = {DEAD(ONLY(1), ANY)});
        assert_made_up("unreachable link both 0,2", sizes[i], .plants = {DEAD(ONLY(0), ONLY(2))});
        assert_made_up("unreachable fabric both", sizes[i], .plants = {DEAD(ANY, ANY)});
        assert_made_up("corrupt endpoint rx 2", sizes[i],
                       .plants = {{ANY, ONLY(2), .status = CELL_CORRUPT}});
    }
    assert_made_up("unreachable link both 0,1?", 2, .plants = {DEAD(ANY, ANY)});
    assert_made_up("unreachable host both 4-7", 72, 4, .plants = {DEAD(RANGE(4, 7), ANY)});
    assert_made_up("unreachable endpoint both 3", 16, 2, .plants = {DEAD(ONLY(3), ANY)});
    assert_made_up("unreachable endpoint both 9", 4096, 8, 4, .plants = {DEAD(ONLY(9), ANY)});
    assert_made_up("unreachable group both 0-2", 8, .plants = {DEAD(RANGE(0, 2), RANGE(3, 7))});
    assert_made_up(
        "corrupt link tx 1,5; slow endpoint tx 2; unreachable endpoint both 6", 8,
        .plants = {{ONLY(1), ONLY(5), .status = CELL_CORRUPT}, SENDER(2, 0.5), DEAD(ONLY(6), ANY)});
}

TEST(an_endpoint_that_fails_with_several_peers_is_blamed)
{
    assert_made_up("corrupt endpoint tx 7", 72,
                   .plants = {{ONLY(7), RANGE(20, 24), .status = CELL_CORRUPT}});
}

TEST(scattered_failures_are_the_fabrics)
{
    struct run *run = MADE_UP(72, .write_only = true);
    for (uint32_t src = 0; src < 36; src++)
        fixture_fail(run, run->tests[0], (struct pair){src, src + 36}, CELL_TIMEOUT, "");
    assert_faults(run, "unreachable fabric both");
    assert_hosts(run, "drain", "[]");
    assert_int_equal(
        json_array_size(json_object_get(json_object_get(run->verdict, "hosts"), "good")), 36);
    run_free(run);
}

TEST(a_ping_pong_does_not_blur_a_one_way_block)
{
    struct run *run = MADE_UP(4, .plants = {{ONLY(1), ONLY(2), .status = CELL_TIMEOUT}});
    fixture_fail(run, run->tests[2], (struct pair){2, 1}, CELL_TIMEOUT, "");
    assert_faults(run, "unreachable link tx 1,2");
    run_free(run);
}

TEST(a_dead_endpoint_is_quoted_from_a_cell_that_was_tried)
{
    struct run *run = MADE_UP(72, .write_only = true);
    for (uint32_t peer = 1; peer < 72; peer++) {
        fixture_fail(run, run->tests[0], (struct pair){0, peer}, CELL_FAILED, "not tried: dead");
        fixture_fail(run, run->tests[0], (struct pair){peer, 0}, CELL_FAILED,
                     peer == 31 ? "fell off the bus" : "not tried: dead");
    }
    assert_faults(run, "failed endpoint both 0");
    assert_string_equal(text_at(first_finding(run), "cause"), "fell off the bus");
    run_free(run);
}

TEST(the_good_hosts_lose_the_fewest)
{
    struct run *run = MADE_UP(6, .plants = {LINK(2, 4, 0.5), LINK(2, 5, 0.5), DEAD(ONLY(0), ANY)});
    verdict_judge(run);
    assert_hosts(run, "drain", "[\"n0\"]");
    assert_hosts(run, "good", "[\"n1\", \"n3\", \"n4\", \"n5\"]");
    run_free(run);
}

static int by_rail(struct pair pair)
{
    return pair.src % 2 != pair.dst % 2;
}

/* Hosts with a port on each of two rails, which nothing joins. `swapped` has its cables crossed. */
static struct run *railed_run(uint32_t swapped)
{
    struct run *run = MADE_UP(12, 2, .write_only = true);
    set_classes(run,
                "[{\"transport\": \"t\", \"class\": \"rail\"},"
                " {\"transport\": \"t\", \"class\": \"cross\", \"optional\": true}]",
                by_rail);
    for (struct pair_walk at = {.set = &run->pairs}; pair_walk_next(&at);)
        if (at.pair.src != at.pair.dst &&
            by_rail(at.pair) != ((at.pair.src == swapped) != (at.pair.dst == swapped)))
            fixture_fail(run, run->tests[0], at.pair, CELL_UNREACHABLE, "");
    return run;
}

TEST(rails_need_not_be_joined_but_a_port_must_reach_its_own)
{
    struct run *run = railed_run(99);
    assert_notes(run, "unreachable fabric both");
    assert_int_equal(verdict_judge(run), VERDICT_PASS);
    run_free(run);
    run = railed_run(5);
    assert_faults(run, "miscabled endpoint both 5");
    run_free(run);
}

TEST(a_soaks_events_are_grouped_by_cause)
{
    struct run *run =
        MADE_UP(4, .plants = {{ONLY(2), ONLY(0), .status = CELL_TIMEOUT}, LINK(0, 1, 0.5)});
    set_json(run->tests[0]->parameters, "soak",
             "{\"events\": [{\"src\": 2, \"dst\": 0, \"kind\": \"flap\", \"count\": 3, \"at\": 40},"
             "{\"src\": 2, \"dst\": 1, \"kind\": \"flap\"}, {\"src\": 2, \"dst\": 3, \"kind\": "
             "\"flap\"},"
             "{\"src\": 0, \"dst\": 1, \"kind\": \"fade\", \"from\": 400, \"to\": 200, \"at\": 9},"
             "{\"src\": 0, \"dst\": 77}]}");
    assert_faults(run, "unstable endpoint tx 2; unstable link tx 0,1");
    assert_contains(
        text_at(json_array_get(json_object_get(run->verdict, "findings"), 1), "message"),
        "faded from 400 to 200 GB/s, 9 s into the soak");
    run_free(run);
}

TEST(flaps_that_meet_in_one_endpoint_are_its_fault)
{
    struct run *run = MADE_UP(8);
    set_json(run->tests[0]->parameters, "soak",
             "{\"events\": [{\"src\": 1, \"dst\": 2}, {\"src\": 3, \"dst\": 1},"
             "{\"src\": 4, \"dst\": 5}, {\"src\": 5, \"dst\": 6}, {\"src\": 6, \"dst\": 7}]}");
    assert_faults(run, "unstable endpoint both 1; unstable link tx 4,5; unstable link tx 5,6; "
                       "unstable link tx 6,7");
    run_free(run);
}

TEST(a_topology_names_the_switch_and_sets_what_is_alike)
{
    const char *tree =
        "SwitchName=a Nodes=n[0-3]\nSwitchName=b Nodes=n[4-7]\nSwitchName=c Nodes=n[8-11]\n"
        "SwitchName=d Nodes=n[12-15]\nSwitchName=top Switches=a,b,c,d\n";
    struct run *run = MADE_UP(16, .plants = {CUT(RANGE(0, 3), RANGE(4, 15), 0.5)});
    assert_true(apply((struct criteria_options){.topology = written(tree)}, run));
    assert_faults(run, "slow group both 0-3");
    assert_string_equal(text_at(first_finding(run), "group"), "a");
    run_free(run);

    run = MADE_UP(16, .plants = {BOTH(RANGE(4, 7), 0.5)});
    assert_true(apply((struct criteria_options){.topology = written(tree)}, run));
    assert_faults(run, "slow group both 4-7");
    assert_hosts(run, "drain", "[]");
    run_free(run);

    run = MADE_UP(16, .plants = {CUT(RANGE(0, 3), RANGE(4, 15), 0.5),
                                 CUT(RANGE(4, 7), RANGE(8, 15), 0.5),
                                 CUT(RANGE(8, 11), RANGE(12, 15), 0.5)});
    assert_true(apply((struct criteria_options){.topology = written(tree)}, run));
    assert_faults(run, "");
    run_free(run);
}

TEST(the_text_names_the_part_and_what_was_covered)
{
    struct run *run = MADE_UP(8, 4, .plants = {RECEIVER(5, 0.5)});
    set_fact(run, 5, "uuid", "GPU-5");
    set_fact(run, 5, "pci", "0000:1b:00.0");
    run_cell(run, run->tests[1], 0, 1)->status = CELL_NOT_RUN;
    run->complete = false;
    set_json(run->tests[0]->parameters, "finished", "true");
    verdict_judge(run);
    static char text[4096];
    FILE *out = fmemopen(text, sizeof text, "w");
    verdict_print(out, run);
    fclose(out);
    assert_contains(text, "Covered: 2 hosts, 8 endpoints, 56 of 56 ordered pairs");
    assert_contains(text, "Fault (slow, endpoint, rx): Data to n1 gpu1 moves at ");
    assert_contains(text, "Part: n1 gpu1: Model X, UUID GPU-5, PCI 0000:1b:00.0\n");
    assert_contains(text, "to drain: n1\n");
    assert_contains(
        text, "Verdict: fail: 167 of 168 cells ok, 1 missing. 1 fault. The run did not finish.\n");
    run_free(run);
}

TEST(a_run_that_has_measured_nothing_clears_no_host)
{
    struct run *run = fixture_run(4, 1);
    run->complete = false;
    run_add_test(run, "mesh_write", UNIT_GBPS, false);
    assert_int_equal(verdict_judge(run), VERDICT_INCOMPLETE);
    assert_hosts(run, "good", "[]");
    assert_json(json_object_get(json_object_get(run->verdict, "coverage"), "pairs_measured"), "0");
    run_free(run);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_status_gives_its_result),
        cmocka_unit_test(a_pair_gives_one_finding_however_many_tests_show_it),
        cmocka_unit_test(a_dead_part_is_one_finding),
        cmocka_unit_test(an_endpoint_that_fails_with_several_peers_is_blamed),
        cmocka_unit_test(scattered_failures_are_the_fabrics),
        cmocka_unit_test(a_ping_pong_does_not_blur_a_one_way_block),
        cmocka_unit_test(a_dead_endpoint_is_quoted_from_a_cell_that_was_tried),
        cmocka_unit_test(the_good_hosts_lose_the_fewest),
        cmocka_unit_test(rails_need_not_be_joined_but_a_port_must_reach_its_own),
        cmocka_unit_test(a_soaks_events_are_grouped_by_cause),
        cmocka_unit_test(flaps_that_meet_in_one_endpoint_are_its_fault),
        cmocka_unit_test(a_topology_names_the_switch_and_sets_what_is_alike),
        cmocka_unit_test(the_text_names_the_part_and_what_was_covered),
        cmocka_unit_test(a_run_that_has_measured_nothing_clears_no_host),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
