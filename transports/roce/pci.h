/* A device's place on the PCI bus, from sysfs. */
#ifndef MESHBW_ROCE_PCI_H
#define MESHBW_ROCE_PCI_H

#include "transports/nearest_nic.h"
#include "transports/sysfs.h"

/* `device` is a device's folder, or a link to it. */
struct pci_place sysfs_pci_place(const char *device);
/*
 * GB/s on the wire of the narrowest PCIe link between the NIC and the GPU, or the CPU if `gpu` is
 * NULL; 0 if unknown.
 */
double sysfs_pcie_rate(const char *nic, const char *gpu);

#endif
