/* What would stop or spoil a run: `meshbw doctor`, and the same checks before a run measures. */
#ifndef MESHBW_DOCTOR_H
#define MESHBW_DOCTOR_H

#include "bench/fleet.h"
#include "report/run.h"

/* On rank 0. */
enum exit_status doctor_command(const struct options *options, struct control *control);

/* Prints the problems of `present`, this job's endpoints, and notes them in `run`. */
void doctor_warn(const struct fleet *fleet, struct run *present, struct run *run);
/* After fleet_start() has failed: names the hosts, if mixed versions of meshbw are the cause. */
void doctor_explain_start(struct fleet *fleet, struct error *error);

#endif
