/* Trying a device's failed flow from host memory, to tell its own fault from the network's. */
#ifndef MESHBW_HOST_TWIN_H
#define MESHBW_HOST_TWIN_H

#include "bench/runner.h"

/* Adds the answer to the cause of each new failure among one round's attempts. */
void host_twin_explain(const struct runner *runner, struct attempt *attempts, size_t count);

#endif
