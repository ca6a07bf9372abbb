/* What gpu-check proves. Expected data comes from the CPU, never from the kernels under test. */
#ifndef MESHBW_TESTS_GPU_CHECKS_H
#define MESHBW_TESTS_GPU_CHECKS_H

#include "tests/gpu/end.h"

void check_alone(struct end *end);

/* Both ends of a pair call this. */
void check_pair(struct end *end);

#endif
