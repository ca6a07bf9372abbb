/* --sweep-sms: how few of a device's processors reach nearly the rate of all. */
#ifndef MESHBW_PROCESSORS_FEWEST_H
#define MESHBW_PROCESSORS_FEWEST_H

#include "bench/runner.h"

/*
 * After a test's cells are measured: sweeps the fastest pair of each class whose engine runs on
 * processors, and adds a note and a parameter. Returns false when the run cannot go on.
 */
bool fewest_processors_find(const struct runner *runner);

#endif
