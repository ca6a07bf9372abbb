#include "bench/station.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "report/alloc.h"

void station_inspect(const struct station *station, const struct inspect_order *order,
                     struct inspection *out)
{
    memset(out, 0, sizeof *out);
    if (order->transport >= 0) {
        const struct station_transport *transport = &station->transports[order->transport];
        if (transport->instance && transport->ops->inspect)
            transport->ops->inspect(transport->instance, out);
        return;
    }
    struct error error;
    const struct plugin *plugin =
        *order->memory_plugin ? plugins_load(order->memory_plugin, &error) : nullptr;
    if (plugin && plugin->memory->inspect)
        plugin->memory->inspect(&order->device, out);
}

bool station_open(struct station *station, const struct command *command, bool in_driver,
                  struct opened *out, struct error *error)
{
    const struct open_order *order = &command->open;
    bool has_device = order->device.kind != MEMORY_HOST;
    station->device = order->device;
    station->slot = command->envelope.slot;
    host_find_nics(order->nics, station->nics);
    /* First, so that the vendor's threads and pinned pages land near the device too. */
    binding_apply(*order->device.pci && order->bind ? order->device.pci : nullptr, in_driver,
                  &out->binding);
    station->mailbox = mailbox_open(&out->mailbox, error);
    if (station->mailbox < 0)
        return false;
    if (!has_device)
        return true;

    const struct plugin *plugin = plugins_load(order->memory_plugin, error);
    if (!plugin)
        return false;
    station->memory_ops = plugin->memory;
    station->memory = plugin->memory->open(&station->device, error);
    return station->memory;
}

bool station_describe(struct station *station, const struct describe_order *order, struct card *out,
                      struct error *error)
{
    const struct plugin *plugin = plugins_load(order->plugin, error);
    if (!plugin)
        return false;
    struct transport_setup setup = {
        .device = &station->device,
        .memory = plugin->memory == station->memory_ops ? station->memory : nullptr,
        .slot = station->slot,
        .nics = *station->nics ? station->nics : nullptr,
        .rdma = order->rdma,
        .layout = order->layout,
        .place = order->place,
        .timeout = order->timeout,
        .chosen = order->chosen,
        .device_ops = station->memory_ops,
        .device_memory = station->memory,
    };
    if (station->device.is_port && !plugin->transport->list_ports)
        setup.nics = station->device.name;
    struct station_transport *transport = &station->transports[order->transport];
    *out = (struct card){0};
    transport->ops = plugin->transport;
    transport->instance = transport->ops->open(&setup, out, error);
    return transport->instance;
}

bool station_attach(struct station *station, const struct attach_order *order, struct error *error)
{
    if (station->device.in_lockstep)
        return true;
    size_t receive_factor = order->receive_factor;
    const struct memory_ops *memory = station->memory_ops;
    if (memory &&
        !(memory->alloc(station->memory, order->device_bytes, &station->buffers.send, error) &&
          memory->alloc(station->memory, order->device_bytes * receive_factor,
                        &station->buffers.receive, error)))
        return false;
    for (int i = 0; i < MAX_PLUGINS; i++) {
        struct station_transport *transport = &station->transports[i];
        if (!transport->instance || !order->used[i])
            continue;
        transport->host.send.bytes = order->host_bytes[i];
        transport->host.receive.bytes = order->host_bytes[i] * receive_factor;
        const struct transport_ops *ops = transport->ops;
        if (!(order->shares_host && ops->attach_shared ? ops->attach_shared : ops->attach)(
                transport->instance, &station->buffers, &transport->host, error))
            return false;
    }
    return true;
}

struct peer *station_peer(const struct station *station, int id)
{
    for (int i = station->peer_count - 1; i >= 0; i--)
        if (station->peers[i]->site.id == id)
            return station->peers[i];
    return nullptr;
}

bool station_connect(struct station *station, struct connect_order *order, struct connect_step *out,
                     struct error *error)
{
    if (order->step == 0) {
        if (station->peer_count == MAX_PEERS)
            return fail(error, ERROR_FAILED, "more than %d peers are connected", MAX_PEERS);
        struct peer *added = allocate(1, sizeof *added);
        *added = (struct peer){.site = order->peer,
                               .same_host = order->same_host,
                               .both_ways = order->both_ways,
                               .purpose = order->purpose};
        station->peers[station->peer_count++] = added;
    }
    if (order->in.fd_count &&
        !mailbox_receive(station->mailbox, order->serial - 1, &order->in, error))
        return false;

    const struct station_transport *transport = &station->transports[order->transport];
    out->out.fd_count = 0;
    out->out.bytes = 0;
    enum connect_result result =
        transport->ops->connect(transport->instance, station_peer(station, order->peer.id),
                                order->step, &order->in, &out->out, error);
    for (int i = 0; i < order->in.fd_count; i++)
        close(order->in.fds[i]);
    out->done = result == CONNECT_DONE;
    return result != CONNECT_FAILED &&
           (!out->out.fd_count ||
            mailbox_send(station->mailbox, &order->mailbox, order->serial, &out->out, error));
}

bool station_prepare(struct station *station, const struct exchange_order *order,
                     bool *needs_compiling, struct error *error)
{
    const struct station_transport *transport = &station->transports[order->transport];
    const struct lockstep_ops *ops = transport->ops->lockstep;
    *needs_compiling =
        order->stage == PREPARE_ASK && ops->needs_compiling(transport->instance, &order->exchange);
    return order->stage == PREPARE_ASK ||
           (order->stage == PREPARE_COMPILE ? ops->compile : ops->load)(transport->instance,
                                                                        &order->exchange, error);
}

void station_exchange(struct station *station, const struct exchange_order *order,
                      struct exchange_answer *out, struct error *error)
{
    const struct station_transport *transport = &station->transports[order->transport];
    memset(out->outcomes, 0, order->exchange.flow_count * sizeof *out->outcomes);
    out->stopped =
        !transport->ops->lockstep->run(transport->instance, &order->exchange, out->outcomes, error);
}

void station_disconnect(struct station *station)
{
    for (int i = 0; i < MAX_PLUGINS && station->peer_count; i++)
        if (station->transports[i].instance)
            station->transports[i].ops->disconnect(station->transports[i].instance);
    while (station->peer_count)
        free(station->peers[--station->peer_count]);
}

void station_close(struct station *station)
{
    station_disconnect(station);
    for (int i = 0; i < MAX_PLUGINS; i++)
        if (station->transports[i].instance)
            station->transports[i].ops->close(station->transports[i].instance);
    if (station->memory)
        station->memory_ops->close(station->memory);
    if (station->mailbox >= 0)
        close(station->mailbox);
}
