/* The nvlink plugin: its transport gives each flow two buffers and a lane to move them on. */
#include <stdlib.h>

#include "transports/nvlink/lane.h"
#include "transports/nvlink/memory.h"
#include "transports/nvlink/path.h"
#include "transports/nvlink/peers.h"

struct transport {
    const struct context *context; /* the memory instance's */
    struct buffer_pair device, host;
    struct peers peers;
    struct lane lanes[MAX_FLOWS];
};

static void transport_close(void *instance)
{
    struct transport *transport = instance;
    cuda.cuCtxSetCurrent(transport->context->handle);
    for (int i = 0; i < MAX_FLOWS; i++)
        lane_close(&transport->lanes[i]);
    peers_close(&transport->peers);
    if (transport->host.send.address)
        cuda.cuMemFreeHost(transport->host.send.address);
    if (transport->host.receive.address)
        cuda.cuMemFreeHost(transport->host.receive.address);
    free(transport);
}

static void *transport_open(const struct transport_setup *setup, struct card *out,
                            struct error *error)
{
    if (setup->device->kind != MEMORY_CUDA || !setup->memory) {
        fail(error, ERROR_UNSUPPORTED, "the endpoint is not an NVIDIA GPU");
        return NULL;
    }
    struct transport *transport = calloc(1, sizeof *transport);
    if (!transport) {
        fail(error, ERROR_UNSUPPORTED, "out of host memory");
        return NULL;
    }
    const struct context *context = memory_context(setup->memory);
    transport->context = context;
    bool opened = context_enter(context, error) && path_write_card(context, out, error);
    for (int i = 0; opened && i < MAX_FLOWS; i++)
        opened = lane_open(&transport->lanes[i], context, error);
    if (opened)
        return transport;
    transport_close(transport);
    return NULL;
}

static void transport_inspect(void *instance, struct inspection *out)
{
    const struct transport *transport = instance;
    path_inspect(transport->context, out);
}

static bool pin_buffer(struct buffer *asked, struct buffer *kept, struct error *error)
{
    if (!asked->bytes)
        return true;
    asked->address = context_pin(asked->bytes, error);
    if (!asked->address)
        return false;
    *kept = *asked;
    return true;
}

static bool transport_attach(void *instance, const struct buffer_pair *device,
                             struct buffer_pair *host, struct error *error)
{
    struct transport *transport = instance;
    if (device)
        transport->device = *device;
    peers_open(&transport->peers, transport->context, &transport->device);
    return context_enter(transport->context, error) &&
           pin_buffer(&host->send, &transport->host.send, error) &&
           pin_buffer(&host->receive, &transport->host.receive, error);
}

static enum connect_result transport_connect(void *instance, struct peer *peer, int step,
                                             const struct handshake *in, struct handshake *out,
                                             struct error *error)
{
    struct transport *transport = instance;
    if (!context_enter(transport->context, error))
        return CONNECT_FAILED;
    return peers_connect(&transport->peers, peer, step, in, out, error);
}

static void transport_disconnect(void *instance)
{
    struct transport *transport = instance;
    cuda.cuCtxSetCurrent(transport->context->handle);
    /* Unmapping would wait for a stuck copy, or fault it. A later call frees what stays. */
    for (int i = 0; i < MAX_FLOWS; i++)
        if (lane_is_running(&transport->lanes[i]))
            return;
    peers_disconnect(&transport->peers);
}

static bool choose_buffers(const struct transport *transport, const struct flow *flow,
                           struct buffer_pair *out, struct error *error)
{
    *out = transport->device;
    if (flow->span == SPAN_HOST_TO_DEVICE) {
        out->send = transport->host.send;
    } else if (flow->span == SPAN_DEVICE_TO_HOST) {
        out->receive = transport->host.receive;
    } else if (flow->span == SPAN_PEERS) {
        const struct connection *connection = flow->peer->connection;
        if (!connection)
            return fail(error, ERROR_FAILED, "the peer is not connected");
        if (flow->operation == OPERATION_WRITE)
            out->receive = connection->buffers.receive;
        else
            out->send = connection->buffers.send;
    }
    return true;
}

static bool transport_begin(void *instance, struct flow *flow, struct error *error)
{
    struct transport *transport = instance;
    flow->state = NULL;
    if (flow->operation == OPERATION_PINGPONG)
        return fail(error, ERROR_UNSUPPORTED, "a GPU's latency is a load, not a ping-pong");
    if (flow->operation == OPERATION_CHASE && flow->span == SPAN_DEVICE_TO_HOST)
        return fail(error, ERROR_UNSUPPORTED, "the host cannot load from the GPU's memory");
    if (!flow->drives)
        return true; /* the peer's GPU does it all */

    struct buffer_pair buffers;
    if (!context_enter(transport->context, error) ||
        !choose_buffers(transport, flow, &buffers, error))
        return false;
    for (int i = 0; i < MAX_FLOWS; i++) {
        struct lane *lane = &transport->lanes[i];
        if (lane->flow || lane_is_running(lane))
            continue;
        if (!lane_begin(lane, flow, buffers, error))
            return false;
        flow->state = lane;
        return true;
    }
    return fail(error, ERROR_FAILED, "the GPU is still busy with earlier flows");
}

static bool transport_post(void *instance, struct flow *flow, const struct batch *batch,
                           struct error *error)
{
    const struct transport *transport = instance;
    return context_enter(transport->context, error) && lane_post(flow->state, batch, error);
}

static enum poll_result transport_poll(void *instance, struct flow *flow, uint64_t *device_ns,
                                       struct error *error)
{
    const struct transport *transport = instance;
    if (!flow->state)
        return POLL_IDLE;
    if (!context_enter(transport->context, error))
        return POLL_FAILED;
    return lane_poll(flow->state, device_ns, error);
}

static void transport_end(void *instance, struct flow *flow, struct route *out)
{
    (void)instance;
    if (flow->state)
        lane_end(flow->state, out);
    flow->state = NULL;
}

static const char *const engines[ENGINE_COUNT + 1] = {[ENGINE_CE] = "ce", [ENGINE_SM] = "sm"};

static const struct transport_ops nvlink_transport = {
    .priority = 100,
    .engines = engines,
    .latency = OPERATION_CHASE,
    .device_clock = true,
    .depth = 2,
    .max_batch = LANE_MAX_MESSAGES,
    .open = transport_open,
    .inspect = transport_inspect,
    .path = path_between,
    .attach = transport_attach,
    .connect = transport_connect,
    .disconnect = transport_disconnect,
    .begin = transport_begin,
    .post = transport_post,
    .poll = transport_poll,
    .end = transport_end,
    .close = transport_close,
};

const struct plugin meshbw_plugin = {
    .abi = PLUGIN_ABI,
    .name = "nvlink",
    .summary = "NVIDIA GPU memory; NVLink within and between hosts, PCIe peers, host copies",
    .memory = &nvlink_memory,
    .transport = &nvlink_transport,
};
