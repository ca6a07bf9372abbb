#include "tests/unit/report/verdict_unit.h"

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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_status_gives_its_result),
        cmocka_unit_test(a_pair_gives_one_finding_however_many_tests_show_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
