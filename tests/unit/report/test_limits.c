#include <math.h>

#include "report/alloc.h"
#include "report/limits.h"
#include "tests/unit/report/fixture.h"
#include "tests/unit/report/written.h"

enum { WRITE_CE, WRITE_SM, LATENCY };

/* Two hosts of two GPUs before measuring: nvlink within a host, and ucx between them. */
static struct run *planned_run(void)
{
    struct run *run = fixture_run(4, 2);
    run->complete = false;
    set_fact(run, 2, "model", "NVIDIA H100 80GB");
    set_fact(run, 3, "model", "NVIDIA H100 80GB");
    run_add_test(run, "mesh_write_ce", UNIT_GBPS, false);
    run_add_test(run, "mesh_write_sm", UNIT_GBPS, false);
    run_add_test(run, "mesh_latency", UNIT_MICROSECONDS, false);
    json_array_append_new(run->paths.classes,
                          json_pack("{ssss}", "transport", "nvlink", "class", "nvlink"));
    json_array_append_new(run->paths.classes,
                          json_pack("{ssss}", "transport", "ucx", "class", "network"));
    run->paths.class_of = allocate(16, 1);
    for (int i = 0; i < 16; i++)
        run->paths.class_of[i] = (int8_t)(i / 4 == i % 4 ? -1 : i / 8 != i % 4 / 2);
    return run;
}

static void measure(struct run *run)
{
    const uint32_t labels[] = {run_label(run, &(struct cell_label){"nvlink", "nvlink", "", 1}),
                               run_label(run, &(struct cell_label){"ucx", "tcp", "", 1})};
    for (uint32_t t = 0; t < run->test_count; t++)
        for (int i = 0; i < 16; i++)
            if (run->paths.class_of[i] >= 0)
                run->tests[t]->cells[i] =
                    (struct cell){1, 0, labels[run->paths.class_of[i]], CELL_OK};
    run->complete = true;
}

static bool apply_limits(struct run *run, const char *file)
{
    return apply((struct criteria_options){.limits = written(file)}, run);
}

static void assert_limit(struct limits *limits, uint32_t test, struct pair pair,
                         struct limit expected)
{
    struct limit limit = limits_for(limits, test, 4 * pair.src + pair.dst);
    assert_true(limit.least == expected.least && limit.most == expected.most);
    assert_int_equal(limit.least_line, expected.least_line);
    assert_int_equal(limit.most_line, expected.most_line);
}

TEST(a_cell_gets_the_tightest_of_its_rows)
{
    struct run *run = planned_run();
    assert_null(limits_of(run));
    assert_true(apply_limits(run, "test,transport,path,model,min,max,unit,comment\n"
                                  "*,,,,1,1000,GB/s,\n"
                                  "mesh_write,nvlink,,,300,,,both engines\n"
                                  "MESH_WRITE_SM,,,*h100*,350,450,,\n"
                                  "mesh_write,,network,,100,,Gb/s,as planned\n"
                                  "mesh_*,UCX,tcp,,,2500,ns,as used\n"));
    measure(run);
    struct limits *limits = limits_of(run);
    assert_limit(limits, WRITE_CE, (struct pair){2, 3}, (struct limit){300, 1000, 3, 2});
    assert_limit(limits, WRITE_SM, (struct pair){0, 1}, (struct limit){300, 1000, 3, 2});
    assert_limit(limits, WRITE_SM, (struct pair){3, 2}, (struct limit){350, 450, 4, 4});
    assert_limit(limits, WRITE_SM, (struct pair){2, 1}, (struct limit){12.5, 1000, 5, 2});
    assert_limit(limits, LATENCY, (struct pair){0, 3}, (struct limit){-INFINITY, 2.5, 0, 6});
    assert_limit(limits, LATENCY, (struct pair){0, 1}, (struct limit){-INFINITY, INFINITY, 0, 0});
    json_t *unmatched = limits_unmatched(limits);
    assert_int_equal(json_array_size(unmatched), 0);
    json_decref(unmatched);
    limits_free(limits);
    run_free(run);
}

TEST(a_wrong_row_is_refused_before_measuring)
{
    const struct refusal refusals[] = {
        {"test,min,mx\nmesh_write,1,2\n", "line 1: unknown column 'mx'"},
        {"title\ntest,mx\nmesh_write,2\n", "line 2: unknown column 'mx'"},
        {"test,path\nmesh_write,tcp\n", "line 1: the header has no column 'min' or 'max'"},
        {"test,min\n", "line 1: there is no limit"},
        {"test,min\n,1\n", "line 2: the row has no test"},
        {"test,min\nmesh_write,\n", "line 2: the row has neither"},
        {"test,min\nmesh_write,-1\n", "line 2: min is negative"},
        {"test,min,max\nmesh_write,2,1\n", "line 2: min 2 is above max 1"},
        {"test,min,unit\nmesh_write,1,gb/s\n", "line 2: unknown unit 'gb/s'"},
        {"test,min,unit\nmesh_write,1,us\n", "line 2: the unit does not suit mesh_write_sm"},
        {"test,min\nmesh_*,1\n", "give the row a unit"},
        {"test,min\nmesh_write,1\nmesh,1\n",
         "line 3: the test 'mesh' matches nothing in this run, which has 'mesh_write_ce', "},
        {"test,transport,min\nmesh_write,roce,1\n", "line 2: the transport 'roce' matches nothing"},
        {"test,path,min\nmesh_write,tpc,1\n", "line 2: the path 'tpc' matches nothing"},
        {"test,transport,path,min\nmesh_write,nvlink,tcp,1\n", "line 2: the path 'tcp'"},
        {"test,model,min\nmesh_write,H100,1\n", "which has 'Model X', 'NVIDIA H100 80GB'"},
    };
    struct run *run = planned_run();
    for (size_t i = 0; i < COUNT_OF(refusals); i++) {
        assert_false(apply_limits(run, refusals[i].file));
        assert_contains(why, refusals[i].message);
    }
    run_free(run);
}

TEST(a_row_that_met_no_cell_shows_in_the_end)
{
    const char *file = "test,path,model,min\nmesh_write,tcp,,1\nmesh_write,rdma,,1\n"
                       "mesh_write,network,*H100*,1\n";
    struct run *run = planned_run();
    assert_true(apply_limits(run, file));
    measure(run);
    struct limits *limits = limits_of(run);
    json_t *unmatched = limits_unmatched(limits);
    int lines[2];
    const char *message;
    assert_int_equal(json_unpack(unmatched, "[{si ss} {si}!]", "line", &lines[0], "message",
                                 &message, "line", &lines[1]),
                     0);
    assert_true(lines[0] == 3 && lines[1] == 4);
    assert_contains(message, "line 3: the path 'rdma' matches nothing");
    assert_false(apply_limits(run, file));
    assert_contains(why, "line 3: the path 'rdma' matches nothing");
    json_decref(unmatched);
    limits_free(limits);
    run_free(run);
}

TEST(a_criterion_replaces_only_the_stored_one_of_its_kind)
{
    struct run *run = planned_run();
    assert_true(apply((struct criteria_options){0}, run));
    assert_null(json_object_get(run->about, "criteria"));
    assert_true(
        apply((struct criteria_options){.expect = "domains=8", .oversubscription = 1.5}, run));
    assert_true(apply((struct criteria_options){.expect = "Hosts=144, devices = 576"}, run));
    char *stored = json_dumps(json_object_get(run->about, "criteria"), JSON_COMPACT);
    assert_string_equal(stored,
                        "{\"expect\":{\"hosts\":144,\"devices\":576},\"oversubscription\":1.5}");
    free(stored);
    const char *const wrong[] = {
        "",          "144",    "hosts=",          "hosts=0",  "hosts=-1",
        "hosts=1.5", "gpus=8", "hosts=1,hosts=2", "hosts=1,", "hosts=99999999999999999999"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        assert_false(apply((struct criteria_options){.expect = wrong[i]}, run));
        assert_contains(why, "--expect: ");
    }
    run_free(run);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cell_gets_the_tightest_of_its_rows),
        cmocka_unit_test(a_wrong_row_is_refused_before_measuring),
        cmocka_unit_test(a_row_that_met_no_cell_shows_in_the_end),
        cmocka_unit_test(a_criterion_replaces_only_the_stored_one_of_its_kind),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
