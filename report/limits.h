/* A site's floors and ceilings (--limits), as they apply to a run's cells. */
#ifndef MESHBW_LIMITS_H
#define MESHBW_LIMITS_H

#include "report/run.h"
#include "report/why.h"

/* The tightest bounds, in the test's unit, and the lines of the file that set them. */
struct limit {
    double least, most;        /* -INFINITY and INFINITY where there is none */
    int least_line, most_line; /* 0 where there is none */
};

struct limits;

/* NULL if the run has no limits. They hold until the run gains a test, a label or a pair. */
struct limits *limits_of(const struct run *run);
void limits_free(struct limits *limits);
const char *limits_file(const struct limits *limits);
/* For run->tests[test]->cells[cell], in constant time. `limits` may be NULL. */
struct limit limits_for(struct limits *limits, uint32_t test, size_t cell);
/*
 * An array of {"line", "message"} for the rows that match no cell, measured or not. Such a row has
 * checked nothing, so a finished run must not pass. `limits` may be NULL. The caller releases it.
 */
json_t *limits_unmatched(struct limits *limits);
/* Refuses a row that matches no cell of a complete run, or can match none of one that goes on. */
bool limits_fit(const struct run *run, char why[WHY_BYTES]);

#endif
