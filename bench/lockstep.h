/* Running one round on devices in lockstep, from rank 0. See lockstep_ops. */
#ifndef MESHBW_LOCKSTEP_H
#define MESHBW_LOCKSTEP_H

#include "bench/progress.h"
#include "bench/round.h"

/* In place of round_run(). `test` names the progress line while programs are compiled. */
void lockstep_run(struct fleet *fleet, const struct progress *progress, const char *test,
                  struct job *jobs, int count);

#endif
