/* Taking up a stored run, if this job can measure the rest of it in the same way. */
#ifndef MESHBW_RESUME_H
#define MESHBW_RESUME_H

#include "bench/session.h"

/* Opens the session's store and run, and takes the run's options. Changes nothing on disk. */
bool resume_open(struct session *session, char why[WHY_BYTES]);
/* `now` describes this job's endpoints. */
bool resume_check_cluster(const struct run *stored, const struct run *now, char why[WHY_BYTES]);
/* As plan_build(), but refuses other tests or paths than the stored ones. */
bool resume_plan(struct session *session, char why[WHY_BYTES]);

/* The note of a run that ended early starts so. */
#define ENDED_EARLY "the run ended early: "

#endif
