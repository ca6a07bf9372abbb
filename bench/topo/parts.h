/* Finding GPUs, NICs and NVLinks in hwloc's tree. */
#ifndef MESHBW_TOPO_PARTS_H
#define MESHBW_TOPO_PARTS_H

#include "bench/topo/machine.h"

/* Every NVIDIA GPU, and these devices too. Each is named by its place in PCI order. */
bool parts_find_gpus(struct machine *machine, const struct device *devices, int device_count,
                     char why[WHY_BYTES]);
bool parts_find_nics(struct machine *machine, char why[WHY_BYTES]);
/* From the matrix that an hwloc built with NVML records. */
void parts_find_nvlinks(struct machine *machine);
/* `object` is a PCI device, what a device off the bus hangs from, or NULL. */
bool parts_locate(const struct machine *machine, hwloc_obj_t object, struct part *part,
                  char why[WHY_BYTES]);
/* For a machine from a file, what rdma_manages_nvswitches() tells of this one. */
bool parts_manages_nvswitches(const struct part *nic);

#endif
