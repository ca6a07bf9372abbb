/* Multicast between the two ends of a pair. */
#ifndef MESHBW_TESTS_GPU_TEAM_H
#define MESHBW_TESTS_GPU_TEAM_H

#include "tests/gpu/end.h"

/* The first end drives. */
void check_team(struct end *end, const char *subject);

#endif
