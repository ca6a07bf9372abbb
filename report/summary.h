/* A test's measured cells, grouped by the transport and path that they took. */
#ifndef MESHBW_SUMMARY_H
#define MESHBW_SUMMARY_H

#include "report/run.h"

struct path_summary {
    const struct cell_label *commonest; /* the run's; it names the transport and the path */
    size_t count;
    size_t detail_count; /* cells that have the commonest label's detail */
    uint64_t least_bytes, most_bytes;
    double minimum, median, maximum;
};

struct test_summary {
    const struct run *run;
    const struct run_test *test;
    size_t status_counts[CELL_STATUS_COUNT];
    uint32_t path_count;
    struct path_summary *paths;
    uint32_t *path_of_label; /* valid for the labels of this test's CELL_OK cells */
};

struct test_summary summary_of(const struct run *run, const struct run_test *test);
void summary_free(struct test_summary *summary);
/* These two take a CELL_OK cell. */
double summary_median(const struct test_summary *summary, const struct cell *cell);
/* How much worse the cell is than its path's median, as a share of it. Negative when better. */
double summary_shortfall(const struct test_summary *summary, const struct cell *cell);

#endif
