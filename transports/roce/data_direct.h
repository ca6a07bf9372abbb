/*
 * Data Direct. On Grace, a ConnectX-8 hangs from the CPU, and has a second PCI function on the
 * GPU's own PCIe link. Memory that is registered for that function is reached without the CPU.
 */
#ifndef MESHBW_ROCE_DATA_DIRECT_H
#define MESHBW_ROCE_DATA_DIRECT_H

#include <infiniband/verbs.h>

/* Finds the sysfs folder of the device's second function. `sysfs` is where that is mounted. */
bool data_direct_find(struct ibv_device *device, const char *sysfs, char *out, size_t size);
/* As ibv_reg_dmabuf_mr(), for a device that has one. The dma-buf must be mapped over PCIe. */
struct ibv_mr *data_direct_register(struct ibv_pd *domain, uint64_t offset, size_t bytes,
                                    uint64_t address, int fd, int access);

#endif
