#include "transports/roce/pci.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

/* Where the host bridge's name starts, or NULL. */
static const char *find_host_bridge(const char *path)
{
    for (const char *at = path; (at = strstr(at, "/pci")); at++)
        if (fnmatch("/pci[0-9a-f][0-9a-f][0-9a-f][0-9a-f]*:*", at, 0) == 0)
            return at + 1;
    return nullptr;
}

struct pci_place sysfs_pci_place(const char *device)
{
    struct pci_place place = {.numa_node = (int)sysfs_number(device, "numa_node")};
    char path[PATH_MAX];
    const char *bridge = realpath(device, path) ? find_host_bridge(path) : nullptr;
    snprintf(place.ancestry, sizeof place.ancestry, "%s", bridge ? bridge : "");
    return place;
}

/* The narrowest link of the device and the bridges above it, `count` in all, by that file's speed.
 */
static double narrowest(const char *device, int count, const char *speed_file)
{
    char path[PATH_MAX];
    double least = 0;
    if (!realpath(device, path))
        return 0;
    for (; count > 0; count--, *strrchr(path, '/') = '\0') {
        double transfers = sysfs_number(path, speed_file); /* GT/s */
        double coding = transfers < 8 ? 8.0 / 10 : 128.0 / 130;
        double rate = transfers * sysfs_number(path, "current_link_width") * coding / 8;
        if (transfers > 0 && rate > 0 && (least == 0 || rate < least))
            least = rate;
    }
    return least;
}

double sysfs_pcie_rate(const char *nic, const char *gpu)
{
    struct pci_place of_nic = sysfs_pci_place(nic), of_gpu = gpu ? sysfs_pci_place(gpu) : of_nic;
    /* A shared switch's own link leads up, and carries none of the data. */
    int shared = gpu ? MAX(pci_shared_depth(&of_nic, &of_gpu), 1) : 1;
    double rate = narrowest(nic, pci_depth(&of_nic) - shared, "current_link_speed");
    if (!gpu)
        return rate;
    /* An idle GPU trains its link down. */
    double gpu_rate = narrowest(gpu, pci_depth(&of_gpu) - shared, "max_link_speed");
    return MIN(rate, gpu_rate);
}
