/* Asking a transport that can to test its way to a peer, and the rule that reports what it found.
 */
#ifndef MESHBW_DOCTOR_PROBES_H
#define MESHBW_DOCTOR_PROBES_H

#include "bench/doctor/rules.h"
#include "bench/fleet.h"

/* Tries each endpoint with two that are half the job away, and leaves the result in its `about`. */
void probe_routes(struct fleet *fleet, struct run *run);
rule check_routes;

#endif
