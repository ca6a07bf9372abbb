/* What a run records about the job and its endpoints. */
#ifndef MESHBW_INVENTORY_H
#define MESHBW_INVENTORY_H

#include "bench/fleet.h"
#include "report/run.h"

/* A run with its endpoints, options and notes, and no tests. */
struct run *inventory_new_run(const struct fleet *fleet);
/* Once the workers are open. */
void inventory_add_bindings(const struct fleet *fleet, struct run *run);

#endif
