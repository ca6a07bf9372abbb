/* One loaded test, turn by turn. */
#ifndef MESHBW_PATTERNS_LOADED_H
#define MESHBW_PATTERNS_LOADED_H

#include "bench/session.h"

/* Measures the turns that the plan's test of this number lacks. False when the run cannot go on. */
bool loaded_measure(struct session *session, int test);

#endif
