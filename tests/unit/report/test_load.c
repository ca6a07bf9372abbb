#include "tests/unit/report/scratch.h"

#include <math.h>

#include "report/figure.h"
#include "report/load.h"
#include "report/text.h"
#include "report/verdict.h"

#define SHORT_HEADER "test,src,dst,value,unit\n"

/* The stored run replaces `run`, and its first test `mesh`. */
static void load(const char *path)
{
    run_free(run);
    run = run_load(path, why);
    if (!run)
        fail_msg("%s", why);
    else
        mesh = run->tests[0];
}

static void save(const char *path, const char *text)
{
    unlink(path);
    add_bytes(path, text, strlen(text));
}

static void load_text(const char *text)
{
    save("bare.csv", text);
    load("bare.csv");
}

static void assert_cell(uint32_t src, uint32_t dst, enum cell_status status, float value)
{
    const struct cell *cell = run_cell(run, mesh, src, dst);
    assert_non_null(cell);
    assert_string_equal(cell_status_name(cell->status), cell_status_name(status));
    assert_float_equal(cell->value, value, 0);
}

static void assert_same_file(const char *first, const char *second)
{
    char *expected = copy_text(contents(first));
    assert_string_equal(contents(second), expected);
    free(expected);
}

/* Each of `count` endpoints has its two neighbours as peers. */
static void make_ring(uint32_t count)
{
    run_free(run);
    run = fixture_run(count, 2);
    struct pair *ring = allocate(count, sizeof *ring);
    for (uint32_t i = 0; i < count; i++)
        ring[i] = (struct pair){i, (i + 1) % count};
    run_add_pairs(run, ring, count);
    free(ring);
    mesh = fixture_test(run, "mesh_write", UNIT_GBPS, false, 400);
}

static void assert_stored_again_the_same(void)
{
    fixture_rename_host(run, 0, "=a,\"b\"\n\xff");
    json_object_set_new(run->about, "later_key", json_pack("{s[fs]}", "a", 0.1, "]}\"\\"));
    json_object_set_new(mesh->parameters, "engine", json_string("ce"));
    run_cell(run, mesh, 0, 1)->uncertainty = NAN;
    fixture_fail(run, mesh, (struct pair){1, 0}, CELL_CORRUPT, "at 4096");
    fixture_test(run, "local_copy", UNIT_MICROSECONDS, true, 1.23456e-5F)->seconds = 0.25;
    fixture_paths(run);
    run_note(run, "a note");
    run->complete = true;
    verdict_judge(run);
    assert_true(store_finish(create("first"), run, why));
    load("first");
    assert_true(store_finish(create("second"), run, why));
    assert_same_file("first/run.json", "second/run.json");
    assert_same_file("first/cells.csv", "second/cells.csv");
    load("first/cells.csv");
    assert_true(run->complete);
    assert_true(store_finish(create("third"), run, why));
    assert_same_file("first/cells.csv", "third/cells.csv");
}

TEST(a_mesh_is_stored_again_the_same)
{
    assert_stored_again_the_same();
    assert_string_equal(run->endpoints[0].host, "=a,\"b\"\\x0a\\xff");
}

TEST(listed_pairs_are_stored_again_the_same)
{
    make_ring(8);
    assert_stored_again_the_same();
    assert_contains(contents("first/run.json"), "\"peers\": [\n  [1,7],\n  [0,2],\n");
    assert_contains(contents("first/run.json"), "\"shape\": \"peers\"");
    assert_null(run_cell(run, mesh, 0, 2));
}

TEST(listed_pairs_are_shown_at_any_size)
{
    static const uint32_t sizes[] = {5, MAX_ENDPOINTS};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        make_ring(sizes[i]);
        run_cell(run, mesh, 3, 4)->value = 200;
        run->verdict = json_pack("{ss ss}", "result", "pass", "summary", "");
        FILE *out = fopen("shown", "w");
        assert_non_null(out);
        text_print_run(out, run);
        fclose(out);
        assert_contains(contents("shown"), "n1 gpu1 -> n2 gpu0: 200.0 GB/s, 50.0% below");
        assert_contains(contents("shown"), i ? "with its peers" : "-    400.0        -    200.0\n");
    }
}

TEST(an_incomplete_run_takes_the_last_whole_rows)
{
    struct store *store = create("out");
    load("out");
    assert_cell(0, 1, CELL_NOT_RUN, 0);
    store_close(store);
    ADD_TO("out/cells.csv", ROW_0_1 "mesh_write,0,1,n0,gpu0,n1,gpu0,ucx,tcp,64,3,GB/s,1,ok,again\n"
                                    "mesh_write,1,0,n1,gpu0,n0,gpu0,ucx,tcp,64,3,GB/s,1,ok,");
    static const char *const paths[] = {"out", "out/", "out/run.json", "out/cells.csv"};
    for (size_t i = 0; i < sizeof paths / sizeof *paths; i++) {
        load(paths[i]);
        assert_false(run->complete);
        assert_cell(0, 1, CELL_OK, 3);
        assert_string_equal(run_label_at(run, run_cell(run, mesh, 0, 1)->label)->detail, "again");
        assert_cell(1, 0, CELL_NOT_RUN, 0);
        assert_int_equal(truncate("out/cells.csv", 4 << 20), 0);
    }
    assert_int_equal(unlink("out/cells.csv"), 0);
    load("out");
    assert_cell(0, 1, CELL_NOT_RUN, 0);
}

TEST(results_that_were_lost_with_their_file_get_a_note)
{
    store_close(create("fresh"));
    mesh->seconds = 2;
    store_close(create("later"));
    assert_int_equal(unlink("fresh/cells.csv") | unlink("later/cells.csv"), 0);
    load("fresh");
    assert_int_equal(json_array_size(run->notes), 0);
    load("later");
    assert_contains(json_string_value(json_array_get(run->notes, 0)), "missing or empty");
}

TEST(a_kill_between_the_two_replacements_loses_nothing)
{
    make_ring(8);
    run->complete = false;
    store_close(create("killed"));
    run_add_pairs(run, (struct pair[]){{0, 4}, {1, 5}}, 2);
    *run_cell(run, mesh, 0, 4) = (struct cell){.value = 9, .status = CELL_OK};
    fixture_test(run, "mesh_read", UNIT_GBPS, false, 300);
    assert_true(store_finish(create("out"), run, why));
    assert_int_equal(rename("out/cells.csv", "killed/cells.csv"), 0);
    load("killed");
    assert_false(run->complete);
    assert_cell(7, 0, CELL_OK, 400);
    assert_cell(0, 4, CELL_OK, 9);
    assert_cell(4, 0, CELL_NOT_RUN, 0);
    assert_cell(1, 5, CELL_ABSENT, 0);
    mesh = run->tests[1];
    assert_cell(5, 1, CELL_OK, 300);
}

TEST(five_columns_are_enough)
{
    load_text("Rack 7\r\n\r\nUnit;DST;Src;Test;Value\r\nGB/s;1;0;w;1,5\r\nGB/s;0;1;w;2\r\n");
    assert_true(run->complete);
    assert_cell(0, 1, CELL_OK, 1.5F);
    assert_cell(1, 0, CELL_OK, 2);
    assert_true(isnan(run_cell(run, mesh, 0, 1)->uncertainty));
    assert_string_not_equal(run->endpoints[0].host, run->endpoints[1].host);
}

TEST(whole_numbers_may_have_thousands)
{
    load_text("test;src;dst;value;unit;bytes\nw;0;1.024;1;us;1\u00a0048\u00a0576\n");
    assert_int_equal(run_label_at(run, run_cell(run, mesh, 0, 1024)->label)->bytes, 1 << 20);
}

TEST(zeros_end_a_lone_file_only_at_its_end)
{
    ADD_TO("a.csv", SHORT_HEADER "w,0,1,400,GB/s\nw,1,0,400,GB/s\n\0\0\0");
    load("a.csv");
    assert_false(run->complete);
    ADD_TO("a.csv", "\nr,0,1,400,GB/s\n");
    assert_null(run_load("a.csv", why));
    assert_contains(why, "zero byte");
}

TEST(a_last_row_with_no_newline_stands_only_if_it_must_be_whole)
{
    load_text(SHORT_HEADER "w,0,1,400,GB/s\nw,1,0,400,GB/s");
    assert_true(run->complete);
    assert_cell(1, 0, CELL_OK, 400);
    static const char *const torn[] = {
        SHORT_HEADER "w,0,1,400,GB/s\nw,1,0,400,GB",
        SHORT_HEADER "w,0,1,400,GB/s\nw,1,0,400,GB/s\nr",
        "test,src,dst,unit,value\nw,0,1,GB/s,400\nw,1,0,GB/s,40",
        "test,src,dst,value,unit,status\nw,0,1,400,GB/s,ok\nw,1,0,400,GB/s,",
    };
    for (size_t i = 0; i < sizeof torn / sizeof *torn; i++) {
        load_text(torn[i]);
        assert_false(run->complete);
        assert_cell(1, 0, i == 1 ? CELL_OK : CELL_NOT_RUN, i == 1 ? 400 : 0);
    }
}

TEST(missing_rows_are_never_a_pass)
{
    static const char *const files[] = {
        SHORT_HEADER "w,0,1,4,us\nw,0,2,4,us\nw,1,0,4,us\nw,2,0,4,us\n", /* a pair of a mesh */
        SHORT_HEADER "w,0,1,4,us\nw,1,0,4,us\nw,2,3,4,us\n",             /* a way back */
        SHORT_HEADER "w,0,9,4,us\nw,9,0,4,us\n",                         /* endpoints */
        SHORT_HEADER "w,0,1,4,us\nw,1,0,,us\n",                          /* a value */
    };
    for (size_t i = 0; i < sizeof files / sizeof *files; i++) {
        load_text(files[i]);
        assert_int_equal(verdict_judge(run), VERDICT_INCOMPLETE);
    }
}

static void assert_unreadable(const char *path, const char *cause)
{
    assert_null(run_load(path, why));
    assert_contains(why, cause);
}

TEST(bad_rows_are_refused_with_their_line)
{
    static const char *const cases[][2] = {
        {"w,0,1,nan,GB/s", "value is 'nan'"},
        {"w,0,1,-1,GB/s", "value is -1"},
        {"w,0,1,1e39,GB/s", "value is 1e+39"},
        {"w,0,2000000000,1,GB/s", "from 0 to 32767"},
        {"w,1.000,0,1,GB/s", "can be read two ways"},
        {"w,0.5,1,1,GB/s", "src is '0.5'"},
        {"w,0,1,1,Gb/s", "the unit is 'Gb/s'"},
        {"w,0,1,1,us", "use one unit"},
        {",0,1,1,GB/s", "names no test"},
        {"w,0,1,1,GB/s,fine", "the status is 'fine'"},
        {"w,0,1,,GB/s,ok", "no value"},
        {"w,0,0,,GB/s,corrupt", "has only one"},
        {"w,0,1,1,GB/s,ok,b", "endpoint 1 is 'b' here, and was 'a'"},
        {"w,0,1,1,GB/s", "has a row already"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        char *text = format_text("test,src,dst,value,unit,status,dst_host\n"
                                 "w,0,1,1,GB/s,ok,a\nw,1,0,1,GB/s\n%s\n",
                                 cases[i][0]);
        save("bad.csv", text);
        free(text);
        assert_unreadable("bad.csv", cases[i][1]);
        assert_contains(why, "line 4");
    }
}

TEST(a_damaged_run_json_is_refused)
{
    static const char *const cases[][3] = {
        {"\"format_version\": 1", "\"format_version\": 2", "use a newer one"},
        {"\"format_version\"", "\"version\"", "not meshbw's run.json"},
        {"\"complete\": true", "\"complete\": true, \"complete\": false", "twice"},
        {"\"id\": 1", "\"id\": 2000000000", "endpoint 1 lacks that id"},
        {"[null,400]", "[null,NaN]", "not a finite number"},
        {"[null,400]", "[null,-400]", "not a finite number"},
        {"[null,400]", "[null,null]", "no value"},
        {"[null,400]", "[null,400,400]", "differ in size"},
        {"[null,\"ok\"]", "[\"ok\",\"ok\"]", "from 0 to 0"},
        {"[null,\"ok\"]", "[null,\"fine\"]", "not a status"},
        {"[0,1],\n    [1,0]", "[0,7],\n    [1,0]", "no such label"},
        {"[null,0]", "[null,5]", "no class 5"},
        {"[[],[0,1]]", "[[],[0,9]]", "no resource 9"},
        {"\"labels\"", "\"peers\": [[1],[]], \"labels\"", "not the way back"},
        {"\"labels\"", "\"peers\": [[1],[0]], \"labels\"", "for some pairs"},
        {"\"value\"", "\"values\"", "value"},
        {"\n}\n", "", "cut short"},
        {"\n}\n", "}{}", "the end of the file"},
    };
    run->complete = true;
    fixture_paths(run);
    assert_true(store_finish(create("out"), run, why));
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const char *good = contents("out/run.json"), *at = strstr(good, cases[i][0]);
        assert_non_null(at);
        char *text =
            format_text("%.*s%s%s", (int)(at - good), good, cases[i][1], at + strlen(cases[i][0]));
        save("bad.json", text);
        free(text);
        assert_unreadable("bad.json", cases[i][2]);
    }
}

TEST(figures_are_written_as_printf_writes_them)
{
    static const float edges[] = {0, 1e-4F, 0.5F, 1, 1.015625F, 99999.95F, 100000.5F, 1e20F};
    char ours[32], theirs[32];
    size_t count = sizeof edges / sizeof *edges;
    for (size_t i = 0; i < 200000; i++) {
        float figure = i < count ? edges[i] : powf(10, (float)i / 15000 - 6);
        FILE *out = fmemopen(ours, sizeof ours, "w");
        figure_write(out, figure);
        fclose(out);
        snprintf(theirs, sizeof theirs, "%.6g", figure);
        assert_string_equal(ours, theirs);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(a_mesh_is_stored_again_the_same),
        IN_SCRATCH(listed_pairs_are_stored_again_the_same),
        IN_SCRATCH(listed_pairs_are_shown_at_any_size),
        IN_SCRATCH(an_incomplete_run_takes_the_last_whole_rows),
        IN_SCRATCH(results_that_were_lost_with_their_file_get_a_note),
        IN_SCRATCH(a_kill_between_the_two_replacements_loses_nothing),
        IN_SCRATCH(five_columns_are_enough),
        IN_SCRATCH(a_last_row_with_no_newline_stands_only_if_it_must_be_whole),
        IN_SCRATCH(whole_numbers_may_have_thousands),
        IN_SCRATCH(zeros_end_a_lone_file_only_at_its_end),
        IN_SCRATCH(missing_rows_are_never_a_pass),
        IN_SCRATCH(bad_rows_are_refused_with_their_line),
        IN_SCRATCH(a_damaged_run_json_is_refused),
        IN_SCRATCH(figures_are_written_as_printf_writes_them),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
