/* Figures to hold the plugin's against, straight from the CUDA driver. Rates are in GB/s. */
#ifndef MESHBW_TESTS_GPU_REFERENCE_H
#define MESHBW_TESTS_GPU_REFERENCE_H

#include "transports/plugin.h"

/* The driver's own copy, at its best of a few. The GPU's context must be current. */
bool reference_copy_rate(void *to, const void *from, size_t bytes, double *out,
                         struct error *error);

/* What the memory's clock and bus allow a local copy, which reads and writes. 0 if not known. */
double reference_rated_copy(const struct device *device);

/* Whether two processes may use the GPU at once. */
bool reference_can_share(const struct device *device);

#endif
