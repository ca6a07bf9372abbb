/* This host's RDMA ports, and the one that an endpoint uses. */
#ifndef MESHBW_ROCE_PORTS_H
#define MESHBW_ROCE_PORTS_H

#include <infiniband/verbs.h>

#include "transports/nearest_nic.h"
#include "transports/plugin.h"

enum { FOLDER_BYTES = IBV_SYSFS_PATH_MAX + 16, GPU_FOLDER_BYTES = FOLDER_BYTES + 32 };

struct host_port {
    struct rdma_port port;
    struct ibv_device *device;
    uint8_t number;
    char folder[FOLDER_BYTES];     /* the port's, in sysfs */
    char pci_folder[FOLDER_BYTES]; /* its PCI function's */
    struct pci_place place;
    char data_direct_folder[FOLDER_BYTES]; /* where port.data_direct names a function */
    struct pci_place gpu_side;             /* of that function, or else `place` */
};

struct port_choice {
    struct host_port at;
    int index; /* in the host's list */
    struct port_use use;
    int up_count;                      /* of the host's ports */
    enum pci_distance distance;        /* from the endpoint's GPU, if it has one */
    enum pci_distance direct_distance; /* the same, by Data Direct; PCI_SYS without */
    char gpu_folder[GPU_FOLDER_BYTES]; /* in sysfs */
    char passed_over[32]; /* the unused port that alone shares a PCIe switch with the GPU */
    struct ibv_context *context;
};

void ports_list(const char *nics, struct port_list *out);
/* Chooses the endpoint's port and opens its device. */
bool ports_open(const struct transport_setup *setup, struct port_choice *out, struct error *error);

#endif
