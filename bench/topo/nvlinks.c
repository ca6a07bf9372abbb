/* Counting NVLinks from hwloc's matrix, which holds only the sum of their bandwidths. */
#include "bench/topo/parts.h"

/* The first PCI device id of each generation. */
enum { FIRST_VOLTA = 0x1d80, FIRST_TURING = 0x1e00, FIRST_BLACKWELL = 0x2900 };

/* The MB/s that hwloc adds for each link, or 0 where that is in doubt. */
static unsigned link_bandwidth(const struct machine *machine, const struct gpu *gpu)
{
    unsigned id = gpu->part.object->attr->pcidev.device_id;
    if (id < FIRST_TURING)
        return id < FIRST_VOLTA ? 20000 : 25000;
    /* That release alone counted the links of some later GPUs double. */
    const char *writer =
        hwloc_obj_get_info_by_name(hwloc_get_root_obj(machine->topology), "hwlocVersion");
    if (writer && strcmp(writer, "2.9.0") == 0)
        return 0;
    return id < FIRST_BLACKWELL ? 25000 : 50000;
}

/* The matrix names a GPU by its NVML device. -1 for a switch or a CPU. */
static int gpu_of(const struct machine *machine, hwloc_obj_t object)
{
    for (int i = 0; object && object->parent && i < machine->gpu_count; i++)
        if (machine->gpus[i].part.object == object->parent)
            return i;
    return -1;
}

static bool is_switch(hwloc_obj_t object)
{
    return object && object->type == HWLOC_OBJ_PCI_DEVICE && object->subtype &&
           strcmp(object->subtype, "NVSwitch") == 0;
}

static void count_links(const struct machine *machine, const struct hwloc_distances_s *matrix,
                        unsigned row, struct gpu *gpu)
{
    unsigned each = link_bandwidth(machine, gpu);
    gpu->links_known = each != 0;
    for (unsigned column = 0; gpu->links_known && column < matrix->nbobjs; column++) {
        if (column == row)
            continue;
        hwloc_uint64_t bandwidth = matrix->values[row * matrix->nbobjs + column];
        gpu->links_known = bandwidth % each == 0 && bandwidth / each <= MAX_DEVICE_LINKS;
        int peer = gpu_of(machine, matrix->objs[column]), links = (int)(bandwidth / each);
        if (gpu->links_known && peer >= 0)
            gpu->direct_links[peer] = links;
        else if (gpu->links_known && is_switch(matrix->objs[column]))
            gpu->switch_links += links;
    }
}

void parts_find_nvlinks(struct machine *machine)
{
    struct hwloc_distances_s *matrix = nullptr;
    unsigned count = 1;
    if (hwloc_distances_get_by_name(machine->topology, "NVLinkBandwidth", &count, &matrix, 0) !=
            0 ||
        !count)
        return;
    for (unsigned row = 0; row < matrix->nbobjs; row++) {
        int gpu = gpu_of(machine, matrix->objs[row]);
        if (gpu >= 0)
            count_links(machine, matrix, row, &machine->gpus[gpu]);
    }
    hwloc_distances_release(machine->topology, matrix);
}
