#include "tests/unit/report/scratch.h"

#include <math.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>

static void assert_stored(const char *key, const char *expected)
{
    json_t *stored = json_loads(contents("out/run.json"), JSON_REJECT_DUPLICATES, nullptr);
    json_t *test = json_array_get(json_object_get(stored, "tests"), 0);
    assert_json(json_object_get(json_object_get(test, key) ? test : stored, key), expected);
    json_decref(stored);
}

/* The stored run replaces `run`. */
static struct store *resume(const char *folder)
{
    run_free(run);
    struct store *store = store_resume(folder, &run, why);
    if (!store)
        fail_msg("%s", why);
    mesh = run_find_test(run, "mesh_write");
    return store;
}

TEST(rows_grow_and_end_as_one_for_each_cell)
{
    json_object_set_new(run->about, "version", json_string("1.2"));
    json_object_set_new(run->about, "complete", json_string("not a key of about"));
    struct store *store = create("out");
    assert_string_equal(contents("out/cells.csv"), HEADER);
    assert_stored("complete", "false");
    assert_true(store_append(store, run, mesh, &pair_0_1, 1, why));
    assert_true(store_append(store, run, mesh, &pair_0_1, 1, why));
    assert_string_equal(contents("out/cells.csv"), HEADER ROW_0_1 ROW_0_1);

    run_cell(run, mesh, 0, 1)->value = 0.00212345678F;
    run_cell(run, mesh, 0, 1)->uncertainty = NAN;
    fixture_fail(run, mesh, (struct pair){1, 0}, CELL_TIMEOUT, "after 5 s");
    run->complete = true;
    assert_true(store_finish(store, run, why));
    assert_string_equal(
        contents("out/cells.csv"),
        HEADER "mesh_write,0,1,n0,gpu0,n1,gpu0,nvlink,direct,67108864,0.00212346,GB/s,,ok,\n"
               "mesh_write,1,0,n1,gpu0,n0,gpu0,nvlink,direct,67108864,,GB/s,,timeout,after 5 s\n");
    assert_stored("complete", "true");
    assert_stored("version", "\"1.2\"");
    assert_stored("value", "[[null, 0.00212346], [null, null]]");
    assert_stored("uncertainty", "[[null, null], [null, null]]");
    assert_stored("status", "[[null, \"ok\"], [\"timeout\", null]]");
    assert_stored("label", "[[0, 1], [2, 0]]");
}

TEST(outside_text_stays_text)
{
    static const char *const cases[][2] = {
        {"=1+1", ",'=1+1,"},
        {"+1", ",'+1,"},
        {"-1", ",'-1,"},
        {"@a", ",'@a,"},
        {" =1", ",' =1,"},
        {"a-b", ",a-b,"},
        {"a,b", ",\"a,b\","},
        {"a\"", ",\"a\"\"\","},
        {"a ", ",\"a \","},
        {"\t=\n", ",\\x09=\\x0a,"},
        {"\xff\xc3\xa9", ",\\xff\xc3\xa9,"},
    };
    struct store *store = create("out");
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        fixture_rename_host(run, 0, cases[i][0]);
        assert_true(store_append(store, run, mesh, &pair_0_1, 1, why));
        assert_contains(contents("out/cells.csv"), cases[i][1]);
    }
    assert_true(store_finish(store, run, why));
    assert_stored(
        "endpoints",
        "[{\"id\":0,\"host\":\"\\\\xff\\u00e9\",\"device\":\"gpu0\",\"model\":\"Model X\"},"
        " {\"id\":1,\"host\":\"n1\",\"device\":\"gpu0\",\"model\":\"Model X\"}]");
}

/* Rows are gathered in 512 bytes, and each field here comes to lie across their end. */
TEST(a_long_row_is_whole)
{
    struct store *store = create("out");
    for (int length = 430; length < 520; length++) {
        char *host = format_text("%0*d", length, length);
        char *row = format_text("mesh_write,0,1,%s%s", host, strstr(ROW_0_1, ",gpu0"));
        fixture_rename_host(run, 0, host);
        size_t before = strlen(contents("out/cells.csv"));
        assert_true(store_append(store, run, mesh, &pair_0_1, 1, why));
        assert_string_equal(contents("out/cells.csv") + before, row);
        free(row);
        free(host);
    }
    store_close(store);
}

static void assert_refused(const char *folder, const char *cause)
{
    assert_false(store_usable(folder, why));
    assert_contains(why, cause);
    why[0] = '\0';
    assert_null(store_create(folder, run, why));
    assert_contains(why, cause);
    assert_contains(why, "give -o a new folder");
}

TEST(parents_are_made_and_bad_folders_refused)
{
    assert_true(store_usable("a/b//c/", why));
    assert_int_equal(access("a", F_OK), -1);
    assert_true(store_finish(create("a/b//c/"), run, why));
    assert_refused("a/b/c", "already holds a run");
    assert_contains(contents("a/b/c/cells.csv"), HEADER ROW_0_1);
    assert_refused("a/b/c/cells.csv", "is a file");
    assert_refused("a/b/c/cells.csv/d/e", "is a file");
    assert_refused("", "No such file");
    assert_int_equal(unlink("a/b/c/cells.csv"), 0);
    assert_refused("a/b/c", "already holds a run");
}

TEST(a_run_behind_a_missing_folder_is_not_overwritten)
{
    assert_true(store_finish(create("out"), run, why));
    assert_int_equal(unlink("out/cells.csv"), 0);
    assert_null(store_create("missing/../out", run, why));
    assert_contains(why, "already holds a run");
}

TEST(a_folder_that_cannot_be_written_is_refused)
{
    enum { NOBODY = 65534 };
    assert_int_equal(chmod(".", 0555), 0);
    uid_t user = geteuid();
    /* Root may write anywhere. */
    if (user == 0 && seteuid(NOBODY))
        skip();
    struct store *store = store_create("out", run, why);
    assert_int_equal(seteuid(user) || chmod(".", 0700), 0);
    assert_null(store);
    assert_contains(why, "Permission denied");
}

TEST(default_folders_get_a_suffix_on_collision)
{
    /* Takes the names of the coming minute, so that the run collides whenever it starts. */
    time_t now = time(nullptr);
    char name[32];
    for (time_t second = now; second < now + 60; second++) {
        strftime(name, sizeof name, "meshbw-%Y%m%d-%H%M%S", localtime(&second));
        assert_int_equal(mkdir(name, 0700), 0);
    }
    struct store *store = create(nullptr);
    assert_string_equal(store_folder(store) + strlen(name), "-2");
    assert_true(store_finish(store, run, why));
}

TEST(one_of_many_simultaneous_runs_gets_the_folder)
{
    enum { RUNS = 8 };
    for (int i = 0; i < RUNS; i++)
        if (!fork())
            _exit(store_create("a/out", run, why) != nullptr);
    int winners = 0;
    for (int status = 0; wait(&status) > 0;)
        winners += WEXITSTATUS(status);
    assert_int_equal(winners, 1);
}

/* Stands in for a full disk: a write is cut short, and the next one fails. Returns the old limit.
 */
static rlim_t limit_files(rlim_t bytes)
{
    struct rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){bytes, limit.rlim_max});
    return limit.rlim_cur;
}

TEST(write_errors_keep_what_was_stored)
{
    struct store *store = create("out");
    assert_true(store_append(store, run, mesh, &pair_0_1, 1, why));
    run->complete = true;
    rlim_t usual = limit_files(strlen(HEADER ROW_0_1) + 10);
    bool appended = store_append(store, run, mesh, &pair_0_1, 1, why);
    bool finished = store_finish(store, run, why);
    limit_files(usual);
    assert_false(appended);
    assert_false(finished);
    assert_contains(why, "'out/cells.csv': File too large");
    assert_string_equal(contents("out/cells.csv"), HEADER ROW_0_1);
    assert_stored("complete", "false");
    assert_int_equal(access("out/.cells.csv.new", F_OK), -1);
}

TEST(a_failed_start_leaves_the_folder_usable)
{
    rlim_t usual = limit_files(strlen(HEADER) + 10);
    struct store *store = store_create("out", run, why);
    limit_files(usual);
    assert_null(store);
    assert_contains(why, "'out/run.json': File too large");
    assert_true(store_usable("out", why));
}

TEST(a_rewrite_with_no_room_is_finished_by_resuming)
{
    struct store *store = create("out");
    assert_true(store_append(store, run, mesh, (struct pair[]){{0, 1}, {1, 0}}, 2, why));
    run->complete = true;
    rlim_t usual = limit_files(strlen(HEADER));
    bool finished = store_finish(store, run, why);
    limit_files(usual);
    assert_false(finished);
    assert_contains(why, "--resume finishes the run");
    store = resume("out");
    assert_int_equal(run_cell(run, mesh, 1, 0)->status, CELL_OK);
    run->complete = true;
    assert_true(store_finish(store, run, why));
    assert_stored("value", "[[null, 400], [400, null]]");
}

static void assert_not_resumed(const char *folder, const char *cause)
{
    struct run *stored = nullptr;
    assert_null(store_resume(folder, &stored, why));
    assert_null(stored);
    assert_contains(why, cause);
}

TEST(a_live_run_is_not_resumed)
{
    struct store *store = create("out");
    assert_not_resumed("out", "still going");
    store_close(store);
    store = resume("out");
    assert_not_resumed("out", "still going");
    store_close(store);
}

TEST(a_torn_end_is_cut_by_the_first_append_and_no_sooner)
{
    store_close(create("out"));
    ADD_TO("out/cells.csv", ROW_0_1 "mesh_write,1,0,n1,gpu0,n0,gpu0,nvlink,direct,67108864,4");
    store_close(resume("out"));
    assert_contains(contents("out/cells.csv"), ROW_0_1 "mesh_write,1,0");
    ADD_TO("out/cells.csv", "\0\0\0\0,ok,\n" ROW_0_1 ROW_0_1);
    struct store *store = resume("out");
    assert_true(store_append(store, run, mesh, &pair_0_1, 1, why));
    store_close(store);
    assert_string_equal(contents("out/cells.csv"), HEADER ROW_0_1 ROW_0_1);
}

TEST(a_resumed_run_gets_back_its_cells_file)
{
    store_close(create("out"));
    assert_int_equal(unlink("out/cells.csv"), 0);
    struct store *store = resume("out");
    assert_int_equal(access("out/cells.csv", F_OK), -1);
    *run_cell(run, mesh, 0, 1) = (struct cell){.value = 7, .status = CELL_OK};
    assert_true(store_append(store, run, mesh, &pair_0_1, 1, why));
    assert_not_resumed("out", "still going");
    store_close(store);
    assert_string_equal(contents("out/cells.csv"),
                        HEADER "mesh_write,0,1,n0,gpu0,n1,gpu0,,,0,7,GB/s,0,ok,\n");
}

TEST(rows_are_not_added_under_another_header)
{
    store_close(create("out"));
    assert_int_equal(unlink("out/cells.csv"), 0);
    ADD_TO("out/cells.csv", "test;src;dst;value;unit\n");
    assert_not_resumed("out", "another program has rewritten");
}

TEST(an_abandoned_claim_blocks_nothing)
{
    assert_not_resumed("out", "no such folder");
    assert_int_equal(mkdir("out", 0700), 0);
    ADD_TO("out/cells.csv", "test,src,d");
    ADD_TO("out/.run.json.new", "{");
    assert_not_resumed("out", "start again with -o");
    store_close(create("out"));
    assert_string_equal(contents("out/cells.csv"), HEADER);

    assert_int_equal(unlink("out/run.json"), 0);
    ADD_TO("out/cells.csv", ROW_0_1);
    assert_refused("out", "already holds a run");
    assert_int_equal(mkdir("mine", 0700), 0);
    ADD_TO("mine/cells.csv", "a,b\n");
    assert_refused("mine", "already holds a run");
}

TEST(a_checkpoint_is_never_complete)
{
    struct store *store = create("out");
    run->complete = true;
    run->verdict = json_pack("{ss}", "result", "pass");
    json_object_set_new(mesh->parameters, "finished", json_true());
    *run_cell(run, mesh, 0, 1) = (struct cell){.status = CELL_OK, .value = 12.5F};
    assert_true(store_checkpoint(store, run, why));
    assert_null(strstr(contents("out/run.json"), "12.5"));
    assert_null(strstr(contents("out/run.json"), "\"ok\""));
    store_close(store);
    assert_stored("complete", "false");
    assert_contains(contents("out/run.json"), "\"result\": \"incomplete\"");
    assert_stored("parameters", "{\"finished\": true}");
}

TEST(host_lists_hold_only_names_that_can_be_used)
{
    static const struct {
        const char *host, *hostname;
        int rank;
    } endpoints[] = {{"a", "a.site", 0}, {"a", "a.site", 0},   {"a", "a.site", 1},
                     {"b", "b", 2},      {"t#1", "t", 3},      {"t#2", "T", 4},
                     {"c", "c.site", 5}, {"x;y", "x;y", 6},    {"ALL", "ALL", 7},
                     {"-n", "-n", 8},    {"d", "10.0.0.4", 9}, {"e", "e,a", 10}};
    run_free(run);
    run = fixture_run(sizeof endpoints / sizeof *endpoints, 1);
    for (uint32_t i = 0; i < run->endpoint_count; i++) {
        fixture_rename_host(run, i, endpoints[i].host);
        json_object_update_new(
            run->endpoints[i].about,
            json_pack("{ss si}", "hostname", endpoints[i].hostname, "rank", endpoints[i].rank));
    }
    assert_true(store_finish(create("empty"), run, why));
    assert_string_equal(contents("empty/hosts.good"), "");
    assert_string_equal(contents("empty/hosts.drain"), "");

    run->verdict = json_pack("{s{s[ssss] s[ssssss]}}", "hosts", "good", "a", "b", "t#1", "-n",
                             "drain", "t#2", "c", "x;y", "ALL", "d", "e");
    assert_true(store_finish(create("out"), run, why));
    assert_string_equal(contents("out/hosts.good"), "a.site slots=2\nb slots=1\n");
    assert_string_equal(contents("out/hosts.drain"), "c\n10.0.0.4\n");
    assert_contains(contents("out/run.json"), "hosts.good leaves out 2 hosts");
    assert_contains(contents("out/run.json"), "hosts.drain leaves out 4 hosts");

    struct store *store = resume("out");
    assert_true(store_checkpoint(store, run, why));
    store_close(store);
    assert_int_equal(access("out/hosts.drain", F_OK), -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(rows_grow_and_end_as_one_for_each_cell),
        IN_SCRATCH(outside_text_stays_text),
        IN_SCRATCH(a_long_row_is_whole),
        IN_SCRATCH(parents_are_made_and_bad_folders_refused),
        IN_SCRATCH(a_run_behind_a_missing_folder_is_not_overwritten),
        IN_SCRATCH(a_folder_that_cannot_be_written_is_refused),
        IN_SCRATCH(default_folders_get_a_suffix_on_collision),
        IN_SCRATCH(one_of_many_simultaneous_runs_gets_the_folder),
        IN_SCRATCH(write_errors_keep_what_was_stored),
        IN_SCRATCH(a_failed_start_leaves_the_folder_usable),
        IN_SCRATCH(a_rewrite_with_no_room_is_finished_by_resuming),
        IN_SCRATCH(a_live_run_is_not_resumed),
        IN_SCRATCH(a_torn_end_is_cut_by_the_first_append_and_no_sooner),
        IN_SCRATCH(a_resumed_run_gets_back_its_cells_file),
        IN_SCRATCH(rows_are_not_added_under_another_header),
        IN_SCRATCH(an_abandoned_claim_blocks_nothing),
        IN_SCRATCH(a_checkpoint_is_never_complete),
        IN_SCRATCH(host_lists_hold_only_names_that_can_be_used),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
