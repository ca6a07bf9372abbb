/* What the hardware states, and what a site asks for. */
#include "tests/unit/report/verdict_unit.h"

#include "tests/unit/report/written.h"

static struct run *rated(struct run *run)
{
    set_fact_of_all(run, "ratings",
                    "[{\"path\": \"nvlink\", \"engine\": \"\", \"limit\": 450, \"expected\": 396,"
                    " \"floor\": 335, \"least_bytes\": 1048576, \"basis\": \"18 NVLinks\"}]");
    return run;
}

TEST(a_uniformly_slow_cluster_misses_its_floor)
{
    struct run *run = rated(MADE_UP(16, 4));
    assert_int_equal(verdict_judge(run), VERDICT_PASS);
    const json_t *expectation = json_array_get(json_object_get(run->verdict, "expectations"), 0);
    assert_int_equal(number_at(expectation, "expected"), 396);
    assert_string_equal(text_at(expectation, "basis"), "18 NVLinks");
    run_free(run);

    run = rated(MADE_UP(16, 4, .plants = {{ANY, ANY, 0.5}}));
    assert_faults(run, "slow fabric both");
    assert_contains(text_at(first_finding(run), "message"),
                    "below 396.0, the figure for 18 NVLinks");
    assert_hosts(run, "good", "[]");
    assert_hosts(run, "drain", "[]");
    set_fact_of_all(run, "ratings",
                    "[{\"path\": \"nvlink\", \"limit\": 450, \"expected\": 396,"
                    " \"floor\": 335, \"least_bytes\": 1e9}]");
    assert_faults(run, "slow fabric both");
    set_json(run->about, "options", "{\"bytes\": 67108864}");
    assert_faults(run, "");
    run_free(run);

    run = rated(MADE_UP(16, 4, .product = true, .plants = {{ANY, ANY, 0.5}, SENDER(3, 0.9)}));
    assert_faults(run, "slow endpoint tx 3; slow fabric both");
    run_free(run);
    run = rated(MADE_UP(16, 4, .plants = {SENDER(3, 0.5)}));
    assert_faults(run, "slow endpoint tx 3");
    run_free(run);
}

TEST(a_figure_above_the_hardwares_limit_is_impossible)
{
    struct run *run = rated(MADE_UP(8, .write_only = true));
    struct cell *cell = run_cell(run, run->tests[0], 1, 2);
    cell->value = 480;
    assert_faults(run, "impossible link tx 1,2");
    assert_notes(run, "");
    cell->uncertainty = 40;
    assert_faults(run, "");
    run_free(run);
}

static void apply_limits(struct run *run, const char *file)
{
    assert_true(apply((struct criteria_options){.limits = written(file)}, run));
}

TEST(a_sites_limits_hold_on_any_path)
{
    struct run *run = MADE_UP(4, 4, .path = "shm", .plants = {SENDER(1, 0.5)});
    apply_limits(run, "test,min,max\nmesh_write,100,500\n");
    assert_faults(run, "");
    apply_limits(run, "test,min,max\nmesh_latency,,5\nmesh_write,300,\n");
    assert_faults(run, "slow endpoint tx 1");
    assert_contains(text_at(first_finding(run), "basis"), "the floor on line 3");
    apply_limits(run, "test,min,max\nmesh_latency,,0.5\n");
    assert_faults(run, "slow host both 0-3");
    apply_limits(run, "test,min,max\nmesh_read,,100\n");
    assert_faults(run, "impossible host both 0-3");
    run_free(run);
}

TEST(a_missed_floor_that_is_in_doubt_is_no_pass)
{
    struct run *run = MADE_UP(4, .write_only = true);
    apply_limits(run, "test,min\nmesh_write,3000\n");
    set_json(run->tests[0]->parameters, "unconfirmed",
             "[{\"class\": \"nvlink\", \"transport\": \"made-up\"}]");
    assert_int_equal(verdict_judge(run), VERDICT_INCOMPLETE);
    run_free(run);
}

TEST(links_that_every_gpu_lacks_are_a_fault_of_the_switches)
{
    struct run *run = MADE_UP(8, 4);
    set_fact_of_all(run, "links_active", "16");
    assert_faults(run, "");
    set_fact_of_all(run, "links", "18");
    assert_faults(run, "degraded fabric both");
    assert_hosts(run, "drain", "[]");
    run_free(run);
}

TEST(a_nic_is_held_to_its_own_rail)
{
    struct run *run = MADE_UP(4, 2);
    for (uint32_t i = 0; i < 4; i++) {
        set_json(run->endpoints[i].about, "rail", i % 2 ? "\"1\"" : "\"0\"");
        set_json(run->endpoints[i].about, "nic_gigabits", i % 2 ? "100" : "400");
    }
    assert_faults(run, "");
    set_json(run->endpoints[2].about, "nic_gigabits", "200");
    assert_faults(run, "degraded endpoint both 2");
    run_free(run);
}

TEST(a_gpu_that_left_its_clique_is_a_fault_unless_that_is_expected)
{
    struct run *run = MADE_UP(6, 2);
    set_fact_of_all(run, "cluster", "\"c\"");
    set_fact_of_all(run, "domain", "\"c.1\"");
    set_json(run->endpoints[3].about, "domain", "\"c.2\"");
    assert_faults(run, "fallback endpoint both 3");
    assert_true(apply((struct criteria_options){.expect = "domains=2"}, run));
    assert_faults(run, "");
    run_free(run);
}

TEST(a_shared_uplink_is_a_note_until_it_exceeds_the_design)
{
    struct run *run = MADE_UP(8);
    set_json(run->tests[0]->parameters, "contention",
             "[{\"class\": \"network\", \"together\": 1, \"alone\": 4}]");
    assert_notes(run, "congestion fabric both");
    for (int t = 0; t < 2; t++)
        set_json(run->tests[t]->parameters, "congestion",
                 "[{\"class\": \"network\", \"transport\": \"t\", \"endpoints\": [4, 5, 6, 7],"
                 " \"capacity\": 400, \"demand\": 1600}]");
    assert_notes(run, "congestion group both 4-7");
    assert_int_equal(number_at(first_finding(run), "capacity"), 400);
    assert_true(apply((struct criteria_options){.oversubscription = 4}, run));
    assert_faults(run, "");
    assert_true(apply((struct criteria_options){.oversubscription = 2}, run));
    assert_faults(run, "congestion group both 4-7");
    assert_hosts(run, "drain", "[]");
    run_free(run);
}

static int without_imex_on_the_second_host(struct pair pair)
{
    return (pair.src / 4 == 1) != (pair.dst / 4 == 1);
}

TEST(a_lesser_path_than_the_hardware_offers_is_a_fault)
{
    struct run *run = MADE_UP(16, 4);
    set_classes(run,
                "[{\"transport\": \"a\", \"class\": \"direct\"}, {\"transport\": \"b\","
                " \"class\": \"network\", \"offered\": \"a\", \"why\": \"no IMEX channel\"}]",
                without_imex_on_the_second_host);
    assert_faults(run, "fallback host both 4-7");
    assert_contains(text_at(first_finding(run), "message"), "no IMEX channel");
    set_json(run->about, "options", "{\"transport\": \"b\"}");
    assert_faults(run, "");
    run_free(run);

    run = MADE_UP(4, .path = "rdma", .write_only = true);
    uint32_t tcp = run_label(run, &(struct cell_label){"made-up", "tcp", "", 1});
    for (uint32_t peer = 0; peer < 3; peer++)
        run_cell(run, run->tests[0], 3, peer)->label =
            run_cell(run, run->tests[0], peer, 3)->label = tcp;
    assert_faults(run, "fallback endpoint both 3");
    set_fact_of_all(run, "rdma_ports", "1");
    assert_faults(run, "fallback endpoint both 3");
    set_json(run->endpoints[3].about, "rdma_ports", "0");
    assert_faults(run, "degraded endpoint both 3");
    run_free(run);
}

TEST(rdma_ports_are_counted_for_the_host)
{
    struct run *run = MADE_UP(16, 4);
    set_fact_of_all(run, "rdma_ports", "4");
    set_json(run->endpoints[4].about, "rdma_ports", "1");
    assert_faults(run, "");
    for (int i = 4; i < 8; i++)
        set_json(run->endpoints[i].about, "rdma_ports", "3");
    assert_faults(run, "degraded host both 4-7");
    assert_contains(text_at(first_finding(run), "message"), "3, where its like have 4");
    run_free(run);
}

TEST(a_host_with_fewer_devices_than_its_like_is_a_fault)
{
    struct run *run = MADE_UP(11, 4);
    assert_faults(run, "missing host both 8-10");
    assert_hosts(run, "drain", "[\"n2\"]");
    assert_true(apply((struct criteria_options){.expect = "hosts=3,devices=12"}, run));
    assert_faults(run, "missing host both 8-10");
    for (uint32_t i = 8; i < 11; i++)
        set_fact(run, i, "model", "Another");
    assert_faults(run, "missing fabric both");
    run_free(run);

    run = MADE_UP(9, 4);
    free(run->endpoints[8].device);
    run->endpoints[8].device = copy_text("mem0");
    assert_faults(run, "missing endpoint both 8");
    run_free(run);

    run = MADE_UP(2);
    set_fact(run, 1, "device_error", "the driver is not loaded");
    assert_faults(run, "missing endpoint both 1");
    assert_contains(text_at(first_finding(run), "message"), "the driver is not loaded");
    run_free(run);
}

TEST(domains_are_counted_against_what_is_expected)
{
    struct run *run = MADE_UP(6, 2);
    set_fact_of_all(run, "links_active", "18");
    assert_true(apply((struct criteria_options){.expect = "domains=3"}, run));
    assert_faults(run, "");
    for (uint32_t i = 0; i < 4; i++)
        set_fact(run, i, "domain", "rack");
    assert_faults(run, "missing fabric both");
    assert_contains(text_at(first_finding(run), "message"), "2 of the 3 domains");
    run_free(run);
}

TEST(lost_links_and_counters_are_cited_or_stand_alone)
{
    struct run *run = MADE_UP(8, 8, .plants = {BOTH(ONLY(2), 0.944)});
    set_fact_of_all(run, "links_active", "18");
    set_fact_of_all(run, "pcie_width", "16");
    set_json(run->endpoints[2].about, "links_active", "17");
    set_fact(run, 2, "throttling", "thermal");
    for (uint32_t i = 2; i < 4; i++)
        set_json(run->endpoints[i].about, "errors",
                 "{\"crc\": {\"before\": 1, \"after\": 8}, \"ecc\": {\"before\": 5}}");
    assert_faults(run, "slow endpoint both 2");
    assert_contains(
        text_at(first_finding(run), "message"),
        "active NVLinks: 17, where its like have 18; crc rose by 7; throttled: thermal");
    assert_notes(run, "errors endpoint both 3");
    set_json(run->endpoints[6].about, "pcie_width", "8");
    set_json(run->endpoints[7].about, "afterwards", "{\"links_active\": 12}");
    assert_faults(run, "degraded endpoint both 6; degraded endpoint both 7; slow endpoint both 2");
    run_free(run);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_uniformly_slow_cluster_misses_its_floor),
        cmocka_unit_test(a_figure_above_the_hardwares_limit_is_impossible),
        cmocka_unit_test(a_sites_limits_hold_on_any_path),
        cmocka_unit_test(a_missed_floor_that_is_in_doubt_is_no_pass),
        cmocka_unit_test(links_that_every_gpu_lacks_are_a_fault_of_the_switches),
        cmocka_unit_test(a_nic_is_held_to_its_own_rail),
        cmocka_unit_test(a_gpu_that_left_its_clique_is_a_fault_unless_that_is_expected),
        cmocka_unit_test(a_shared_uplink_is_a_note_until_it_exceeds_the_design),
        cmocka_unit_test(a_lesser_path_than_the_hardware_offers_is_a_fault),
        cmocka_unit_test(rdma_ports_are_counted_for_the_host),
        cmocka_unit_test(a_host_with_fewer_devices_than_its_like_is_a_fault),
        cmocka_unit_test(domains_are_counted_against_what_is_expected),
        cmocka_unit_test(lost_links_and_counters_are_cited_or_stand_alone),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
