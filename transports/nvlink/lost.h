/* GPUs that the host has, and CUDA cannot give. Left out, they would pass unnoticed. */
#ifndef MESHBW_NVLINK_LOST_H
#define MESHBW_NVLINK_LOST_H

#include "transports/plugin.h"

/*
 * Appends to the `count` working devices those that NVML says are lost, if the job was meant to
 * have more. They have no PCI address, and cannot be opened. Returns the new count.
 */
int lost_gpus_append(struct device devices[MAX_DEVICES], int count);

#endif
