#include "report/alloc.h"
#include "report/table.h"
#include "tests/unit/report/written.h"

enum { NAME, VALUE, EXTRA };
static const struct table_column columns[] = {
    {"src_name", true}, {"value|figure", true}, {"extra", false}};
static const struct table_format STORED = {columns, 3, false, false};
static const struct table_format TYPED = {columns, 3, .typed_by_hand = true};
static const struct table_format GROWING = {columns, 3, .drop_torn = true};

/* "name=value " for each row, and "torn" if the file was; or the error. */
static const char *rows_of(const char *path, const struct table_format *format)
{
    static char rows[WHY_BYTES];
    struct table *table = table_open(path, format, why);
    if (!table)
        return why;
    char *end = rows;
    enum read_step step;
    double value;
    while ((step = table_next(table, why)) == READ_MORE && table_number(table, VALUE, &value, why))
        end += sprintf(end, "%s=%g ", table_text(table, NAME), value);
    sprintf(end, "%s", table_torn(table) ? "torn" : "");
    table_close(table);
    return step == READ_END ? rows : why;
}

TEST(every_way_of_saving_gives_the_same_rows)
{
    const char *const files[] = {
        "src_name,value\na,1.5\nb,20\n",
        "\xef\xbb\xbf\"Value\",\"SRC NAME\"\r\n\"1,5\",a\r\n\"20\",\"b\"\r\n",
        "src_name;Figure;\r a ; 1,5 ;\r;;\rb;2e1\r",
        "Rack 7, \"value\" by name\n\n,,\nsrc_name\textra\tvalue\na\t\t1,5\n\n \nb\tx,y\t20\n",
        "sep=|\nsrc_name|value\na|1.5\nb|20\n",
        "src_name,value,notes\na,1.5,\"two\nlines, \"\"quoted\"\"\"\nsrc_name,value,notes\nb,20\n",
    };
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        assert_string_equal(rows_of(written(files[i]), &STORED), "a=1.5 b=20 ");
        assert_string_equal(rows_of(written(files[i]), &TYPED), "a=1.5 b=20 ");
    }
}

TEST(only_a_typed_file_has_comments_and_no_other_columns)
{
    const char *file = "src_name,value\n#a,1\nb,2\n";
    assert_string_equal(rows_of(written(file), &STORED), "#a=1 b=2 ");
    assert_string_equal(rows_of(written(file), &TYPED), "b=2 ");
    file = "src_name,value,later\na,1,x\n";
    assert_string_equal(rows_of(written(file), &STORED), "a=1 ");
    assert_contains(rows_of(written(file), &TYPED), "line 1: unknown column 'later'");
}

TEST(a_wrong_file_gets_its_line_and_cause)
{
    const struct refusal refusals[] = {
        {"", "line 1: there is no header"},
        {"a,1\n", "line 1: there is no header"},
        {"title\nsrc_name,extra\na,1\n", "line 2: the header has no column 'value'"},
        {"src_name,value,figure\n", "line 1: the column 'figure' is there twice"},
        {"src_name,value\n\"a\nb\",1\n\nc,1,5\n", "line 5: the row has 3 fields"},
        {"src_name,,value\na,7,1\n", "line 2: '7' is in a column with no name"},
        {"src_name,value\n\"a,1\nb,2\n", "line 2: a quote (\") is never closed"},
        {"src_name,value\r\n\r\n\"a\"b,1\r\n", "line 3: a quote (\") is out of place"},
        {"src_name,value\na,\n", "line 2: value is '', which is not a number"},
        {"src_name,value\na,nan\n", "not a number"},
        {"src_name,value\na,1e999\n", "not a number"},
        {"src_name,value\na,0x10\n", "not a number"},
        {"src_name,value\na,35 GB/s\n", "not a number"},
        {"src_name;value\na;1.234,5\n", "not a number"},
        {"src_name,value\na,\"1,800\"\n", "line 2: '1,800' can be read two ways; write 1800, or"},
        {"src_name;value\na;1.800\n", "line 2: '1.800' can be read two ways"},
        {"\xff\xfes", "line 1: the file is UTF-16"},
    };
    for (size_t i = 0; i < COUNT_OF(refusals); i++)
        assert_contains(rows_of(written(refusals[i].file), &TYPED), refusals[i].message);
    assert_contains(rows_of("/dev/zero", &GROWING), "line 1: this is not text");
    assert_contains(rows_of("/", &STORED), "cannot read /: Is a directory");
}

TEST(a_file_keeps_to_one_decimal_mark)
{
    assert_string_equal(rows_of(written("src_name;value\na;395,125\n"), &TYPED), "a=395.125 ");
    assert_string_equal(rows_of(written("src_name\tvalue\na\t1,5\nb\t395,125\n"), &STORED),
                        "a=1.5 b=395.125 ");
    assert_contains(rows_of(written("src_name\tvalue\na\t1,800\n"), &STORED), "two ways");
    assert_contains(rows_of(written("src_name;value\na;1,5\nb;1.800\n"), &STORED), "line 3");
    assert_contains(rows_of(written("src_name;value\na;1,800\nb;350.5\n"), &TYPED), "line 3");
}

TEST(a_file_torn_anywhere_gives_its_whole_rows)
{
    const char file[] = "src_name,value,extra\na,1,\nb,25,\"x, \"\"y\"\"\"\n";
    size_t whole = (size_t)(strstr(file, "b,") - file);
    for (size_t cut = whole + 1; cut < strlen(file); cut++)
        assert_string_equal(rows_of(written_bytes(file, cut), &GROWING), "a=1 torn");
    assert_string_equal(rows_of(written(file), &GROWING), "a=1 b=25 ");
    assert_string_equal(rows_of(written_bytes(file, whole + 3), &STORED), "a=1 b=2 torn");

    const char zeros[] = "src_name,value\na,1\nb,2\0\0\0";
    assert_string_equal(rows_of(written_bytes(zeros, sizeof zeros), &GROWING), "a=1 torn");
    assert_contains(rows_of(written_bytes(zeros, sizeof zeros), &STORED), "line 3: this is not");
}

TEST(rows_cross_the_buffer_and_a_line_has_a_limit)
{
    enum { ROWS = 400000 };
    char *file = allocate(ROWS, 16), *end = stpcpy(file, "src_name,value\r\n");
    for (int i = 0; i < ROWS; i++)
        end += sprintf(end, "row,%d\r\n", i);
    struct table *table = table_open(written(file), &STORED, why);
    for (int i = 0; i < ROWS; i++) {
        double value = -1;
        assert_int_equal(table_next(table, why), READ_MORE);
        assert_true(table_number(table, VALUE, &value, why) && value == i);
        assert_int_equal(table_line(table), i + 2);
    }
    assert_int_equal(table_next(table, why), READ_END);
    table_close(table);

    memset(file + 20, 'x', 3 * MAX_LINE_BYTES);
    assert_contains(rows_of(written(file), &GROWING), "line 2: the line is longer than 1 MiB");
    free(file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_way_of_saving_gives_the_same_rows),
        cmocka_unit_test(only_a_typed_file_has_comments_and_no_other_columns),
        cmocka_unit_test(a_wrong_file_gets_its_line_and_cause),
        cmocka_unit_test(a_file_keeps_to_one_decimal_mark),
        cmocka_unit_test(a_file_torn_anywhere_gives_its_whole_rows),
        cmocka_unit_test(rows_cross_the_buffer_and_a_line_has_a_limit),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
