/* nvbandwidth's testcases, by index: those of v0.8 under its numbers, and then the later ones. */
#ifndef MESHBW_NVBANDWIDTH_TESTCASES_H
#define MESHBW_NVBANDWIDTH_TESTCASES_H

#include <stdio.h>

#include "bench/catalog.h"
#include "report/nvbandwidth/tests.h"
#include "report/why.h"

/* The release whose indices, titles and layout these are: v0.8. Readers go by it. */
enum { IMITATED_RELEASE = 8, TESTCASE_COUNT = 68 };

#define NEWER_TOOLKIT "a CUDA toolkit newer than 13.0, and this build has no kernel for them"

struct testcase {
    const char *name;
    /* Scripts take their keys from it, so it is nvbandwidth's even where that is wrong. */
    const char *title;
};

extern const struct testcase testcases[TESTCASE_COUNT];

/* By name or index. NULL, and nvbandwidth's message in `why`, if there is none. */
const struct testcase *testcase_find(const char *word, char why[WHY_BYTES]);
struct nvbandwidth_test testcase_facts(const struct testcase *testcase);
/* Finds the row of the catalog that measures it. Returns NULL, or why there is none. */
const char *testcase_find_test(const struct testcase *testcase, struct test *out);
/* Whether it came after the imitated release. */
bool testcase_is_newer(const struct testcase *testcase);
void testcase_print_list(FILE *out);

#endif
