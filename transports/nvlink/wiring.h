/* How a GPU is connected, and how fast its parts can go. What is not known is 0. */
#ifndef MESHBW_NVLINK_WIRING_H
#define MESHBW_NVLINK_WIRING_H

#include "transports/nvlink/nvml_api.h"

enum { MAX_PCIE_GENERATION = 7 };

struct pcie_link {
    unsigned generation, width;
};

/* Rates are GB/s, one way, before the protocol's overhead. */
struct wiring {
    int link_numbers; /* every NVLink's number is below it */
    int links, active_links;
    double link_rate;
    bool switched;
    int fewest_to_peer, most_to_peer; /* active links, where they go straight to GPUs */
    bool ends_known;
    int end_count;
    struct nvml_pci ends[MAX_LINKS]; /* of those links */

    int c2c_links;
    double c2c_rate;           /* of them all */
    struct pcie_link pcie;     /* the best that GPU and slot allow; 0 where it carries no data */
    struct pcie_link host_way; /* the narrowest link between the GPU and the CPU */

    unsigned sm_mhz, memory_mhz; /* at most */
    unsigned cores, memory_bus_bits;
    bool time_shared; /* a vGPU */
};

struct wiring wiring_read(nvmlDevice_t gpu, const char *pci);

/* `link` cut down to the narrowest bridge above the device that has this folder in sysfs. */
struct pcie_link wiring_narrowest(const char *folder, struct pcie_link link);

double pcie_rate(struct pcie_link link);

#endif
