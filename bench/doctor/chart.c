#include "bench/doctor/chart.h"

#include <string.h>

const char *chart_unlocated(const struct run *run, uint32_t endpoint, const char *text)
{
    char *place = run_endpoint_name(run, endpoint);
    size_t length = strlen(place);
    bool located = !strncmp(text, place, length) && !strncmp(text + length, ": ", 2);
    free(place);
    return located ? text + length + 2 : text;
}

static void append(json_t *setup, const char *key, json_t *item)
{
    json_array_append_new(array_at(setup, key), item);
}

static void add_host(const struct host *host, const struct port_plan *plan, json_t *setup)
{
    const struct port_list *ports = &host->survey->host.ports;
    for (int i = 0; i < ports->count; i++)
        append(setup, "ports",
               json_pack("{so sb so*}", "nic", run_text(ports->ports[i].name), "up",
                         ports->ports[i].up, "unused",
                         plan->uses[i].rail < 0 ? json_true() : nullptr));
    const struct surroundings *around = &host->survey->surroundings;
    for (const struct interface *nic = around->interfaces;
         nic < around->interfaces + around->interface_count; nic++)
        append(setup, "interfaces",
               json_pack("{so sb si so sf sf sf sf}", "nic", run_text(nic->name), "up", nic->up,
                         "mtu", nic->mtu, "nic_rate", json_sprintf("%g Gb/sec", nic->gbit),
                         "nic_pcie_width", nic->width, "nic_pcie_width_max", nic->width_max,
                         "nic_pcie_gt_per_s", nic->gt_per_s, "nic_pcie_gt_per_s_max",
                         nic->gt_per_s_max));
}

static void add_rank(const struct endpoint *endpoint, json_t *setup)
{
    const struct surroundings *around = &endpoint->survey->surroundings;
    if (around->lockable_bytes != UINT64_MAX)
        json_object_set_new(setup, "memlock_kib",
                            json_integer((json_int_t)(around->lockable_bytes >> 10)));
    if (endpoint->slot || around->mpi_use_count < 0)
        return;
    json_object_set_new(setup, "mpi_uses", json_array());
    for (int i = 0; i < around->mpi_use_count; i++)
        append(setup, "mpi_uses",
               json_pack("{so so}", "interface", run_text(around->mpi_uses[i].interface),
                         "rdma_device", run_text(around->mpi_uses[i].rdma_device)));
}

/* The port whose name starts the text, or an empty name. */
static const char *leading_port(const struct port_list *ports, const char *text)
{
    for (const struct rdma_port *port = ports->ports; port < ports->ports + ports->count; port++)
        if (!strncmp(text, port->name, strlen(port->name)) && text[strlen(port->name)] == ' ')
            return port->name;
    return "";
}

static void add_worker(const struct fleet *fleet, const struct run *run, int id, json_t *setup)
{
    const struct fleet_worker *worker = &fleet->workers[id];
    const struct endpoint *endpoint = &fleet->placement.endpoints[id];
    if (worker->opened.binding.far || *worker->opened.binding.memory)
        json_object_set(setup, "far", json_boolean(worker->opened.binding.far));
    if (endpoint->device.kind == MEMORY_HOST && *text_at(run->endpoints[id].about, "busy"))
        json_object_set(setup, "unopened", json_true());
    int leader = endpoint_leader(fleet->placement.endpoints, (int)id);
    if (worker->state == WORKER_DEAD)
        json_object_set_new(setup, "open_error",
                            run_text(chart_unlocated(run, leader, worker->cause.text)));
    if (worker->state == WORKER_DEAD && worker->cause.kind == ERROR_UNSUPPORTED)
        json_object_set(setup, "stops", json_true());
    for (const struct fleet_transport *transport = fleet->transports;
         transport < fleet->transports + fleet->transport_count; transport++) {
        const struct error *refusal = transport->refusals ? &transport->refusals[id] : nullptr;
        if (refusal && *refusal->text && refusal->kind != ERROR_UNSUPPORTED)
            append(setup, "refusals",
                   json_pack("{ss so so}", "transport", transport->plugin->name, "text",
                             run_text(refusal->text), "port",
                             run_text(leading_port(&endpoint->survey->host.ports, refusal->text))));
    }
}

/* A transport that gives memory is its devices' own interconnect. */
static bool uses_network(const struct fleet *fleet)
{
    for (int i = 0; i < fleet->transport_count; i++) {
        const struct plugin *plugin = fleet->transports[i].plugin;
        if ((fleet->buffers.used[i] || fleet->options->transport) && !plugin->memory &&
            (fleet->placement.host_count > 1 || plugin->transport->list_ports))
            return true;
    }
    return false;
}

struct exam chart_exam(const struct fleet *fleet, struct run *run)
{
    const struct placement *placement = &fleet->placement;
    json_t *setups = allocated(json_array());
    bool *charted = allocate(placement->host_count, sizeof *charted);
    for (int id = 0; id < placement->endpoint_count; id++) {
        const struct endpoint *endpoint = &placement->endpoints[id];
        json_t *setup = allocated(json_object());
        if (!charted[endpoint->host])
            add_host(&placement->hosts[endpoint->host], &endpoint->device.port_plan, setup);
        charted[endpoint->host] = true;
        add_rank(endpoint, setup);
        add_worker(fleet, run, id, setup);
        json_array_append_new(setups, setup);
    }
    free(charted);
    struct exam exam = exam_new(run, setups);
    exam.uses_network = uses_network(fleet);
    return exam;
}
