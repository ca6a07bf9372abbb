/* Asking the hardware about itself, and recording that with each endpoint. */
#ifndef MESHBW_INSPECT_H
#define MESHBW_INSPECT_H

#include "bench/fleet.h"
#include "report/run.h"

/* Before any device is opened. Refuses those that another job uses, unless the run is forced. */
bool inspect_devices(struct fleet *fleet, struct run *run, struct error *error);
/* Once the buffers are attached. */
void inspect_transports(struct fleet *fleet, struct run *run);
/* Records the counters again, and whatever has changed. */
void inspect_afterwards(struct fleet *fleet, struct run *run);

#endif
