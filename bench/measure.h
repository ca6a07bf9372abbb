/* One test, from its message sizes to its last check. */
#ifndef MESHBW_MEASURE_H
#define MESHBW_MEASURE_H

#include "bench/runner.h"

/* Adds the test to the run, with no cell measured. */
void measure_declare(struct session *session, const struct test *test);
/* Returns false when the run cannot go on. */
bool measure_test(struct session *session, const struct test *test, struct run_test *results);

#endif
