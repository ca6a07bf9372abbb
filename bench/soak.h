/* Repeating the finished tests until --duration is up, to find links that flap, fade or corrupt. */
#ifndef MESHBW_SOAK_H
#define MESHBW_SOAK_H

#include "bench/session.h"

/* Runs at least one lap of every test. Returns false when the run cannot go on. */
bool soak_run(struct session *session);

#endif
