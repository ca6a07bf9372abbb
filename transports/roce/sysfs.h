/* Reading the kernel's description of devices. */
#ifndef MESHBW_ROCE_SYSFS_H
#define MESHBW_ROCE_SYSFS_H

#include <stddef.h>

#include "transports/nearest_nic.h"

/* The file's first line. False, and empty, if it cannot be read. */
bool sysfs_text(const char *folder, const char *name, char *out, size_t size);
/* The number that the file starts with, or `otherwise`. */
double sysfs_number(const char *folder, const char *name, double otherwise);
bool sysfs_has(const char *folder, const char *name);
/* `device` is a device's folder, or a link to it. */
struct pci_place sysfs_pci_place(const char *device);
/* GB/s on the wire of the narrowest PCIe link between the device and its CPU; 0 if unknown. */
double sysfs_pcie_rate(const char *device);

#endif
