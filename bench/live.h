/*
 * The commands that measure, or look at this machine. A build without MPI or hwloc has
 * live_absent.c in place of live.c. Each function gives the program's exit status.
 */
#ifndef MESHBW_LIVE_H
#define MESHBW_LIVE_H

#include "bench/options.h"

/* Follows the version. */
extern const char LIVE_VERSION_NOTE[];

/* A worker and the nvbandwidth command read their own arguments. False if this is neither. */
bool live_run_own_arguments(int argc, char **argv, int *status);
int live_refuse_usage(const struct options *options, const struct error *error);
int live_run(const struct options *options);

#endif
