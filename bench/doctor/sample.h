/* Asking for the paths of a few pairs of each endpoint, where a run would ask for all. */
#ifndef MESHBW_DOCTOR_SAMPLE_H
#define MESHBW_DOCTOR_SAMPLE_H

#include "bench/fleet.h"
#include "report/run.h"

/*
 * Opens the transports that the pairs need, and marks them as used. Gives the run a class for each
 * answer. One that is not the best has `why` and `ends`, its pairs in a flat array, and has
 * `refused` if a run would not start.
 */
void sample_paths(struct fleet *fleet, struct run *run);

#endif
