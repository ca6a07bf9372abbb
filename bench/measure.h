/* One test, from its message sizes to its last check. */
#ifndef MESHBW_MEASURE_H
#define MESHBW_MEASURE_H

#include "bench/session.h"

/* Adds the plan's tests to the run, with no cell measured. */
void measure_declare(struct session *session);
bool measure_is_finished(const struct run_test *results);
/* Measures what the plan's test of this number lacks. Returns false when the run cannot go on. */
bool measure_test(struct session *session, int test);

#endif
