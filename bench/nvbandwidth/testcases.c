#include "bench/nvbandwidth/testcases.h"

#include <stdlib.h>
#include <string.h>

enum { IMITATED_COUNT = 48 };

#define WITH_CPU(engine, arrow) "memcpy " #engine " CPU(row) " arrow " GPU(column) bandwidth (GB/s)"
#define WITH_GPU(engine, arrow) "memcpy " #engine " GPU(row) " arrow " GPU(column) bandwidth (GB/s)"
/* The start of three titles: a number follows the last word, or "Total" replaces it. */
#define BOTH_WAYS(engine, row, word) "memcpy " #engine " " #row "(row) <-> GPU(column) " #word
#define PAIRS "device_to_device_"
#define RANKS "multinode_device_to_device_"

/* clang-format off */
const struct testcase testcases[TESTCASE_COUNT] = {
    {"host_to_device_memcpy_ce",                WITH_CPU(CE, "->")},
    {"device_to_host_memcpy_ce",                WITH_CPU(CE, "<-")},
    {"host_to_device_bidirectional_memcpy_ce",  WITH_CPU(CE, "<->")},
    {"device_to_host_bidirectional_memcpy_ce",  WITH_CPU(CE, "<->")},
    {PAIRS "memcpy_read_ce",                    WITH_GPU(CE, "->")},
    {PAIRS "memcpy_write_ce",                   WITH_GPU(CE, "<-")},
    {PAIRS "bidirectional_memcpy_read_ce",      BOTH_WAYS(CE, GPU, Read)},
    {PAIRS "bidirectional_memcpy_write_ce",     BOTH_WAYS(CE, GPU, Write)},
    {"all_to_host_memcpy_ce",                   WITH_CPU(CE, "<-")},
    {"all_to_host_bidirectional_memcpy_ce",     WITH_CPU(CE, "<->")},
    {"host_to_all_memcpy_ce",                   WITH_CPU(CE, "->")},
    {"host_to_all_bidirectional_memcpy_ce",     WITH_CPU(CE, "<->")},
    {"all_to_one_write_ce",                     WITH_GPU(CE, "<-")},
    {"all_to_one_read_ce",                      WITH_GPU(CE, "->")},
    {"one_to_all_write_ce",                     WITH_GPU(CE, "->")},
    {"one_to_all_read_ce",                      WITH_GPU(CE, "<-")},

    {"host_to_device_memcpy_sm",                WITH_CPU(SM, "->")},
    {"device_to_host_memcpy_sm",                WITH_CPU(SM, "<-")},
    {"host_to_device_bidirectional_memcpy_sm",  WITH_CPU(SM, "<->")},
    {"device_to_host_bidirectional_memcpy_sm",  WITH_CPU(SM, "<->")},
    {PAIRS "memcpy_read_sm",                    WITH_GPU(SM, "->")},
    {PAIRS "memcpy_write_sm",                   WITH_GPU(SM, "<-")},
    {PAIRS "bidirectional_memcpy_read_sm",      BOTH_WAYS(SM, GPU, Read)},
    {PAIRS "bidirectional_memcpy_write_sm",     BOTH_WAYS(SM, GPU, Write)},
    {"all_to_host_memcpy_sm",                   WITH_CPU(SM, "<-")},
    {"all_to_host_bidirectional_memcpy_sm",     WITH_CPU(SM, "<->")},
    {"host_to_all_memcpy_sm",                   WITH_CPU(SM, "->")},
    {"host_to_all_bidirectional_memcpy_sm",     WITH_CPU(SM, "<->")},
    {"all_to_one_write_sm",                     WITH_GPU(SM, "<-")},
    {"all_to_one_read_sm",                      WITH_GPU(SM, "->")},
    {"one_to_all_write_sm",                     WITH_GPU(SM, "->")},
    {"one_to_all_read_sm",                      WITH_GPU(SM, "<-")},

    {"host_device_latency_sm", "memory latency SM CPU(row) <-> GPU(column) (ns)"},
    {PAIRS "latency_sm",       "Device to Device Latency SM GPU(row) <-> GPU(column) (ns)"},
    {"device_local_copy",      "memcpy local GPU(column) bandwidth (GB/s)"},

    {RANKS "memcpy_read_ce",                    WITH_GPU(CE, "->")},
    {RANKS "memcpy_write_ce",                   WITH_GPU(CE, "<-")},
    {RANKS "bidirectional_memcpy_read_ce",      BOTH_WAYS(CE, CPU, Read)},
    {RANKS "bidirectional_memcpy_write_ce",     BOTH_WAYS(CE, CPU, Read)},
    {RANKS "memcpy_read_sm",                    WITH_GPU(CE, "->")},
    {RANKS "memcpy_write_sm",                   WITH_GPU(SM, "<-")},
    {RANKS "bidirectional_memcpy_read_sm",      BOTH_WAYS(SM, CPU, Read)},
    {RANKS "bidirectional_memcpy_write_sm",     BOTH_WAYS(SM, CPU, Write)},
    {RANKS "all_to_one_write_sm",     "memcpy SM All Gpus -> GPU(column) total bandwidth (GB/s)"},
    {RANKS "all_from_one_read_sm",    "memcpy SM All Gpus <- GPU(column) total bandwidth (GB/s)"},
    {RANKS "broadcast_one_to_all_sm", "multicast SM GPU(column) -> All Gpus total bandwidth (GB/s)"},
    {RANKS "broadcast_all_to_all_sm", "multicast SM All -> All Gpus total bandwidth (GB/s)"},
    {"multinode_bisect_write_ce",     "Bisect benchmarking, simultaneous write CE BW"},

    /* v0.10 and v0.11. */
    {PAIRS "memcpy_read_tma",                   WITH_GPU(TMA, "->")},
    {PAIRS "memcpy_write_tma",                  WITH_GPU(TMA, "<-")},
    {PAIRS "bidirectional_memcpy_read_tma",     BOTH_WAYS(TMA, GPU, Read)},
    {PAIRS "bidirectional_memcpy_write_tma",    BOTH_WAYS(TMA, GPU, Write)},
    {"device_local_copy_sm",  "memcpy SM local GPU(column) bandwidth (GB/s)"},
    {"device_local_read_sm",  "memcpy SM local GPU(column) read-only bandwidth (GB/s)"},
    {"device_local_write_sm", "memcpy SM local GPU(column) write-only bandwidth (GB/s)"},
    {PAIRS "latency_tma",     "Device to Device Latency TMA GPU(row) <-> GPU(column) (ns)"},
    {"device_local_copy_tma", "memcpy TMA local GPU(column) bandwidth (GB/s)"},
    {PAIRS "latency_counted", "UBLKCP device-to-device counted latency GPU(row->col) (ns)"},

    {RANKS "memcpy_read_tma",                   WITH_GPU(TMA, "->")},
    {RANKS "memcpy_write_tma",                  WITH_GPU(TMA, "<-")},
    {RANKS "bidirectional_memcpy_read_tma",     BOTH_WAYS(TMA, GPU, Read)},
    {RANKS "bidirectional_memcpy_write_tma",    BOTH_WAYS(TMA, GPU, Write)},
    {"multinode_multicast_fabric_put_sm",  "multicast fabric put SM (GB/s)"},
    {"multinode_multicast_fabric_put_tma", "multicast fabric put TMA (GB/s)"},
    {"multinode_multicast_reduce", "multicast read and reduce multimem.ld_reduce.v4.f32 (GB/s)"},

    /* v1.0. */
    {"host_to_device_memcpy_tma",               WITH_CPU(TMA, "->")},
    {"device_to_host_memcpy_tma",               WITH_CPU(TMA, "<-")},
    {"device_local_read_tma", "memcpy TMA local GPU(column) read-only bandwidth (GB/s)"},
};
/* clang-format on */

const struct testcase *testcase_find(const char *word, char why[WHY_BYTES])
{
    char *end;
    long index = strtol(word, &end, 10);
    if (*word && !*end) {
        if (index >= 0 && index < TESTCASE_COUNT)
            return &testcases[index];
        explain(why, "Testcase index %s out of bound!", word);
        return nullptr;
    }
    for (int i = 0; i < TESTCASE_COUNT; i++)
        if (strcmp(word, testcases[i].name) == 0)
            return &testcases[i];
    explain(why, "Testcase %s not found!", word);
    return nullptr;
}

struct nvbandwidth_test testcase_facts(const struct testcase *testcase)
{
    struct nvbandwidth_test facts = {0};
    nvbandwidth_test_find(testcase->name, IMITATED_RELEASE, &facts);
    return facts;
}

/* In these two the source's GPU runs nvbandwidth's kernel, which makes them writes. */
static const char *name_in_catalog(const char *name)
{
    if (strcmp(name, "all_to_one_read_sm") == 0)
        return "one_to_all_write_sm";
    return strcmp(name, "one_to_all_read_sm") == 0 ? "all_to_one_write_sm" : name;
}

const char *testcase_find_test(const struct testcase *testcase, struct test *out)
{
    if (strstr(testcase->name, "_counted"))
        return "counted bulk writes need " NEWER_TOOLKIT;
    if (strstr(testcase->name, "_put_tma"))
        return "fabric puts by the TMA need " NEWER_TOOLKIT;
    if (strstr(testcase->name, "_local_read_tma"))
        return "meshbw has no kernel that only reads by the TMA";
    return catalog_find(name_in_catalog(testcase->name), out) ? nullptr
                                                              : "this build has no kernel for it";
}

bool testcase_is_newer(const struct testcase *testcase)
{
    return testcase - testcases >= IMITATED_COUNT;
}

void testcase_print_list(FILE *out)
{
    fputs("Index, Name:\n\tDescription\n=======================\n", out);
    for (int i = 0; i < TESTCASE_COUNT; i++) {
        fprintf(out, "%d, %s:\n", i, testcases[i].name);
        struct test test;
        const char *waiver = testcase_find_test(&testcases[i], &test);
        if (!waiver)
            fprintf(out, "\tMeasured by %s%s%s: %s.\n\n", test.kind->name, *test.engine ? "_" : "",
                    test.engine, test.kind->summary);
        else
            fprintf(out, "\tAlways waived: %s.\n\n", waiver);
    }
}
