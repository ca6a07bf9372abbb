#include "tests/unit/report/unit.h"

#include <ftw.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "report/store.h"

#define HEADER                                                                                     \
    "test,src,dst,src_host,src_device,dst_host,dst_device,transport,path,bytes,value,unit,"        \
    "uncertainty,status,detail\n"
#define ROW_0_1 "mesh_write,0,1,n0,gpu0,n1,gpu0,nvlink,direct,67108864,400,GB/s,2,ok,\n"

/* Each test gets these afresh, and runs inside `scratch`. */
static char *scratch;
static struct run *run;
static struct run_test *mesh;
static char why[WHY_BYTES];
static const struct pair pair_0_1 = {0, 1};

static int set_up(void **state)
{
    (void)state;
    run = fixture_run(2, 1);
    run->complete = false;
    mesh = fixture_test(run, "mesh_write", UNIT_GBPS, false, 400);
    scratch = copy_text(P_tmpdir "/meshbw-store-XXXXXX");
    return !mkdtemp(scratch) || chdir(scratch);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

static int tear_down(void **state)
{
    (void)state;
    int failed = chdir("/") || nftw(scratch, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    free(scratch);
    run_free(run);
    return failed;
}

/* Valid until the next call. */
static const char *contents(const char *path)
{
    static char text[8192];
    FILE *file = fopen(path, "r");
    assert_non_null(file);
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
    return text;
}

static void assert_stored(const char *key, const char *expected)
{
    json_t *stored = json_loads(contents("out/run.json"), JSON_REJECT_DUPLICATES, NULL);
    json_t *test = json_array_get(json_object_get(stored, "tests"), 0);
    assert_json(json_object_get(json_object_get(test, key) ? test : stored, key), expected);
    json_decref(stored);
}

static struct store *create(const char *folder)
{
    struct store *store = store_create(folder, run, why);
    if (!store)
        fail_msg("%s", why);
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
    time_t now = time(NULL);
    char name[32];
    for (time_t second = now; second < now + 60; second++) {
        strftime(name, sizeof name, "meshbw-%Y%m%d-%H%M%S", localtime(&second));
        assert_int_equal(mkdir(name, 0700), 0);
    }
    struct store *store = create(NULL);
    assert_string_equal(store_folder(store) + strlen(name), "-2");
    assert_true(store_finish(store, run, why));
}

TEST(one_of_many_simultaneous_runs_gets_the_folder)
{
    enum { RUNS = 8 };
    for (int i = 0; i < RUNS; i++)
        if (!fork())
            _exit(store_create("a/out", run, why) != NULL);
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

#define IN_SCRATCH(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(rows_grow_and_end_as_one_for_each_cell),
        IN_SCRATCH(outside_text_stays_text),
        IN_SCRATCH(parents_are_made_and_bad_folders_refused),
        IN_SCRATCH(a_run_behind_a_missing_folder_is_not_overwritten),
        IN_SCRATCH(a_folder_that_cannot_be_written_is_refused),
        IN_SCRATCH(default_folders_get_a_suffix_on_collision),
        IN_SCRATCH(one_of_many_simultaneous_runs_gets_the_folder),
        IN_SCRATCH(write_errors_keep_what_was_stored),
        IN_SCRATCH(a_failed_start_leaves_the_folder_usable),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
