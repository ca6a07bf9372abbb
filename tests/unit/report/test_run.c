#include "tests/unit/report/unit.h"

#include <sys/wait.h>
#include <unistd.h>

#include "report/escape.h"

TEST(new_cells_are_not_run_and_the_diagonal_is_absent)
{
    struct run *run = run_new(3);
    struct run_test *mesh = run_add_test(run, "mesh", UNIT_GBPS, false);
    struct run_test *local = run_add_test(run, "local", UNIT_GBPS, true);
    assert_int_equal(run_cell(run, mesh, 2, 1)->status, CELL_NOT_RUN);
    assert_int_equal(run_cell(run, mesh, 1, 1)->status, CELL_ABSENT);
    assert_int_equal(run_cell(run, local, 2, 2)->status, CELL_NOT_RUN);
    assert_null(run_cell(run, local, 2, 1));
    run_free(run);
}

TEST(labels_keep_their_numbers_as_the_table_grows)
{
    struct run *run = run_new(1);
    for (int pass = 0; pass < 2; pass++) {
        for (uint32_t i = 0; i < 5000; i++) {
            char *detail = format_text("offset %u", i / 2);
            assert_int_equal(run_label(run, &(struct cell_label){"a", "b", detail, i % 2}), i + 1);
            free(detail);
        }
    }
    assert_string_equal(run_label_at(run, 15)->detail, "offset 7");
    assert_int_equal(run_label(run, &(struct cell_label){"", "", "", 0}), 0);
    assert_int_equal(run_label(run, &(struct cell_label){"ab", "", "offset 0", 0}), 5001);
    run_free(run);
}

TEST(a_note_is_kept_once)
{
    struct run *run = run_new(1);
    run_note(run, "port %d", 1);
    run_note(run, "port %d", 2);
    run_note(run, "port 1");
    assert_json(run->notes, "[\"port 1\", \"port 2\"]");
    run_free(run);
}

TEST(outside_text_is_escaped)
{
    static const struct {
        enum escape_keep keep;
        const char *text, *escaped;
    } cases[] = {
        {KEEP_UTF8, "\n\xc3\xa9\xf0\x9f\x98\x80", "\n\xc3\xa9\xf0\x9f\x98\x80"},
        {KEEP_UTF8, "\xff\x80", "\\xff\\x80"},
        {KEEP_UTF8, "\xc0\xaf", "\\xc0\\xaf"},                   /* overlong */
        {KEEP_UTF8, "\xed\xa0\x80", "\\xed\\xa0\\x80"},          /* a surrogate */
        {KEEP_UTF8, "\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80"}, /* beyond Unicode */
        {KEEP_UTF8, "\xe2\x82", "\\xe2\\x82"},                   /* cut short */
        {KEEP_PRINTABLE, "\033[2J\x7f\xc2\x9b\xc3\xa9", "\\x1b[2J\\x7f\\xc2\\x9b\xc3\xa9"},
        {KEEP_PRINTABLE, "\xe2\x80\xa8", "\\xe2\\x80\\xa8"}, /* a line separator */
        {KEEP_ASCII, "\xc3\xa9~", "\\xc3\\xa9~"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        char *escaped = escape_text(cases[i].text, cases[i].keep);
        assert_string_equal(escaped, cases[i].escaped);
        free(escaped);
    }
}

TEST(running_out_of_memory_exits_with_status_2)
{
    pid_t child = fork();
    if (!child) {
        allocated(nullptr);
        _exit(0);
    }
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(WEXITSTATUS(status), 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(new_cells_are_not_run_and_the_diagonal_is_absent),
        cmocka_unit_test(labels_keep_their_numbers_as_the_table_grows),
        cmocka_unit_test(a_note_is_kept_once),
        cmocka_unit_test(outside_text_is_escaped),
        cmocka_unit_test(running_out_of_memory_exits_with_status_2),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
