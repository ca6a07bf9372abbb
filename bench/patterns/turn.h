/*
 * Measuring the flows of one turn together. One that fails takes the workers at its ends with it,
 * and so their other flows. It is tried alone, to tell a broken link from one that breaks under
 * load, and the turn is run again without it.
 */
#ifndef MESHBW_PATTERNS_TURN_H
#define MESHBW_PATTERNS_TURN_H

#include "bench/runner.h"

struct turn_runner {
    struct runner runner;
    uint8_t *strikes; /* by class, endpoint and side: flows in a row that failed alone */
};

/* Free `strikes` afterwards. */
struct turn_runner turn_runner_start(struct session *session, int test);
/* Tries the flow by itself, briefly. It does nothing for one that is known to fail. */
void turn_try_alone(struct turn_runner *turns, struct attempt *flow);
/* Gives a cell to each flow whose cell has not failed already, and reorders them. */
void turn_measure(struct turn_runner *turns, struct attempt *flows, size_t count);

#endif
