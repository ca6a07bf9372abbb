/* --nic in the terms of UCX_NET_DEVICES, which both UCX and the MPI libraries built on it read. */
#ifndef MESHBW_UCX_DEVICES_H
#define MESHBW_UCX_DEVICES_H

#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* UCX names an RDMA device by its port, as in mlx5_0:1. */
static inline void ucx_keep_to_nics(const char *nics)
{
    char devices[4096] = "";
    for (size_t used = 0; *nics && used < sizeof devices;) {
        char name[256];
        int length = (int)strcspn(nics, ",");
        snprintf(name, sizeof name, "%.*s", length, nics);
        nics += length + (nics[length] == ',');
        used += snprintf(devices + used, sizeof devices - used, "%s%s%s", name,
                         strchr(name, ':') || if_nametoindex(name) ? "" : ":1", *nics ? "," : "");
    }
    setenv("UCX_NET_DEVICES", devices, 1);
}

#endif
