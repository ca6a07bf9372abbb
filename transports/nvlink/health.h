/* What NVML says of a GPU's state. It neither starts CUDA nor loads the GPU. */
#ifndef MESHBW_NVLINK_HEALTH_H
#define MESHBW_NVLINK_HEALTH_H

#include "transports/plugin.h"

void health_inspect(const struct device *device, struct inspection *out);

#endif
