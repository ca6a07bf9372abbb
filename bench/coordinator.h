/* Rank 0's course through a run: set-up, tests, files, and the result. */
#ifndef MESHBW_COORDINATOR_H
#define MESHBW_COORDINATOR_H

#include "bench/control.h"

/* Returns the exit status, or aborts the job with it if the ranks cannot be stopped in order. */
enum exit_status coordinate(const struct options *options, struct control *control);

#endif
