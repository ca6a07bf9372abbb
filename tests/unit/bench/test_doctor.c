/* doctor's rules, on made-up facts. JSON is written here with single quotes. */
#include "bench/doctor/print.h"
#include "bench/doctor/ranges.h"
#include "bench/doctor/rules.h"
#include "report/hostlist.h"
#include "tests/unit/unit.h"

enum { HOSTS = 20, GPUS = 2 };

static json_t *parse(const char *text)
{
    char *quoted = copy_text(text);
    for (char *at = quoted; (at = strchr(at, '\''));)
        *at = '"';
    json_t *json = json_loads(quoted, 0, nullptr);
    assert_non_null(json);
    free(quoted);
    return json;
}

/* In place of a fact of the same name; null removes it. */
static void plant(struct exam *exam, uint32_t host, uint32_t gpu, const char *facts)
{
    json_t *parsed = parse(facts), *value;
    const char *key;
    json_object_foreach(parsed, key, value)
    {
        json_t *about = exam->run->endpoints[host * GPUS + gpu].about;
        json_t *sheet =
            json_object_get(about, key) ? about : json_array_get(exam->setups, host * GPUS + gpu);
        if (json_is_null(value))
            json_object_del(sheet, key);
        else
            json_object_set(sheet, key, value);
    }
    json_decref(parsed);
}

static void plant_in_hosts(struct exam *exam, uint32_t first, uint32_t last, const char *facts)
{
    for (uint32_t id = first * GPUS; id < (last + 1) * GPUS; id++)
        plant(exam, id / GPUS, id % GPUS, facts);
}

static void add_class(struct exam *exam, const char *class)
{
    json_array_append_new(exam->run->paths.classes, parse(class));
}

/* Idle GPUs in racks of 10 hosts, each with a port on its own rail, and MPI on another network. */
static struct exam healthy(uint32_t hosts)
{
    struct exam exam = exam_new(run_new(hosts * GPUS), json_array());
    exam.uses_network = true;
    json_object_set_new(exam.run->about, "options", parse("{'nic': 'eth1'}"));
    add_class(&exam, "{'transport': 'roce', 'why': '', 'ends': []}");
    json_t *about =
        parse("{'model': 'G', 'driver': '580.9', 'firmware': '1.0', 'sm_mhz_max': 1980, "
              "'links': 18, 'links_active': 18, 'imex': 'ready', 'pcie_generation': 5, "
              "'pcie_generation_now': 1, 'pcie_width': 16, 'pcie_width_max': 16, "
              "'rdma_ports': 2, 'mtu': 4096, 'gid': '::1', 'gpudirect': 'dma-buf', "
              "'probe': '', 'nic_gigabits': 400, 'gid_type': 'RoCE v2', "
              "'nic_firmware': '28.1', 'nic_rate': '400 Gb/sec (4X NDR)', 'nic_pcie_width': 16, "
              "'nic_pcie_width_max': 16, 'nic_pcie_gt_per_s': 32, 'nic_pcie_gt_per_s_max': 32}");
    json_t *of_host =
        parse("{'far': false, 'mpi_uses': [{'interface': 'eth0'}, {'rdma_device': 'mlx5_2'}], "
              "'ports': [{'nic': 'mlx5_0:1', 'up': true}, {'nic': 'mlx5_1:1', 'up': true}, "
              "{'nic': 'mlx5_2:1', 'up': false, 'unused': true}], "
              "'interfaces': [{'nic': 'eth1', 'up': true, 'mtu': 9000}]}");
    for (uint32_t id = 0; id < hosts * GPUS; id++) {
        struct run_endpoint *endpoint = &exam.run->endpoints[id];
        uint32_t host = id / GPUS, gpu = id % GPUS;
        endpoint->host = format_text("n%u", host);
        endpoint->device = format_text("gpu%u", gpu);
        json_object_update(endpoint->about, about);
        json_object_update_new(endpoint->about,
                               json_pack("{so so so so}", "cluster", json_sprintf("r%u", host / 10),
                                         "domain", json_sprintf("r%u.7", host / 10), "rail",
                                         json_sprintf("%u", gpu), "nic",
                                         json_sprintf("mlx5_%u:1", gpu)));
        json_array_append_new(exam.setups, gpu ? json_object() : json_copy(of_host));
    }
    json_decref(of_host);
    json_decref(about);
    return exam;
}

static void finish(struct exam *exam)
{
    run_free(exam->run);
    exam_free(exam);
}

/* `wanted` has "check severity where" for each problem, joined by " | ". It ends the exam. */
static void assert_finds(struct exam *exam, const char *wanted)
{
    static const char *const severities[] = {"stops", "spoils", "note"};
    rules_apply(exam);
    char *found = nullptr;
    for (const struct problem *problem = exam->problems;
         problem < exam->problems + exam->problem_count; problem++) {
        char *places = exam_places(problem);
        append_text(&found, " | ", "%s %s %s", problem->check, severities[problem->severity],
                    places ? places : problem->cause);
        assert_true(*problem->cause && *problem->fix);
        assert_null(json_object_get(exam->passed, problem->check));
        free(places);
    }
    assert_string_equal(found ? found : "", wanted);
    free(found);
    finish(exam);
}

TEST(a_healthy_cluster_passes_every_check)
{
    struct exam exam = healthy(HOSTS);
    rules_apply(&exam);
    assert_int_equal(exam.problem_count, 0);
    assert_int_equal(json_object_size(exam.not_checked), 0);
    assert_int_equal(json_object_size(exam.passed), 20);
    finish(&exam);
}

TEST(what_has_no_facts_does_not_pass)
{
    struct exam exam = healthy(2);
    for (uint32_t id = 0; id < 2 * GPUS; id++) {
        json_object_clear(exam.run->endpoints[id].about);
        json_object_clear(json_array_get(exam.setups, id));
    }
    rules_apply(&exam);
    assert_int_equal(exam.problem_count, 0);
    char *passed = ranges_fold(exam.passed);
    assert_string_equal(passed, "counts,paths,transports,versions");
    free(passed);
    finish(&exam);
}

TEST(each_cause_in_one_endpoint_is_named)
{
    static const char *const cases[][2] = {
        {"{'busy': 'process 7'}", "busy stops n3 gpu0 (process 7)"},
        {"{'throttling': 'thermal'}", "throttling spoils n3 gpu0 (thermal)"},
        {"{'open_error': 'broken'}", "devices spoils n3 gpu0"},
        {"{'open_error': 'taken; wait', 'stops': true}", "devices stops n3 gpu0"},
        {"{'links_active': 17}", "links spoils n3 gpu0 (17 of 18 active)"},
        {"{'links_active': 0, 'links': null}", "links spoils n3 gpu0 (0 of 18 active)"},
        {"{'domain': 'r0.1'}", "domains spoils n3 gpu0 (clique 1, where 19 GPUs have 7)"},
        {"{'domain': null, 'fabric': 'not registered'}", "domains spoils n3 gpu0 (not registered)"},
        {"{'imex': 'no channel', 'imex_fix': 'make one'}", "imex spoils n3 gpu0"},
        {"{'pcie_width': 8}", "pcie spoils n3 gpu0 (x8 of x16)"},
        {"{'pcie_width': 8, 'pcie_width_max': 8}", "pcie spoils n3 gpu0 (x8 of x16)"},
        {"{'pcie_generation': 3}", "pcie spoils n3 gpu0 (generation 3, where its like have 5)"},
        {"{'nic_pcie_width': 8}", "pcie spoils n3 mlx5_0:1 (x8 at 32 GT/s, of x16 at 32 GT/s)"},
        {"{'nic_pcie_gt_per_s': 16}",
         "pcie spoils n3 mlx5_0:1 (x16 at 16 GT/s, of x16 at 32 GT/s)"},
        {"{'nic_pcie_gt_per_s': 16, 'nic_rate': '200 Gb/sec'}",
         "pcie note n3 mlx5_0:1 (x16 at 16 GT/s, of x16 at 32 GT/s)"},
        {"{'nic_pcie_width': 0}", ""}, /* a virtual function */
        {"{'firmware': '0.9'}", "versions spoils n3 gpu0 (0.9, where 39 others have 1.0)"},
        {"{'firmware': '0.9', 'model': 'other', 'links_active': 12, 'links': null}", ""},
        {"{'nic_firmware': '28.2'}",
         "versions spoils n3 mlx5_0:1 (28.2, where 19 others have 28.1)"},
        {"{'far': true}", "binding spoils n3 gpu0"},
        {"{'rdma_ports': 1, 'ports': [{'nic': 'mlx5_0:1', 'up': true}, {'nic': 'mlx5_1:1'}]}",
         "ports spoils n3 mlx5_1:1"},
        {"{'rdma_ports': 1}", "ports spoils n3 (1 of 2)"},
        {"{'interfaces': [{'nic': 'eth1', 'up': false, 'mtu': 9000}]}", "ports spoils n3 eth1"},
        {"{'nic_gigabits': 200}", "speed spoils n3 mlx5_0:1 (200 of 400 Gb/s)"},
        {"{'nic_gigabits': 800}", ""},
        {"{'gid_type': 'RoCE v1'}", "gid note n3 mlx5_0:1 (RoCE v1)"},
        {"{'mtu': 1024}", "mtu spoils n3 mlx5_0:1 (1024, where 19 others have 4096)"},
        {"{'interfaces': [{'nic': 'ens7', 'up': true, 'mtu': 1500}]}",
         "mtu spoils n3 ens7 (1500, where 19 others have 9000)"},
        {"{'interfaces': [{'nic': 'eth1', 'up': true, 'mtu': 9000}, "
         "{'nic': 'eth2', 'up': true, 'mtu': 1500}]}",
         ""},
        {"{'refusals': [{'text': 'mlx5_0:1 has no GID; add one', 'port': 'mlx5_0:1'}]}",
         "gid spoils n3 mlx5_0:1"},
        {"{'memlock_kib': 8192}", "memlock stops n3 (8192 KiB)"},
        {"{'memlock_kib': 65536}", ""},
        {"{'memlock_kib': 64, 'refusals': [{'text': 'the locked-memory limit is 64 KiB'}]}",
         "memlock spoils n3"},
        {"{'refusals': [{'text': 'no such file'}]}", "transports spoils n3"},
        {"{'gpudirect': 'none', 'gpudirect_fix': 'load it'}", "gpudirect spoils n3 gpu0"},
        {"{'mpi_uses': [{'interface': 'eth1'}]}", "mpi spoils n3 eth1"},
        {"{'mpi_uses': [{'interface': 'ib0', 'rdma_device': 'mlx5_1'}]}", "mpi spoils n3 ib0"},
        {"{'mpi_uses': [{'rdma_device': 'mlx5_1'}, {'rdma_device': 'mlx5_'}]}",
         "mpi note n3 mlx5_1"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct exam exam = healthy(HOSTS);
        plant(&exam, 3, 0, cases[i][0]);
        assert_finds(&exam, cases[i][1]);
    }
}

TEST(each_cause_in_many_hosts_is_one_problem)
{
    static const struct {
        uint32_t first, last;
        const char *facts, *wanted;
    } cases[] = {
        {1, 17, "{'far': true}", "binding spoils n[1-17] gpu[0-1]"},
        {0, 19, "{'links_active': 16}", "links spoils n[0-19] gpu[0-1] (16 of 18 active)"},
        {0, 19, "{'links_active': 12, 'links': null}", ""}, /* no switch */
        {0, 19, "{'pcie_width': 8}", "pcie spoils n[0-19] gpu[0-1] (x8 of x16)"},
        {0, 2, "{'driver': '590.1'}", "versions spoils n[0-2] (590.1, where 17 others have 580.9)"},
        {0, 9, "{'driver': '580.10'}",
         "versions spoils n[10-19] (580.9, where 10 others have 580.10)"},
        {8, 9, "{'domain': 'r0.1'}",
         "domains spoils n[8-9] gpu[0-1] (clique 1, where 16 GPUs have 7)"},
        {0, 4, "{'domain': 'r0.1'}",
         "domains note n[5-9] gpu[0-1] (clique 7, where 10 GPUs have 1)"},
        {4, 4, "{'domain': 'lone.7', 'cluster': 'lone', 'imex': 'no', 'imex_fix': 'unneeded'}", ""},
        {0, 19, "{'memlock_kib': 64, 'rdma_ports': 0}", ""},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct exam exam = healthy(HOSTS);
        plant_in_hosts(&exam, cases[i].first, cases[i].last, cases[i].facts);
        assert_finds(&exam, cases[i].wanted);
    }
}

TEST(rails_may_differ_from_each_other)
{
    struct exam exam = healthy(HOSTS);
    for (uint32_t host = 0; host < HOSTS; host++)
        plant(&exam, host, 1, "{'mtu': 1024, 'nic_gigabits': 100, 'nic_firmware': '20.1'}");
    assert_finds(&exam, "");
}

TEST(without_named_nics_a_shared_network_and_dark_ports_are_notes)
{
    struct exam exam = healthy(2);
    json_object_del(exam.run->about, "options");
    plant_in_hosts(&exam, 0, 1,
                   "{'interfaces': null, 'rdma_ports': 0, "
                   "'ports': [{'nic': 'mlx5_0:1', 'unused': true}]}");
    for (uint32_t id = 0; id < exam.run->endpoint_count; id += GPUS)
        json_object_set_new(exam.run->endpoints[id].about, "down_ports",
                            parse("[{'nic': 'mlx5_0:1'}]"));
    assert_finds(&exam, "ports note n[0-1] mlx5_0:1 | mpi note n[0-1] eth0");
}

TEST(where_ports_are_not_listed_any_rdma_device_is_under_test)
{
    struct exam exam = healthy(2);
    json_object_del(exam.run->about, "options");
    plant_in_hosts(&exam, 0, 1, "{'interfaces': null, 'ports': null}");
    assert_finds(&exam, "mpi note n[0-1] mlx5_2");
}

TEST(a_network_that_no_pair_uses_is_not_judged)
{
    struct exam exam = healthy(2);
    exam.uses_network = false;
    plant(&exam, 0, 0,
          "{'memlock_kib': 64, 'mpi_uses': [{'interface': 'eth1'}], "
          "'interfaces': [{'nic': 'eth1', 'up': false, 'mtu': 1500}]}");
    assert_finds(&exam, "");
}

TEST(a_lesser_path_is_named_unless_an_end_explains_it)
{
    struct exam exam = healthy(HOSTS);
    plant(&exam, 0, 0, "{'imex': 'no channel', 'imex_fix': 'make one'}");
    add_class(&exam, "{'transport': 'ucx', 'why': 'a; b', 'ends': [0, 2, 8, 0]}");
    add_class(&exam, "{'transport': 'ucx', 'why': 'c; d', 'ends': [0, 4, 10, 12]}");
    assert_finds(&exam, "imex spoils n0 gpu0 | paths spoils n[5-6]");
}

TEST(a_run_prints_each_problem_and_notes_only_what_it_does_not_say_itself)
{
    struct exam exam = healthy(HOSTS);
    exam.before_run = true;
    plant(&exam, 1, 0, "{'links_active': 17, 'mpi_uses': [{'rdma_device': 'mlx5_1'}]}");
    plant(&exam, 2, 1, "{'throttling': 'thermal', 'memlock_kib': 8192}");
    rules_apply(&exam);
    char *text = nullptr;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    exam_warn(out, &exam, exam.run);
    fclose(out);
    assert_contains(text, "Warning: a device is throttled: n2 gpu1 (thermal). Fix: ");
    assert_contains(text, "Warning: NVLinks are inactive: n1 gpu0");
    assert_true(!strstr(text, "MPI") && !strstr(text, "locked"));
    assert_int_equal(json_array_size(exam.run->notes), 1);
    assert_contains(json_string_value(json_array_get(exam.run->notes, 0)), "throttled");
    free(text);
    finish(&exam);
}

TEST(the_largest_job_gets_one_entry)
{
    struct exam exam = healthy(MAX_ENDPOINTS / GPUS);
    plant_in_hosts(&exam, 1, MAX_ENDPOINTS / GPUS - 1, "{'far': true}");
    assert_finds(&exam, "binding spoils n[1-16383] gpu[0-1]");
}

static void add_name(const char *name, void *names)
{
    json_object_set(names, name, json_true());
}

TEST(names_fold_into_ranges_that_expand_to_them)
{
    static const char *const cases[][2] = {
        {"n3,n1,n2,n10,n9,login,n", "login,n,n[1-3,9-10]"},
        {"n08,n09,n10,n099,n100,n7", "n[7,08-10,099-100]"},
        {"n9,n010", "n[9,010]"},
        {"r1n1,r2n1,r1n2", "r1n[1-2],r2n1"},
        {"gpu-2.dc3,gpu-1.dc3,gpu-3.dc4", "gpu-[1-2].dc3,gpu-3.dc4"},
        {"mlx5_0:1,mlx5_1:1,mlx5_1:2", "mlx5_[0-1]:1,mlx5_1:2"},
        {"node,node#2,node#3", "node,node#[2-3]"},
        {"n99999999999999999999998,n99999999999999999999999",
         "n99999[999999999999999998-999999999999999999]"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        json_t *names = json_object(), *expanded = json_object();
        hostlist_visit(cases[i][0], add_name, names);
        char *folded = ranges_fold(names);
        assert_string_equal(folded, cases[i][1]);
        hostlist_visit(folded, add_name, expanded);
        assert_true(json_equal(names, expanded));
        free(folded);
        json_decref(expanded);
        json_decref(names);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_healthy_cluster_passes_every_check),
        cmocka_unit_test(what_has_no_facts_does_not_pass),
        cmocka_unit_test(each_cause_in_one_endpoint_is_named),
        cmocka_unit_test(each_cause_in_many_hosts_is_one_problem),
        cmocka_unit_test(rails_may_differ_from_each_other),
        cmocka_unit_test(without_named_nics_a_shared_network_and_dark_ports_are_notes),
        cmocka_unit_test(where_ports_are_not_listed_any_rdma_device_is_under_test),
        cmocka_unit_test(a_network_that_no_pair_uses_is_not_judged),
        cmocka_unit_test(a_lesser_path_is_named_unless_an_end_explains_it),
        cmocka_unit_test(a_run_prints_each_problem_and_notes_only_what_it_does_not_say_itself),
        cmocka_unit_test(the_largest_job_gets_one_entry),
        cmocka_unit_test(names_fold_into_ranges_that_expand_to_them),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
