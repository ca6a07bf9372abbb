#include "bench/topo/choice.h"

#include <stdlib.h>

#include "bench/plugins.h"
#include "bench/topo/parts.h"
#include "report/alloc.h"

static void take_port(const struct machine *machine, struct nic *nic, const struct rdma_port *port)
{
    char why[WHY_BYTES];
    hwloc_obj_t function = hwloc_get_pcidev_by_busidstring(machine->topology, port->data_direct);
    if (function && !parts_locate(machine, function, &nic->data_direct, why))
        add_note(machine->notes, "%s", why);
    nic->usable = port->up;
    nic->part.place.speed = nic->data_direct.place.speed = port->gbit;
}

/* The best transport that lists ports knows which it takes, and how fast they are. */
static void ask_transport(struct machine *machine)
{
    struct port_list list = {0};
    plugins_list_ports("", &list);
    for (struct nic *nic = machine->nics; nic < machine->nics + machine->nic_count; nic++)
        for (const struct rdma_port *port = list.ports; port < list.ports + list.count; port++)
            if (strcmp(port->name, nic->port) == 0)
                take_port(machine, nic, port);
    if (machine->nic_count && !list.count)
        add_note(machine->notes, "no transport takes these RDMA ports; 'meshbw list' says why");
}

static unsigned model_of(const struct gpu *gpu)
{
    return gpu->part.object ? gpu->part.object->attr->pcidev.device_id : 0;
}

/* NICs are dealt among the GPUs of one model, so that a display card takes none from them. */
static void choose(struct machine *machine, unsigned model, const struct pci_place *nics,
                   const int *numbers, int nic_count)
{
    struct pci_place places[MAX_DEVICES];
    struct gpu *gpus[MAX_DEVICES];
    int chosen[MAX_DEVICES], count = 0;
    for (struct gpu *gpu = machine->gpus; gpu < machine->gpus + machine->gpu_count; gpu++)
        if (model_of(gpu) == model) {
            gpus[count] = gpu;
            places[count++] = gpu->part.place;
        }
    nearest_nics(places, count, nics, nic_count, chosen);
    for (int i = 0; i < count; i++) {
        gpus[i]->nic = numbers[chosen[i]];
        gpus[i]->by_data_direct = machine->nics[gpus[i]->nic].data_direct.object &&
                                  pci_distance(&places[i], &nics[chosen[i]]) <= PCI_PXB;
    }
}

void choice_make(struct machine *machine)
{
    if (!machine->file)
        ask_transport(machine);
    struct pci_place *nics = allocate(machine->nic_count, sizeof *nics);
    int numbers[MAX_PORTS], count = 0;
    for (int i = 0; i < machine->nic_count; i++) {
        const struct nic *nic = &machine->nics[i];
        if (machine->file ? nic->down || parts_manages_nvswitches(&nic->part) : !nic->usable)
            continue;
        numbers[count] = i;
        nics[count++] = (nic->data_direct.object ? nic->data_direct : nic->part).place;
    }
    for (int i = 0; i < machine->gpu_count; i++)
        machine->gpus[i].nic = -1;
    for (int i = 0; count && i < machine->gpu_count; i++)
        if (machine->gpus[i].nic < 0)
            choose(machine, model_of(&machine->gpus[i]), nics, numbers, count);
    free(nics);
}
