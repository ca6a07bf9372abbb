/* Invented runs for the tests. */
#ifndef MESHBW_TESTS_REPORT_FIXTURE_H
#define MESHBW_TESTS_REPORT_FIXTURE_H

#include "report/run.h"

/* A complete run with no tests, on hosts n0, n1, ... with devices gpu0, gpu1, ... */
struct run *fixture_run(uint32_t endpoints, uint32_t per_host);
/* Adds a test whose cells are all ok, with this value, on "nvlink direct" at 64 MiB. */
struct run_test *fixture_test(struct run *run, const char *name, enum unit unit,
                              bool within_endpoint, float value);
/* Every pair is "nvlink direct", and uses its two ends' ports. */
void fixture_paths(struct run *run);
void fixture_fail(struct run *run, struct run_test *test, struct pair pair, enum cell_status status,
                  const char *cause);
void fixture_rename_host(struct run *run, uint32_t endpoint, const char *host);

#endif
