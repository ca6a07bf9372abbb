#include "transports/roce/ports.h"

#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/param.h>

#include "transports/rdma_sysfs.h"
#include "transports/roce/data_direct.h"
#include "transports/roce/pci.h"

struct host_ports {
    struct ibv_device **devices; /* NULL where the kernel has no RDMA */
    bool overflowed;
    int count;
    struct host_port items[MAX_RDMA_PORTS];
};

/* By its own name, its device's, or that of a network interface on it. */
static bool is_named(const struct host_port *at, const char *nics)
{
    bool named = names_include(nics, at->port.name) || names_include(nics, at->device->name);
    glob_t found = sysfs_find(at->folder, "gid_attrs/ndevs/*");
    for (size_t i = 0; i < found.gl_pathc && !named; i++) {
        char interface[32];
        sysfs_text("", found.gl_pathv[i], interface, sizeof interface);
        named = names_include(nics, interface);
    }
    globfree(&found);
    found = sysfs_find(at->pci_folder, "net/*");
    for (size_t i = 0; i < found.gl_pathc && !named; i++)
        named = names_include(nics, basename(found.gl_pathv[i])) &&
                sysfs_number(found.gl_pathv[i], "dev_port") + 1 == at->number;
    globfree(&found);
    return named;
}

/* A virtual function beside its physical one is the same cable, and is kept for some guest. */
static bool repeats_a_port(const struct ibv_device *device, struct ibv_device **devices)
{
    char name[PATH_MAX];
    for (; *devices; devices++) {
        snprintf(name, sizeof name, "device/physfn/infiniband/%s", (*devices)->name);
        if (sysfs_has(device->ibdev_path, name))
            return true;
    }
    return false;
}

static struct host_port describe(struct ibv_device *device, const char *folder)
{
    struct host_port at = {.device = device,
                           .number = (uint8_t)strtol(basename(folder), nullptr, 10)};
    snprintf(at.folder, sizeof at.folder, "%s", folder);
    snprintf(at.pci_folder, sizeof at.pci_folder, "%s/device", device->ibdev_path);
    /* Soft-RoCE has a `parent`, and some kernels give it that interface's PCI device. */
    if (!sysfs_has(device->ibdev_path, "parent"))
        at.place = sysfs_pci_place(at.pci_folder);
    at.gpu_side = at.place;
    at.port = (struct rdma_port){.guid = be64toh(ibv_get_device_guid(device)),
                                 .gbit = (float)rdma_gigabits(device->ibdev_path, folder),
                                 .up = sysfs_number(folder, "state") == IBV_PORT_ACTIVE};
    snprintf(at.port.name, sizeof at.port.name, "%.27s:%d", device->name, at.number);
    snprintf(at.port.pci, sizeof at.port.pci, "%s", pci_address(&at.place));
    return at;
}

static int by_position(const void *left, const void *right)
{
    const struct rdma_port *a = &((const struct host_port *)left)->port;
    const struct rdma_port *b = &((const struct host_port *)right)->port;
    int order = strcmp(a->pci, b->pci);
    return order ? order : strverscmp(a->name, b->name);
}

/* From sysfs alone: opening a device takes long, and every worker of a host does this at once. */
static void find_ports(const char *nics, struct host_ports *out)
{
    out->devices = ibv_get_device_list(nullptr);
    out->count = 0;
    out->overflowed = false;
    for (struct ibv_device **device = out->devices; device && *device; device++) {
        /* iWARP and EFA have no RC queue pairs that can be connected by hand. */
        if ((*device)->transport_type != IBV_TRANSPORT_IB ||
            (!nics && repeats_a_port(*device, out->devices)))
            continue;
        glob_t found = sysfs_find((*device)->ibdev_path, "ports/*");
        for (size_t i = 0; i < found.gl_pathc; i++) {
            struct host_port at = describe(*device, found.gl_pathv[i]);
            if (nics ? !is_named(&at, nics)
                     : rdma_manages_nvswitches((*device)->ibdev_path, at.folder))
                continue;
            if (out->count == MAX_RDMA_PORTS)
                out->overflowed = true;
            else
                out->items[out->count++] = at;
        }
        globfree(&found);
    }
    qsort(out->items, out->count, sizeof *out->items, by_position);
}

/* The length of the path at which sysfs is mounted, with which the device's own starts. */
static int sysfs_length(const struct ibv_device *device)
{
    const char *class = strstr(device->ibdev_path, "/class/infiniband/");
    return class ? (int)(class - device->ibdev_path) : 0;
}

static void find_gpu_sides(struct host_ports *ports)
{
    for (struct host_port *at = ports->items; at < ports->items + ports->count; at++) {
        char sysfs[IBV_SYSFS_PATH_MAX];
        snprintf(sysfs, sizeof sysfs, "%.*s", sysfs_length(at->device), at->device->ibdev_path);
        if (!data_direct_find(at->device, sysfs, at->data_direct_folder, FOLDER_BYTES))
            continue;
        at->gpu_side = sysfs_pci_place(at->data_direct_folder);
        snprintf(at->port.data_direct, sizeof at->port.data_direct, "%s",
                 pci_address(&at->gpu_side));
    }
}

static void release(struct host_ports *ports)
{
    if (ports->devices)
        ibv_free_device_list(ports->devices);
}

void ports_list(const char *nics, struct port_list *out)
{
    struct host_ports ports;
    find_ports(nics, &ports);
    find_gpu_sides(&ports);
    out->count = ports.overflowed ? 0 : ports.count;
    for (int i = 0; i < out->count; i++)
        out->ports[i] = ports.items[i].port;
    release(&ports);
}

/* ---- Choosing ---- */

/* The host's GPUs of this one's model, seen by the job or not. Returns this one's place, or -1. */
static int find_gpus(const struct host_port *any, const char *pci, struct pci_place *out,
                     int *count, char own[GPU_FOLDER_BYTES])
{
    char bus[GPU_FOLDER_BYTES - 16];
    snprintf(bus, sizeof bus, "%.*s/bus/pci/devices", sysfs_length(any->device),
             any->device->ibdev_path);
    snprintf(own, GPU_FOLDER_BYTES, "%s/%.15s", bus, pci);
    double vendor = sysfs_number(own, "vendor"), model = sysfs_number(own, "device");
    int position = -1;
    glob_t found = sysfs_find(bus, "*");
    *count = 0;
    for (char **at = found.gl_pathv; at && *at && *count < MAX_DEVICES; at++) {
        if (vendor < 0 || sysfs_number(*at, "vendor") != vendor ||
            sysfs_number(*at, "device") != model)
            continue;
        if (strcmp(*at, own) == 0)
            position = *count;
        out[(*count)++] = sysfs_pci_place(*at);
    }
    globfree(&found);
    return position;
}

/* A second port that was never cabled is no such port: its card's first is as near. */
static void find_passed_over(const struct host_ports *ports, const struct pci_place *gpu,
                             struct port_choice *out)
{
    for (int i = ports->count - 1; i >= 0 && MIN(out->distance, out->direct_distance) > PCI_PXB;
         i--)
        if (!ports->items[i].port.up && pci_distance(gpu, &ports->items[i].gpu_side) <= PCI_PXB)
            memcpy(out->passed_over, ports->items[i].port.name, sizeof out->passed_over);
}

/* Of the ports numbered in `usable`, the one for the endpoint. */
static int pick(const struct host_ports *ports, const int *usable, int count,
                const struct device *device, struct port_choice *out)
{
    out->distance = device->kind == MEMORY_HOST ? PCI_PIX : PCI_SYS;
    out->direct_distance = PCI_SYS;
    if (device->is_port)
        return device->ordinal;
    struct pci_place gpus[MAX_DEVICES], nics[MAX_RDMA_PORTS];
    int gpu_count = 0, chosen[MAX_DEVICES];
    int own =
        *device->pci ? find_gpus(ports->items, device->pci, gpus, &gpu_count, out->gpu_folder) : -1;
    if (own < 0)
        return usable[device->ordinal % count];
    for (int i = 0; i < count; i++) {
        nics[i] = ports->items[usable[i]].gpu_side;
        /* A rail's tier stands still when its port slows down or dies, and so must the choice. */
        nics[i].speed = device->port_plan.count
                            ? (double)(PORT_TIERS - device->port_plan.uses[usable[i]].tier)
                            : ports->items[usable[i]].port.gbit;
    }
    nearest_nics(gpus, gpu_count, nics, count, chosen);
    const struct host_port *taken = &ports->items[usable[chosen[own]]];
    out->distance = pci_distance(&gpus[own], &taken->place);
    if (*taken->port.data_direct)
        out->direct_distance = pci_distance(&gpus[own], &taken->gpu_side);
    find_passed_over(ports, &gpus[own], out);
    return usable[chosen[own]];
}

static bool explain_absence(const struct host_ports *ports, const char *nics, struct error *error)
{
    if (ports->count)
        return fail(error, ERROR_UNSUPPORTED, "no RDMA port is up; see 'rdma link'");
    if (nics)
        return fail(error, ERROR_UNSUPPORTED, "there is no RDMA device among --nic %s", nics);
    bool hidden = false;
    glob_t found = sysfs_find("/sys/class/infiniband", "*/ports/*");
    for (size_t i = 0; i < found.gl_pathc && !(ports->devices && *ports->devices); i++)
        hidden |= sysfs_number(found.gl_pathv[i], "state") == IBV_PORT_ACTIVE;
    globfree(&found);
    if (hidden)
        return fail(error, ERROR_FAILED,
                    "an RDMA port is up, but libibverbs lists no device; load ib_uverbs, install "
                    "the NIC's provider (ibverbs-providers), and give a container /dev/infiniband");
    return fail(error, ERROR_UNSUPPORTED, "there is no RDMA device for RoCE or InfiniBand");
}

static bool choose(const struct host_ports *ports, const struct transport_setup *setup,
                   struct port_choice *out, struct error *error)
{
    const struct port_plan *plan = &setup->device->port_plan;
    if (ports->overflowed)
        return fail(error, ERROR_FAILED, "there are more than %d RDMA ports; name some with --nic",
                    MAX_RDMA_PORTS);
    if (plan->count && plan->count != ports->count)
        return fail(error, ERROR_FAILED,
                    "the host had %d RDMA ports when the run began, and this rank now sees %d; see "
                    "dmesg, and let every rank see them all",
                    plan->count, ports->count);
    /* A dead port of a live rail keeps its endpoint, so that the cells show it. */
    int usable[MAX_RDMA_PORTS], count = 0;
    for (int i = 0; i < ports->count; i++) {
        out->up_count += ports->items[i].port.up;
        if (plan->count ? plan->uses[i].rail >= 0 : ports->items[i].port.up)
            usable[count++] = i;
    }
    if (!count)
        return explain_absence(ports, setup->nics, error);
    out->index = pick(ports, usable, count, setup->device, out);
    out->at = ports->items[out->index];
    out->use = plan->count ? plan->uses[out->index] : (struct port_use){(signed char)out->index, 0};
    out->context = ibv_open_device(out->at.device);
    return out->context ||
           fail(error, ERROR_FAILED,
                "ibv_open_device of %s: %m; this user needs to read and write /dev/infiniband/%s",
                out->at.device->name, out->at.device->dev_name);
}

bool ports_open(const struct transport_setup *setup, struct port_choice *out, struct error *error)
{
    struct host_ports ports;
    find_ports(setup->nics, &ports);
    if (setup->device->kind != MEMORY_HOST)
        find_gpu_sides(&ports);
    bool opened = choose(&ports, setup, out, error);
    release(&ports);
    return opened;
}
