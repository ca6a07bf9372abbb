#include "bench/topo/parts.h"

#include <stdlib.h>

enum {
    VENDOR_NVIDIA = 0x10de,
    CLASS_DISPLAY = 0x03, /* the upper byte of a PCI class */
    CLASS_INFINIBAND = 0x0207,
    CONNECTX_7 = 0x1021,
    PORT_ACTIVE = 4, /* as in /sys/class/infiniband/NAME/ports/N/state */
};

static void write_address(hwloc_obj_t object, char out[16])
{
    /* A bridge's upstream side lies where a device's attributes do. */
    const struct hwloc_pcidev_attr_s *pci = &object->attr->pcidev;
    snprintf(out, 16, "%04x:%02x:%02x.%x", pci->domain, pci->bus, pci->dev, pci->func & 7U);
}

// NOLINTNEXTLINE(misc-no-recursion): once for each bridge above it
static bool write_ancestry(hwloc_obj_t object, struct pci_place *place)
{
    char step[24];
    if (object->type == HWLOC_OBJ_BRIDGE &&
        object->attr->bridge.upstream_type == HWLOC_OBJ_BRIDGE_HOST)
        snprintf(step, sizeof step, "pci%04x:%02x", object->attr->bridge.downstream.pci.domain,
                 object->attr->bridge.downstream.pci.secondary_bus);
    else if (object->type == HWLOC_OBJ_BRIDGE || object->type == HWLOC_OBJ_PCI_DEVICE)
        write_address(object, step);
    else
        return true;
    if (!write_ancestry(object->parent, place))
        return false;
    size_t used = strlen(place->ancestry), room = sizeof place->ancestry - used;
    return (size_t)snprintf(place->ancestry + used, room, "%s%s", used ? "/" : "", step) < room;
}

/* -1 if its CPUs span several. GPU and CXL memory share CPUs with a node of a lower number. */
static int numa_node_of(hwloc_topology_t topology, hwloc_obj_t home)
{
    hwloc_obj_t first = nullptr;
    for (hwloc_obj_t node = nullptr;
         (node = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_NUMANODE, node));)
        if (hwloc_bitmap_intersects(node->complete_cpuset, home->complete_cpuset) &&
            (!first || node->os_index < first->os_index))
            first = node;
    hwloc_const_cpuset_t cpus =
        hwloc_bitmap_iszero(home->cpuset) ? home->complete_cpuset : home->cpuset;
    return first && hwloc_bitmap_isincluded(cpus, first->complete_cpuset) ? (int)first->os_index
                                                                          : -1;
}

bool parts_locate(const struct machine *machine, hwloc_obj_t object, struct part *part,
                  char why[WHY_BYTES])
{
    part->home = object ? hwloc_get_non_io_ancestor_obj(machine->topology, object)
                        : hwloc_get_root_obj(machine->topology);
    part->place.numa_node = numa_node_of(machine->topology, part->home);
    if (!object || object->type != HWLOC_OBJ_PCI_DEVICE)
        return true;
    part->object = object;
    write_address(object, part->pci);
    const char *model = hwloc_obj_get_info_by_name(object, "PCIDevice");
    if (model && *model)
        snprintf(part->model, sizeof part->model, "%s", model);
    else
        snprintf(part->model, sizeof part->model, "PCI device %04x:%04x",
                 object->attr->pcidev.vendor_id, object->attr->pcidev.device_id);
    return write_ancestry(object, &part->place) ||
           explain(why, "%s lies under more PCI bridges than the limit of 17", part->pci);
}

static struct gpu *add_gpu(struct machine *machine, hwloc_obj_t object, char why[WHY_BYTES])
{
    if (machine->gpu_count == MAX_DEVICES) {
        explain(why, "the machine has more GPUs than the limit of %d", MAX_DEVICES);
        return nullptr;
    }
    struct gpu *gpu = &machine->gpus[machine->gpu_count++];
    if (!parts_locate(machine, object, &gpu->part, why))
        return nullptr;
    for (hwloc_obj_t child = object ? object->io_first_child : nullptr; child;
         child = child->next_sibling) {
        const char *model = hwloc_obj_get_info_by_name(child, "GPUModel");
        if (model && *model) {
            snprintf(gpu->part.model, sizeof gpu->part.model, "%s", model);
            gpu->named = true;
        }
    }
    return gpu;
}

/* A domain can have more than four digits. */
static int by_address(const void *left, const void *right)
{
    const char *a = ((const struct gpu *)left)->part.pci,
               *b = ((const struct gpu *)right)->part.pci;
    return strlen(a) != strlen(b) ? (int)strlen(a) - (int)strlen(b) : strcmp(a, b);
}

bool parts_find_gpus(struct machine *machine, const struct device *devices, int device_count,
                     char why[WHY_BYTES])
{
    for (hwloc_obj_t pci = nullptr; (pci = hwloc_get_next_pcidev(machine->topology, pci));)
        if (pci->attr->pcidev.vendor_id == VENDOR_NVIDIA &&
            pci->attr->pcidev.class_id >> 8 == CLASS_DISPLAY && !add_gpu(machine, pci, why))
            return false;
    for (const struct device *device = devices; device < devices + device_count; device++) {
        if (!*device->pci || machine_find_gpu(machine, device->pci) >= 0)
            continue;
        struct gpu *gpu =
            add_gpu(machine, hwloc_get_pcidev_by_busidstring(machine->topology, device->pci), why);
        if (!gpu)
            return false;
        memcpy(gpu->part.pci, device->pci, sizeof gpu->part.pci);
    }
    qsort(machine->gpus, machine->gpu_count, sizeof *machine->gpus, by_address);
    for (int i = 0; i < machine->gpu_count; i++) {
        struct gpu *gpu = &machine->gpus[i];
        snprintf(gpu->part.name, sizeof gpu->part.name, "gpu%d", i);
        snprintf(gpu->file, sizeof gpu->file, "/dev/nvidia%d", i);
    }
    return true;
}

/* NULL past the last port, and in a file that records no states. */
static const char *port_state(hwloc_obj_t device, int port)
{
    char key[32];
    snprintf(key, sizeof key, "Port%dState", port);
    return hwloc_obj_get_info_by_name(device, key);
}

static bool add_port(struct machine *machine, hwloc_obj_t device, int port, char why[WHY_BYTES])
{
    if (machine->nic_count == MAX_PORTS)
        return explain(why, "the machine has more RDMA ports than the limit of %d", MAX_PORTS);
    struct nic *nic = &machine->nics[machine->nic_count++];
    if (port_state(device, 2))
        snprintf(nic->part.name, sizeof nic->part.name, "%s:%d", device->name, port);
    else
        snprintf(nic->part.name, sizeof nic->part.name, "%s", device->name);
    const char *state = port_state(device, port);
    nic->down = state && strtol(state, nullptr, 10) != PORT_ACTIVE;
    snprintf(nic->port, sizeof nic->port, "%s:%d", device->name, port);
    return parts_locate(machine, device->parent, &nic->part, why);
}

/* hwloc has neither the board's id nor its lanes, but two of generation 4 make 3.94 GB/s. */
bool parts_manages_nvswitches(const struct part *nic)
{
    const struct hwloc_pcidev_attr_s *pci = nic->object ? &nic->object->attr->pcidev : nullptr;
    return pci && pci->vendor_id == VENDOR_MELLANOX && pci->device_id == CONNECTX_7 &&
           pci->class_id == CLASS_INFINIBAND && pci->linkspeed > 0 && pci->linkspeed < 4;
}

static int by_name(const void *left, const void *right)
{
    return strverscmp(((const struct nic *)left)->part.name,
                      ((const struct nic *)right)->part.name);
}

bool parts_find_nics(struct machine *machine, char why[WHY_BYTES])
{
    for (hwloc_obj_t device = nullptr;
         (device = hwloc_get_next_osdev(machine->topology, device));) {
        if (device->attr->osdev.type != HWLOC_OBJ_OSDEV_OPENFABRICS || !device->name)
            continue;
        for (int port = 1; port == 1 || port_state(device, port); port++)
            if (!add_port(machine, device, port, why))
                return false;
    }
    qsort(machine->nics, machine->nic_count, sizeof *machine->nics, by_name);
    return true;
}
