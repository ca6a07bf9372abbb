/* A scratch folder and a small unfinished run, for the tests of storing and loading. */
#ifndef MESHBW_TESTS_REPORT_SCRATCH_H
#define MESHBW_TESTS_REPORT_SCRATCH_H

#include "tests/unit/report/unit.h"

#include <ftw.h>
#include <stdio.h>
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
    static char text[1 << 16];
    FILE *file = fopen(path, "r");
    assert_non_null(file);
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
    return text;
}

static void add_bytes(const char *path, const char *bytes, size_t count)
{
    FILE *file = fopen(path, "a");
    assert_non_null(file);
    assert_int_equal(fwrite(bytes, 1, count, file), count);
    assert_int_equal(fclose(file), 0);
}

/* The literal may hold zero bytes. */
#define ADD_TO(path, literal) add_bytes(path, literal, sizeof(literal) - 1)

static struct store *create(const char *folder)
{
    struct store *store = store_create(folder, run, why);
    if (!store)
        fail_msg("%s", why);
    return store;
}

#define IN_SCRATCH(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

#endif
