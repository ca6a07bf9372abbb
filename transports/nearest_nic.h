/* Which NIC each GPU uses. The roce plugin and `meshbw topo` must agree, so both ask here. */
#ifndef MESHBW_NEAREST_NIC_H
#define MESHBW_NEAREST_NIC_H

#include <string.h>

struct pci_place {
    /*
     * The host bridge, each bridge below it and the device, as under /sys/devices:
     * "pci0000:16/0000:16:01.0/0000:17:00.0". Empty for a device that is on no PCI bus.
     */
    char ancestry[256];
    int numa_node; /* -1 if unknown */
    double speed;  /* of a NIC's port, in any one unit; 0 if unknown */
};

/* As nvidia-smi topo -m names them, nearest first. */
enum pci_distance { PCI_PIX, PCI_PXB, PCI_PHB, PCI_NODE, PCI_SYS };

static inline const char *pci_distance_name(enum pci_distance distance)
{
    static const char *const names[] = {
        [PCI_PIX] = "PIX",   [PCI_PXB] = "PXB", [PCI_PHB] = "PHB",
        [PCI_NODE] = "NODE", [PCI_SYS] = "SYS",
    };
    return names[distance];
}

static inline int pci_depth(const struct pci_place *place)
{
    int depth = *place->ancestry != '\0';
    for (const char *at = place->ancestry; *at; at++)
        depth += *at == '/';
    return depth;
}

static inline int pci_shared_depth(const struct pci_place *a, const struct pci_place *b)
{
    int depth = 0;
    for (const char *left = a->ancestry, *right = b->ancestry; *left && *right; depth++) {
        size_t length = strcspn(left, "/");
        if (length != strcspn(right, "/") || strncmp(left, right, length) != 0)
            break;
        left += length + (left[length] == '/');
        right += length + (right[length] == '/');
    }
    return depth;
}

static inline enum pci_distance pci_distance(const struct pci_place *a, const struct pci_place *b)
{
    int shared = pci_shared_depth(a, b);
    if (shared == 0)
        return a->numa_node == b->numa_node && *a->ancestry && *b->ancestry ? PCI_NODE : PCI_SYS;
    if (shared == 1)
        return PCI_PHB;
    /* Below a switch's upstream port lie a downstream port and the device. */
    return pci_depth(a) - shared <= 2 && pci_depth(b) - shared <= 2 ? PCI_PIX : PCI_PXB;
}

static inline const char *pci_address(const struct pci_place *place)
{
    const char *slash = strrchr(place->ancestry, '/');
    return slash ? slash + 1 : place->ancestry;
}

/* The nearest; then the least used, the fastest, the closest in the tree, the lowest address. */
static inline int nearest_nic_for(const struct pci_place *gpu, const struct pci_place *nics,
                                  int nic_count, const int *chosen, int gpu_count)
{
    int best = -1, best_users = 0;
    for (int nic = 0; nic < nic_count; nic++) {
        int users = 0;
        for (int i = 0; i < gpu_count; i++)
            users += chosen[i] == nic;
        const struct pci_place *next = &nics[nic], *held = &nics[best < 0 ? nic : best];
        int order = (int)pci_distance(gpu, next) - (int)pci_distance(gpu, held);
        order = order ? order : users - best_users;
        order = order ? order : (next->speed < held->speed) - (next->speed > held->speed);
        order = order ? order : pci_shared_depth(gpu, held) - pci_shared_depth(gpu, next);
        order = order ? order : strcmp(pci_address(next), pci_address(held));
        if (best < 0 || order < 0)
            best = nic, best_users = users;
    }
    return best;
}

/*
 * Sets chosen[g] to an index into `nics`, or to -1 if there are none. Give every GPU of the host,
 * visible to the job or not, and an entry for each port that is up and that --nic allows. The
 * order of either list matters only among ports of one PCI function.
 */
static inline void nearest_nics(const struct pci_place *gpus, int gpu_count,
                                const struct pci_place *nics, int nic_count, int *chosen)
{
    for (int gpu = 0; gpu < gpu_count; gpu++)
        chosen[gpu] = -1;
    /* GPUs with a near NIC choose first, so that far ones spread over what is left. */
    for (int turn = 0; turn < gpu_count && nic_count; turn++) {
        int first = -1, first_nic = -1;
        for (int gpu = 0; gpu < gpu_count; gpu++) {
            if (chosen[gpu] >= 0)
                continue;
            int nic = nearest_nic_for(&gpus[gpu], nics, nic_count, chosen, gpu_count), order = -1;
            if (first >= 0) {
                order = (int)pci_distance(&gpus[gpu], &nics[nic]) -
                        (int)pci_distance(&gpus[first], &nics[first_nic]);
                order = order ? order : strcmp(pci_address(&gpus[gpu]), pci_address(&gpus[first]));
            }
            if (order < 0)
                first = gpu, first_nic = nic;
        }
        chosen[first] = first_nic;
    }
}

#endif
