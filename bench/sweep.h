/* --sweep: a test's bandwidth over message sizes, for each class of path. */
#ifndef MESHBW_SWEEP_H
#define MESHBW_SWEEP_H

#include "bench/runner.h"

/* After the test's cells. Sets its parameter "sweep". Returns false when the run cannot go on. */
bool sweep_test(struct runner *runner);

#endif
