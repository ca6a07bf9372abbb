#include "bench/topo/machine.h"

#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "bench/plugins.h"
#include "bench/topo/choice.h"
#include "bench/topo/load.h"
#include "bench/topo/parts.h"
#include "report/alloc.h"
#include "report/run.h"

enum { VENDOR_AMAZON = 0x1d0f, DATA_DIRECT_FUNCTION = 0x2100 };

void add_note(json_t *notes, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = format_text_list(format, arguments);
    va_end(arguments);
    json_array_append_new(notes, run_text(text));
    free(text);
}

int machine_find_gpu(const struct machine *machine, const char *pci)
{
    for (int i = 0; i < machine->gpu_count; i++)
        if (strcmp(machine->gpus[i].part.pci, pci) == 0)
            return i;
    return -1;
}

int machine_nvlinks(const struct machine *machine, int a, int b)
{
    const struct gpu *first = &machine->gpus[a], *second = &machine->gpus[b];
    if (!first->links_known || !second->links_known)
        return 0;
    return first->direct_links[b] + MIN(first->switch_links, second->switch_links);
}

static const struct part *machine_part(const struct machine *machine, int index)
{
    return index < machine->gpu_count ? &machine->gpus[index].part
                                      : &machine->nics[index - machine->gpu_count].part;
}

const char *machine_distance(const struct machine *machine, int a, int b, char out[DISTANCE_BYTES])
{
    if (a == b)
        return "X";
    int links = MAX(a, b) < machine->gpu_count ? machine_nvlinks(machine, a, b) : 0;
    if (links) {
        snprintf(out, DISTANCE_BYTES, "NV%d", links);
        return out;
    }
    const struct part *first = machine_part(machine, a), *second = machine_part(machine, b);
    enum pci_distance distance = pci_distance(&first->place, &second->place);
    bool unplaced = first->place.numa_node < 0 || second->place.numa_node < 0;
    bool may_share_a_node =
        hwloc_bitmap_intersects(first->home->complete_cpuset, second->home->complete_cpuset);
    if (!first->object || !second->object || (distance > PCI_PHB && unplaced && may_share_a_node))
        return "?";
    return pci_distance_name(distance);
}

static void take_device(struct machine *machine, const struct memory_ops *memory,
                        const struct device *device, struct error *no_links)
{
    if (!*device->pci && device->ordinal >= 0) {
        add_note(machine->notes, "the driver gives %s no PCI address", device->name);
        return;
    }
    if (!*device->pci) {
        add_note(machine->notes, "the driver lists %s, but cannot reach it", device->name);
        machine->has_lost_gpu = true;
        return;
    }
    struct gpu *gpu = &machine->gpus[machine_find_gpu(machine, device->pci)];
    if (!gpu->hidden)
        return; /* another share of the same GPU */
    gpu->hidden = false;
    gpu->named = true;
    snprintf(gpu->part.name, sizeof gpu->part.name, "%s", device->name);
    snprintf(gpu->part.model, sizeof gpu->part.model, "%s", device->model);
    if (!memory->attachment)
        return;

    struct attachment attachment = {0};
    gpu->links_known = memory->attachment(device, &attachment, no_links);
    gpu->file_known = *attachment.file;
    if (gpu->file_known)
        memcpy(gpu->file, attachment.file, sizeof gpu->file);
    gpu->switch_links = attachment.switch_links;
    for (int link = 0; link < attachment.peer_links; link++) {
        int peer = machine_find_gpu(machine, attachment.peers[link]);
        if (peer >= 0)
            gpu->direct_links[peer]++;
    }
}

static bool find_own_gpus(struct machine *machine, char why[WHY_BYTES])
{
    struct device devices[MAX_DEVICES];
    char owner[PLUGIN_NAME_BYTES];
    struct error error;
    int count = plugins_list_devices(devices, owner, &error);
    if (!parts_find_gpus(machine, devices, count, why))
        return false;
    if (!count) {
        if (machine->gpu_count || error.kind != ERROR_UNSUPPORTED)
            add_note(machine->notes, "no driver lists a GPU, so NVLinks are unknown: %s",
                     error.text);
        return true;
    }
    for (struct gpu *gpu = machine->gpus; gpu < machine->gpus + machine->gpu_count; gpu++) {
        gpu->hidden = true;
        memcpy(gpu->part.name, gpu->part.pci, sizeof gpu->part.pci);
    }
    const struct memory_ops *memory = plugins_load(owner, &error)->memory;
    struct error no_links = {0};
    for (int i = 0; i < count; i++)
        take_device(machine, memory, &devices[i], &no_links);
    if (*no_links.text)
        add_note(machine->notes, "a GPU whose NVLinks are unknown shows its PCIe distance: %s",
                 no_links.text);
    if (machine_hidden_gpus(machine))
        add_note(machine->notes,
                 "the driver shows this process %d of %d GPUs; the others go by PCI address, and "
                 "their NVLinks are unknown",
                 machine->gpu_count - machine_hidden_gpus(machine), machine->gpu_count);
    return true;
}

int machine_hidden_gpus(const struct machine *machine)
{
    int count = 0;
    for (int i = 0; i < machine->gpu_count; i++)
        count += machine->gpus[i].hidden;
    return count;
}

static bool find_recorded_gpus(struct machine *machine, char why[WHY_BYTES])
{
    if (!hwloc_get_next_pcidev(machine->topology, nullptr))
        return explain(why,
                       "%s has no PCI devices, so no GPU or NIC: it was exported without I/O. "
                       "Export it with " EXPORT_COMMAND,
                       machine->file);
    if (!parts_find_gpus(machine, nullptr, 0, why))
        return false;
    parts_find_nvlinks(machine);
    int unknown = 0;
    for (int i = 0; i < machine->gpu_count; i++)
        unknown += !machine->gpus[i].links_known;
    if (unknown && machine->gpu_count > 1)
        add_note(machine->notes,
                 "the file lacks the NVLinks of %d of %d GPUs, so they show their PCIe distance "
                 "even where NVLink joins them; run meshbw topo on the machine, or export it with "
                 "hwloc 2.12 or later, built with NVML",
                 unknown, machine->gpu_count);
    return true;
}

/* What sysfs and the NICs' driver tell a run, and hwloc does not record. */
static void note_nic_guesses(struct machine *machine)
{
    int managing = 0;
    for (int i = 0; i < machine->nic_count; i++)
        managing += parts_manages_nvswitches(&machine->nics[i].part);
    if (managing)
        add_note(machine->notes,
                 "no GPU uses the ConnectX-7 ports on a PCIe link of under 4 GB/s (%d), which are "
                 "taken to manage NVSwitches",
                 managing);
    bool has_data_direct = false;
    for (hwloc_obj_t pci = nullptr; (pci = hwloc_get_next_pcidev(machine->topology, pci));)
        has_data_direct |= pci->attr->pcidev.vendor_id == VENDOR_MELLANOX &&
                           pci->attr->pcidev.device_id == DATA_DIRECT_FUNCTION;
    if (has_data_direct)
        add_note(machine->notes, "the file does not say which NIC each Data Direct function "
                                 "serves, so a run may give the GPUs other NICs; run meshbw topo "
                                 "on the machine");
}

static void note_gaps(struct machine *machine)
{
    const char *source = machine->file ? "the file" : "this machine";
    if (!machine->gpu_count)
        add_note(machine->notes, "%s has no GPU that meshbw knows", source);
    if (!machine->nic_count)
        add_note(machine->notes, "%s has no RDMA NIC", source);
    if (machine->file)
        note_nic_guesses(machine);
    bool has_efa = false;
    for (int i = 0; i < machine->nic_count; i++) {
        hwloc_obj_t pci = machine->nics[i].part.object;
        has_efa |= pci && pci->attr->pcidev.vendor_id == VENDOR_AMAZON;
    }
    if (has_efa)
        add_note(machine->notes, "EFA NICs have no reliable connections, so the roce transport "
                                 "cannot use them, though they may be a GPU's nearest");
    hwloc_obj_t root = hwloc_get_root_obj(machine->topology);
    hwloc_bitmap_t absent = allocated(hwloc_bitmap_alloc());
    hwloc_bitmap_andnot(absent, root->complete_cpuset, root->cpuset);
    if (machine->file && !hwloc_bitmap_iszero(absent))
        add_note(machine->notes,
                 "the file leaves out CPUs %s, which were offline or outside lstopo's cgroup, so "
                 "the affinities do too; export it with " EXPORT_COMMAND,
                 SET_TEXT(absent));
    hwloc_bitmap_free(absent);
    if (hwloc_get_nbobjs_by_type(machine->topology, HWLOC_OBJ_CORE) < 1)
        add_note(machine->notes, "%s lists no cores", source);
}

static void name_host(struct machine *machine)
{
    const char *name =
        hwloc_obj_get_info_by_name(hwloc_get_root_obj(machine->topology), "HostName");
    if (!machine->file)
        gethostname(machine->host, sizeof machine->host - 1);
    else if (name)
        snprintf(machine->host, sizeof machine->host, "%s", name);
}

struct machine *machine_open(const char *file, char why[WHY_BYTES])
{
    hwloc_topology_t topology = load_topology(file, why);
    if (!topology)
        return nullptr;
    struct machine *machine = allocate(1, sizeof *machine);
    machine->topology = topology;
    machine->file = file;
    machine->notes = allocated(json_array());
    if (!(file ? find_recorded_gpus : find_own_gpus)(machine, why) ||
        !parts_find_nics(machine, why)) {
        machine_close(machine);
        return nullptr;
    }
    name_host(machine);
    choice_make(machine);
    note_gaps(machine);
    return machine;
}

void machine_close(struct machine *machine)
{
    hwloc_topology_destroy(machine->topology);
    json_decref(machine->notes);
    free(machine);
}
