/* The file of --flows, for two hosts of two GPUs. */
#include "tests/unit/unit.h"

#include <stdio.h>
#include <unistd.h>

#include "bench/patterns/flows_file.h"
#include "tests/unit/report/fixture.h"

static uint16_t turns[4][4];
static char why[WHY_BYTES];

static bool read_flows(const char *text)
{
    char path[] = P_tmpdir "/meshbw-flows-XXXXXX";
    int fd = mkstemp(path);
    assert_int_equal(write(fd, text, strlen(text)), strlen(text));
    close(fd);
    struct run *run = fixture_run(4, 2);
    bool was_read = flows_file_read(path, run, memset(turns, 0, sizeof turns), why);
    run_free(run);
    unlink(path);
    return was_read;
}

TEST(endpoints_are_ids_or_names_and_the_turn_is_optional)
{
    assert_true(read_flows("# a comment\nsource\tdestination\n0\tN1 gpu1\nn1/gpu0\tn0:GPU1"));
    const uint16_t expected[4][4] = {[0][3] = 1, [2][1] = 1};
    assert_memory_equal(turns, expected, sizeof turns);
}

TEST(a_wrong_row_is_refused_with_its_line)
{
    static const char *const cases[][2] = {
        {"src,dst\n0,4\n", "line 2: '4' is no endpoint"},
        {"src,dst\n0,\n", "line 2: '' is no endpoint"},
        {"src,dst\nn0,2\n", "line 2: 'n0' fits 2 endpoints"},
        {"src,dst\nn gpu0,2\n", "line 2: 'n gpu0' is no endpoint"},
        {"src,dst\n1,n0 gpu1\n", "line 2: endpoint 1 sends to itself"},
        {"src,dst,turn\n0,1,1\n0,1,2\n", "line 3: 0 to 1 has a row already"},
        {"src,dst,turn\n0,1,0\n", "line 2: the turn is '0'"},
        {"src,dst,turn\n0,1,\n", "line 2: the turn is ''"},
        {"src,dst\n", "has no flow"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        assert_false(read_flows(cases[i][0]));
        assert_contains(why, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(endpoints_are_ids_or_names_and_the_turn_is_optional),
        cmocka_unit_test(a_wrong_row_is_refused_with_its_line),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
