/* What sysfs says of an RDMA device, for every transport that may use one. */
#ifndef MESHBW_RDMA_SYSFS_H
#define MESHBW_RDMA_SYSFS_H

#include "transports/names.h"
#include "transports/sysfs.h"

/* `device` is the folder in class/infiniband, and `port` one in its `ports`. */

static inline bool rdma_is_ethernet(const char *port)
{
    char layer[16];
    sysfs_text(port, "link_layer", layer, sizeof layer);
    return strcmp(layer, "Ethernet") == 0;
}

/*
 * An HGX B200 or B300 manages its NVSwitches through a ConnectX-7, whose ports are up and lead to
 * no other host. Only root can read the mark in its VPD. It has a board id of its own, and two
 * PCIe lanes, fewer than any InfiniBand adapter for data.
 */
static inline bool rdma_manages_nvswitches(const char *device, const char *port)
{
    char board[32];
    sysfs_text(device, "board_id", board, sizeof board);
    return (*board && names_include("MT_0000001121,NVD0000000079", board)) ||
           (!rdma_is_ethernet(port) && sysfs_number(device, "device/max_link_width") == 2);
}

/*
 * The port's speed in Gb/s; negative if it states none. `rate` is in InfiniBand's steps, into which
 * some Ethernet drivers round their speed: on older kernels, all above 40 Gb/s to 100.
 */
static inline double rdma_gigabits(const char *device, const char *port)
{
    double megabits = -1;
    glob_t gids = rdma_is_ethernet(port) ? sysfs_find(port, "gid_attrs/ndevs/*") : (glob_t){0};
    char interface[32] = "", folder[PATH_MAX];
    for (size_t i = 0; i < gids.gl_pathc && !*interface; i++)
        sysfs_text(port, gids.gl_pathv[i] + strlen(port), interface, sizeof interface);
    globfree(&gids);
    const char *class = strstr(device, "/infiniband/");
    if (*interface && class) {
        snprintf(folder, sizeof folder, "%.*s/net/%s", (int)(class - device), device, interface);
        megabits = sysfs_number(folder, "speed");
    }
    return megabits > 0 ? megabits / 1000 : sysfs_number(port, "rate");
}

#endif
