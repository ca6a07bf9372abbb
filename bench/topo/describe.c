#include "bench/topo/show.h"

#include "report/alloc.h"
#include "report/run.h"

static json_t *text_or_null(const char *text)
{
    return *text ? run_text(text) : json_null();
}

static json_t *describe_part(const struct part *part)
{
    return json_pack("{so so so so so}", "name", run_text(part->name), "model",
                     text_or_null(part->model), "pci", text_or_null(part->pci), "cpus",
                     text_or_null(part->object ? SET_TEXT(part->home->cpuset) : ""), "numa_nodes",
                     text_or_null(part->object ? SET_TEXT(part->home->nodeset) : ""));
}

static json_t *describe_gpu(const struct machine *machine, int index)
{
    const struct gpu *gpu = &machine->gpus[index];
    json_t *about = describe_part(&gpu->part);
    char text[DISTANCE_BYTES];
    const char *nic = gpu->nic < 0 ? "" : machine->nics[gpu->nic].part.name;
    const char *distance =
        gpu->nic < 0 ? "" : machine_distance(machine, index, machine->gpu_count + gpu->nic, text);
    if (gpu->by_data_direct)
        distance = pci_distance_name(
            pci_distance(&gpu->part.place, &machine->nics[gpu->nic].data_direct.place));
    json_object_set_new(about, "nic", text_or_null(nic));
    json_object_set_new(about, "nic_distance", text_or_null(distance));
    json_object_set_new(about, "data_direct", json_boolean(gpu->by_data_direct));
    json_object_set_new(about, "nvlinks_known", json_boolean(gpu->links_known));
    return about;
}

static json_t *describe_nodes(hwloc_topology_t topology)
{
    json_t *nodes = json_array();
    for (hwloc_obj_t node = nullptr;
         (node = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_NUMANODE, node));) {
        int cores = hwloc_get_nbobjs_inside_cpuset_by_type(topology, node->cpuset, HWLOC_OBJ_CORE);
        json_array_append_new(
            nodes, json_pack("{sI so so sI}", "id", (json_int_t)node->os_index, "cpus",
                             text_or_null(SET_TEXT(node->cpuset)), "cores",
                             cores > 0 ? json_integer(cores) : json_null(), "memory_bytes",
                             (json_int_t)node->attr->numanode.local_memory));
    }
    return nodes;
}

json_t *show_describe(const struct machine *machine)
{
    json_t *gpus = json_array(), *nics = json_array(), *distances = json_array();
    for (int i = 0; i < machine->gpu_count; i++)
        json_array_append_new(gpus, describe_gpu(machine, i));
    for (const struct nic *nic = machine->nics; nic < machine->nics + machine->nic_count; nic++) {
        json_t *about = describe_part(&nic->part);
        json_object_set_new(about, "down", json_boolean(nic->down));
        json_array_append_new(nics, about);
    }
    int count = machine->gpu_count + machine->nic_count;
    for (int a = 0; a < count; a++) {
        json_t *row = json_array();
        char text[DISTANCE_BYTES];
        for (int b = 0; b < count; b++)
            json_array_append_new(row, json_string(machine_distance(machine, a, b, text)));
        json_array_append_new(distances, row);
    }
    return allocated(json_pack("{so so so so so sO}", "host", text_or_null(machine->host), "gpus",
                               gpus, "nics", nics, "numa_nodes", describe_nodes(machine->topology),
                               "distances", distances, "notes", machine->notes));
}
