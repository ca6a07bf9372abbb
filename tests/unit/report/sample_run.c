/* Prints an invented run with noise and faults, and stores it if given a folder. */
#include <stdlib.h>

#include "report/store.h"
#include "report/text.h"
#include "report/verdict.h"
#include "tests/unit/report/fixture.h"

static struct run_test *add_noisy_test(struct run *run, const char *name, enum unit unit,
                                       bool within_endpoint, float value)
{
    struct run_test *test = fixture_test(run, name, unit, within_endpoint, value);
    for (size_t i = 0; i < run_cell_count(run, test); i++)
        test->cells[i].value *= 0.99F + 0.02F * (float)(i * 7919 % 101) / 100;
    return test;
}

static void add_tests(struct run *run)
{
    uint32_t last = run->endpoint_count - 1;
    struct run_test *write = add_noisy_test(run, "mesh_write", UNIT_GBPS, false, 395);
    for (uint32_t dst = 0; dst <= last; dst++)
        run_cell(run, write, last / 2, dst)->value *= 0.95F;
    fixture_fail(run, write, (struct pair){last, 0}, CELL_CORRUPT, "at 4096, \"stale\" \xff\n");
    write->seconds = 0.25;
    add_noisy_test(run, "mesh_read", UNIT_GBPS, false, 0.002F);
    struct run_test *latency = add_noisy_test(run, "mesh_latency", UNIT_MICROSECONDS, false, 1.5F);
    run_cell(run, latency, 0, last)->value = 12;
    struct run_test *local = add_noisy_test(run, "local_copy", UNIT_GBPS, true, 3000);
    fixture_fail(run, local, (struct pair){last, last}, CELL_UNSUPPORTED, "no copy engine");
}

int main(int argc, char **argv)
{
    uint32_t endpoints = argc > 2 ? (uint32_t)strtoul(argv[1], nullptr, 10) : 0;
    uint32_t per_host = argc > 2 ? (uint32_t)strtoul(argv[2], nullptr, 10) : 0;
    if (endpoints < 2 || !per_host) {
        fputs("usage: sample_run ENDPOINTS PER_HOST [FOLDER]\n", stderr);
        return 2;
    }
    struct run *run = fixture_run(endpoints, per_host);
    char why[WHY_BYTES];
    verdict_judge(run);
    struct store *store = argc > 3 ? store_create(argv[3], run, why) : nullptr;
    fixture_paths(run);
    add_tests(run);
    run_note(run, "These figures are invented.");
    verdict_judge(run);
    bool failed = argc > 3 && (!store || !store_finish(store, run, why));
    if (failed)
        fprintf(stderr, "%s\n", why);
    else
        text_print_run(stdout, run);
    run_free(run);
    return failed ? 2 : 0;
}
