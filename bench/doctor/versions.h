/* Naming the hosts of a job whose ranks run different versions of meshbw. */
#ifndef MESHBW_DOCTOR_VERSIONS_H
#define MESHBW_DOCTOR_VERSIONS_H

#include "bench/doctor/exam.h"
#include "bench/fleet.h"

/* After fleet_start() has failed. Reports nothing if it failed for another reason. */
void versions_examine(struct fleet *fleet, struct exam *exam);

#endif
