#include "transports/roce/pci.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Where the host bridge's name starts, or NULL. */
static const char *find_host_bridge(const char *path)
{
    for (const char *at = path; (at = strstr(at, "/pci")); at++)
        if (fnmatch("/pci[0-9a-f][0-9a-f][0-9a-f][0-9a-f]*:*", at, 0) == 0)
            return at + 1;
    return NULL;
}

struct pci_place sysfs_pci_place(const char *device)
{
    struct pci_place place = {.numa_node = (int)sysfs_number(device, "numa_node")};
    char path[PATH_MAX];
    const char *bridge = realpath(device, path) ? find_host_bridge(path) : NULL;
    snprintf(place.ancestry, sizeof place.ancestry, "%s", bridge ? bridge : "");
    return place;
}

double sysfs_pcie_rate(const char *device)
{
    char path[PATH_MAX];
    const char *bridge = realpath(device, path) ? find_host_bridge(path) : NULL;
    double least = 0;
    for (char *end; bridge && (end = strrchr(path, '/')) > bridge; *end = '\0') {
        double transfers = sysfs_number(path, "current_link_speed"); /* GT/s */
        double coding = transfers < 8 ? 8.0 / 10 : 128.0 / 130;
        double rate = transfers * sysfs_number(path, "current_link_width") * coding / 8;
        if (transfers > 0 && rate > 0 && (least == 0 || rate < least))
            least = rate;
    }
    return least;
}
