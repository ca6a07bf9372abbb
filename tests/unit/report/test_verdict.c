#include "tests/unit/report/unit.h"

#include "report/verdict.h"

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

static void assert_finding(const json_t *verdict, size_t index, const char *expected)
{
    const json_t *finding = json_array_get(json_object_get(verdict, "findings"), index);
    json_t *values = json_array();
    const char *keys[] = {"kind", "severity", "scope", "direction", "endpoints"};
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++)
        json_array_append(values, json_object_get(finding, keys[i]));
    assert_json(values, expected);
    json_decref(values);
}

TEST(a_pair_gives_one_finding_however_many_tests_show_it)
{
    struct run *run = fixture_run(4, 2);
    struct run_test *write = fixture_test(run, "mesh_write", UNIT_GBPS, false, 1);
    struct run_test *read = fixture_test(run, "mesh_read", UNIT_GBPS, false, 1);
    struct run_test *local = fixture_test(run, "local_copy", UNIT_GBPS, true, 1);
    fixture_fail(run, write, (struct pair){2, 0}, CELL_TIMEOUT, "after 5 s");
    fixture_fail(run, read, (struct pair){2, 0}, CELL_UNREACHABLE, "");
    fixture_fail(run, write, (struct pair){1, 3}, CELL_FAILED, "");
    fixture_fail(run, read, (struct pair){3, 1}, CELL_CORRUPT, "");
    fixture_fail(run, local, (struct pair){2, 2}, CELL_FAILED, "");
    verdict_judge(run);
    json_t *verdict = json_incref(run->verdict);
    json_t *findings = json_object_get(verdict, "findings");
    assert_json(json_object_get(verdict, "result"), "\"fail\"");
    assert_json(json_object_get(verdict, "speeds_judged"), "false");
    assert_json(json_object_get(verdict, "cells"), "{\"ok\": 23, \"failed\": 5, \"missing\": 0}");
    assert_int_equal(json_array_size(findings), 3);
    assert_finding(verdict, 0, "[\"unreachable\", \"fault\", \"link\", \"tx\", [2, 0]]");
    assert_finding(verdict, 1, "[\"corrupt\", \"fault\", \"link\", \"both\", [3, 1]]");
    assert_finding(verdict, 2, "[\"failed\", \"fault\", \"endpoint\", \"both\", [2]]");
    assert_json(json_object_get(json_array_get(findings, 0), "message"),
                "\"n1 gpu0 to n0 gpu0: timeout in mesh_write: after 5 s\"");
    json_decref(verdict);
    run_free(run);
}

TEST(a_dead_fabric_gives_a_bounded_list)
{
    struct run *run = fixture_run(100, 4);
    struct run_test *test = run_add_test(run, "mesh_write", UNIT_GBPS, false);
    for (uint32_t src = 0; src < 100; src++)
        for (uint32_t dst = 0; dst < src; dst++)
            fixture_fail(run, test, (struct pair){src, dst}, CELL_UNREACHABLE, "");
    verdict_judge(run);
    json_t *verdict = json_incref(run->verdict);
    json_t *findings = json_object_get(verdict, "findings");
    assert_int_equal(json_array_size(findings), 4097);
    assert_finding(verdict, 4096, "[\"failed\", \"fault\", \"fabric\", \"both\", []]");
    assert_json(json_object_get(json_array_get(findings, 4096), "message"),
                "\"854 more pairs have faults; cells.csv lists them\"");
    json_decref(verdict);
    run_free(run);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_status_gives_its_result),
        cmocka_unit_test(a_pair_gives_one_finding_however_many_tests_show_it),
        cmocka_unit_test(a_dead_fabric_gives_a_bounded_list),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
