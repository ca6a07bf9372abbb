#include "tests/unit/report/unit.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "report/text.h"
#include "report/text_matrix.h"
#include "report/verdict.h"

static char printed[1 << 16];

/* Frees the run, checks what holds for all piped output, and returns the count of lines. */
static size_t print(struct run *run)
{
    FILE *out = fmemopen(printed, sizeof printed, "w");
    verdict_judge(run);
    text_print_run(out, run);
    assert_int_equal(fclose(out), 0);
    run_free(run);
    size_t lines = 0;
    for (const char *line = printed; *line; line++, lines++) {
        assert_true(strncmp(line, "SUM", 3) != 0);
        const char *end = strchrnul(line, '\n');
        assert_in_range(end - line, 0, 104);
        for (; line < end; line++)
            assert_in_range(*line, ' ', '~');
    }
    return lines;
}

TEST(figures_span_the_range)
{
    assert_string_equal(text_figure(0.002).text, "0.002000");
    assert_string_equal(text_figure(9.99996).text, "10.00");
    assert_string_equal(text_figure(395.26).text, "395.3");
    assert_string_equal(text_figure(3000).text, "3000");
    assert_string_equal(text_figure(0).text, "0");
}

TEST(a_small_run_is_a_matrix_whose_rows_send)
{
    struct run *run = fixture_run(3, 2);
    struct run_test *test = fixture_test(run, "mesh_write", UNIT_GBPS, false, 400);
    run_cell(run, test, 0, 2)->value = 200;
    run_cell(run, test, 1, 0)->value = 410;
    fixture_fail(run, test, (struct pair){2, 1}, CELL_TIMEOUT, "after 5 s");
    run_note(run, "Mind the gap.");
    print(run);
    assert_contains(printed, "\nVerdict: fail: 5 of 6 cells ok, 1 failed.");
    *strstr(printed, "Covered: ") = '\0';
    assert_string_equal(printed,
                        "meshbw: 3 endpoints on 2 hosts, 3 x Model X\n\n"
                        "== mesh_write (GB/s): rows send, columns receive\n"
                        "  path             cells       size       min    median       max\n"
                        "  nvlink direct        5     64 MiB     200.0     400.0     410.0\n\n"
                        "                    0        1        2\n"
                        "   0 n0 gpu0        -    400.0    200.0\n"
                        "   1 n0 gpu1    410.0        -    400.0\n"
                        "   2 n1 gpu0    400.0        T        -\n"
                        "  T timeout\n"
                        "  worst  n0 gpu0 -> n1 gpu0: 200.0 GB/s, 50.0% below its path's median\n"
                        "  timeout: n1 gpu0 -> n0 gpu1: after 5 s\n\n"
                        "Note: Mind the gap.\n");
}

TEST(a_cell_is_compared_with_its_own_path)
{
    struct run *run = fixture_run(3, 1);
    struct run_test *test = fixture_test(run, "mesh_latency", UNIT_MICROSECONDS, false, 2);
    uint32_t tcp = run_label(run, &(struct cell_label){"ucx", "tcp", "through host memory", 8});
    *run_cell(run, test, 0, 2) = (struct cell){49, 0, tcp, CELL_OK};
    *run_cell(run, test, 2, 0) = (struct cell){51, 0, tcp, CELL_OK};
    run_cell(run, test, 1, 2)->value = 3;
    print(run);
    assert_contains(printed, "2.000     3.000  half a ping-pong\n");
    assert_contains(printed, "8 B     49.00     50.00     51.00  through host memory\n");
    assert_contains(printed, "worst  n1 gpu0 -> n2 gpu0: 3.000 us, 50.0% above");
}

TEST(the_heat_map_shows_a_dip_and_not_noise)
{
    struct run *run = fixture_run(12, 4);
    struct run_test *test = fixture_test(run, "mesh_write", UNIT_GBPS, false, 100);
    const float values[] = {98, 102, 95, 80, 0, 50, 110, 95};
    for (uint32_t dst = 0; dst < 8; dst++)
        run_cell(run, test, 4, dst)->value = values[dst];
    run_cell(run, test, 4, 7)->uncertainty = 6;
    fixture_fail(run, test, (struct pair){4, 11}, CELL_CORRUPT, "");
    print(run);
    assert_contains(printed, "\n  4 n1 ..o* \\#+, ...C\n  5    .... .\\.. ....\n");
    assert_contains(printed, "C corrupt");
}

TEST(a_pool_shows_its_worst_cell)
{
    struct run *run = fixture_run(1024, 8);
    struct run_test *test = fixture_test(run, "mesh_write", UNIT_GBPS, false, 100);
    run_cell(run, test, 31, 47)->value = 95;
    run_cell(run, test, 30, 47)->value = 120;
    print(run);
    assert_contains(printed, "\n   16 n2   ..o...");
}

TEST(a_within_endpoint_test_is_a_list)
{
    struct run *run = fixture_run(2, 2);
    fixture_test(run, "local_copy", UNIT_GBPS, true, 3000)->cells[1].value = 2900;
    print(run);
    assert_contains(printed, "\n   0 n0 gpu0     3000\n   1 n0 gpu1     2900\n");
    run = fixture_run(72, 4);
    fixture_test(run, "local_copy", UNIT_GBPS, true, 3000)->cells[5].value = 2900;
    print(run);
    assert_contains(printed, "\n   4 n1      3000     2900     3000     3000\n");
}

TEST(output_is_bounded_for_any_cluster)
{
    static const uint32_t shapes[][2] = {{2, 1},  {8, 8},  {9, 9},  {72, 1},  {72, 2},   {72, 4},
                                         {88, 8}, {89, 1}, {90, 3}, {129, 7}, {300, 300}};
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++) {
        struct run *run = fixture_run(shapes[i][0], shapes[i][1]);
        fixture_rename_host(run, 0, "SUM\nSUM \033[2J\xff-a-very-long-name.cluster.example");
        run_note(run, "%-97sSUM\nSUM %0300d", "a", 0);
        struct run_test *test = fixture_test(run, "SUM", UNIT_GBPS, false, 0.002F);
        fixture_test(run, "local_copy", UNIT_GBPS, true, 3000);
        for (uint32_t dst = 1; dst < run->endpoint_count; dst++)
            fixture_fail(run, test, (struct pair){0, dst}, CELL_FAILED, "\rSUM");
        assert_in_range(print(run), 20, 250);
    }
}

static bool is_coloured_on_a_terminal(void)
{
    int terminal = posix_openpt(O_RDWR | O_NOCTTY);
    assert_int_equal(grantpt(terminal) || unlockpt(terminal), 0);
    FILE *out = fopen(ptsname(terminal), "w");
    assert_non_null(out);
    struct run *run = fixture_run(2, 1);
    fixture_test(run, "mesh_write", UNIT_GBPS, false, 1);
    verdict_judge(run);
    text_print_run(out, run);
    run_free(run);
    fclose(out);
    bool coloured = false;
    for (char byte = 0; read(terminal, &byte, 1) == 1;)
        coloured |= byte == '\033';
    close(terminal);
    return coloured;
}

TEST(a_terminal_gets_colour_unless_no_color_is_set)
{
    setenv("NO_COLOR", "", true);
    assert_true(is_coloured_on_a_terminal());
    setenv("NO_COLOR", "1", true);
    assert_false(is_coloured_on_a_terminal());
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(figures_span_the_range),
        cmocka_unit_test(a_small_run_is_a_matrix_whose_rows_send),
        cmocka_unit_test(a_cell_is_compared_with_its_own_path),
        cmocka_unit_test(the_heat_map_shows_a_dip_and_not_noise),
        cmocka_unit_test(a_pool_shows_its_worst_cell),
        cmocka_unit_test(a_within_endpoint_test_is_a_list),
        cmocka_unit_test(output_is_bounded_for_any_cluster),
        cmocka_unit_test(a_terminal_gets_colour_unless_no_color_is_set),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
