/* Finding the hosts behind a shared link, and measuring what that link carries. */
#ifndef MESHBW_CONGESTION_H
#define MESHBW_CONGESTION_H

#include "bench/runner.h"

/* The schedule's figures as they stand, for congestion_explain(). The caller frees them. */
float *congestion_remember(const struct runner *runner, const struct schedule *schedule);
/*
 * Adds to the test's `congestion`, once the class's cells are what each pair gets alone. Where they
 * are not, `alone` is the GB/s to take for that, and else 0. False when the run cannot go on.
 */
bool congestion_explain(struct runner *runner, const struct schedule *schedule, int class,
                        const float *together, double alone);

#endif
