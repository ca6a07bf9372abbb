/* The nvlink plugin: its transport gives each flow two buffers and a lane to move them on. */
#include <stdlib.h>

#include "transports/nvlink/lane.h"
#include "transports/nvlink/memory.h"
#include "transports/nvlink/path.h"
#include "transports/nvlink/team.h"

struct transport {
    struct context *context; /* the memory instance's */
    struct buffer_pair device;
    struct host_buffers host;
    struct peers peers;
    struct team team;
    int lane_count; /* opened so far */
    unsigned flows_driven;
    struct lane lanes[MAX_FLOWS];
};

static void transport_close(void *instance)
{
    struct transport *transport = instance;
    cuda.cuCtxSetCurrent(transport->context->handle);
    for (int i = 0; i < transport->lane_count; i++)
        lane_close(&transport->lanes[i]);
    team_leave(&transport->team);
    peers_close(&transport->peers);
    host_buffers_close(&transport->host);
    free(transport);
}

/* NULL after a failure. */
static struct lane *free_lane(struct transport *transport, struct error *error)
{
    struct lane *lane = transport->lanes;
    for (; lane < transport->lanes + transport->lane_count; lane++)
        if (!lane->flow && !lane_is_running(lane))
            return lane;
    if (transport->lane_count == MAX_FLOWS) {
        fail(error, ERROR_FAILED, "the GPU is still busy with earlier flows");
        return nullptr;
    }
    if (lane_open(lane, transport->context, error)) {
        transport->lane_count++;
        return lane;
    }
    lane_close(lane);
    *lane = (struct lane){0};
    return nullptr;
}

/* Unmapping would wait for a stuck copy, or fault it. */
static bool can_unmap(const struct transport *transport)
{
    cuda.cuCtxSetCurrent(transport->context->handle);
    for (int i = 0; i < transport->lane_count; i++)
        if (lane_is_running(&transport->lanes[i]))
            return false;
    return true;
}

static void *transport_open(const struct transport_setup *setup, struct card *out,
                            struct error *error)
{
    if (setup->device->kind != MEMORY_CUDA || !setup->memory) {
        fail(error, ERROR_UNSUPPORTED, "the endpoint is not an NVIDIA GPU");
        return nullptr;
    }
    struct transport *transport = calloc(1, sizeof *transport);
    if (!transport) {
        fail(error, ERROR_UNSUPPORTED, "out of host memory");
        return nullptr;
    }
    struct context *context = transport->context = memory_context(setup->memory);
    transport->team = (struct team){.context = context, .own = &transport->device};
    if (context_enter(context, error) && path_write_card(context, out, error) &&
        free_lane(transport, error))
        return transport;
    transport_close(transport);
    return nullptr;
}

static void transport_inspect(void *instance, struct inspection *out)
{
    const struct transport *transport = instance;
    path_inspect(transport->context, out);
}

static bool attach(struct transport *transport, const struct buffer_pair *device,
                   struct buffer_pair *host, bool shared, struct error *error)
{
    if (device)
        transport->device = *device;
    if (!context_enter(transport->context, error) ||
        !host_buffers_open(&transport->host, transport->context, shared, host, error))
        return false;
    peers_open(&transport->peers, transport->context, &transport->device, &transport->host);
    return true;
}

static bool transport_attach(void *instance, const struct buffer_pair *device,
                             struct buffer_pair *host, struct error *error)
{
    return attach(instance, device, host, false, error);
}

static bool transport_attach_shared(void *instance, const struct buffer_pair *device,
                                    struct buffer_pair *host, struct error *error)
{
    return attach(instance, device, host, true, error);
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
    if (can_unmap(transport)) /* else a later call frees what stays */
        peers_disconnect(&transport->peers);
}

static bool uses_peer_host_memory(const struct flow *flow)
{
    return flow->host_source || flow->host_destination;
}

/* The end that a flow's driver does not own. */
static enum side far_side(const struct flow *flow)
{
    return flow->operation == OPERATION_WRITE ? SIDE_RECEIVE : SIDE_SEND;
}

static bool choose_peer_buffer(const struct transport *transport, const struct flow *flow,
                               struct buffer *out, struct error *error)
{
    struct connection *connection = flow->peer->connection;
    if (!connection)
        return fail(error, ERROR_FAILED, "the peer is not connected");
    if (uses_peer_host_memory(flow) && !transport->host.buffers.send.allocation)
        return fail(error, ERROR_UNSUPPORTED, "%s", transport->host.unshared.text);
    enum side side = far_side(flow);
    if (side == SIDE_SEND ? flow->host_source : flow->host_destination)
        return peers_host_buffer(&transport->peers, connection, side, out, error);
    *out = *buffer_of_side(&connection->buffers, side);
    return true;
}

static bool choose_buffers(struct transport *transport, const struct flow *flow,
                           struct buffer_pair *out, struct error *error)
{
    *out = transport->device;
    if (flow->span == SPAN_HOST_TO_DEVICE || flow->host_source)
        out->send = transport->host.buffers.send;
    if (flow->span == SPAN_DEVICE_TO_HOST || flow->host_destination)
        out->receive = transport->host.buffers.receive;
    struct buffer *far = buffer_of_side(out, far_side(flow));
    if (span_has_team(flow->span)) {
        *far = *buffer_of_side(&transport->team.buffers, far_side(flow));
        return far->address || fail(error, ERROR_FAILED, "the GPU is in no multicast team");
    }
    return flow->span != SPAN_PEERS || choose_peer_buffer(transport, flow, far, error);
}

static bool transport_begin(void *instance, struct flow *flow, struct error *error)
{
    struct transport *transport = instance;
    flow->state = nullptr;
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
    struct lane *lane = free_lane(transport, error);
    if (!lane || !lane_begin(lane, flow, buffers, error))
        return false;
    flow->state = lane;
    transport->flows_driven++;
    return true;
}

static bool transport_post(void *instance, struct flow *flow, const struct batch *batch,
                           struct error *error)
{
    const struct transport *transport = instance;
    return context_enter(transport->context, error) &&
           lane_post(flow->state, batch, transport->flows_driven, error);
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
    struct transport *transport = instance;
    if (!flow->state)
        return;
    lane_end(flow->state, out);
    flow->state = nullptr;
    transport->flows_driven--;
    if (!uses_peer_host_memory(flow))
        return;
    /* Two GPUs on one CPU reach the same memory, each by its own link to it. */
    const struct connection *connection = flow->peer->connection;
    bool near = flow->peer->same_host && connection->offers.numa_node == transport->host.numa_node;
    snprintf(out->path, sizeof out->path, "%s", near ? "egm-near" : "egm");
}

/* ---- Multicast ---- */

static bool multicast_found(void *instance, int members, struct handshake *out, struct error *error)
{
    struct transport *transport = instance;
    return context_enter(transport->context, error) &&
           team_found(&transport->team, members, out, error);
}

static bool multicast_join(void *instance, const struct handshake *in, struct error *error)
{
    struct transport *transport = instance;
    return context_enter(transport->context, error) && team_join(&transport->team, in, error);
}

static bool multicast_bind(void *instance, struct error *error)
{
    struct transport *transport = instance;
    return context_enter(transport->context, error) && team_bind(&transport->team, error);
}

static void multicast_leave(void *instance)
{
    struct transport *transport = instance;
    if (can_unmap(transport))
        team_leave(&transport->team);
}

static bool fill_numbers(void *instance, void *address, size_t bytes, uint64_t key, uint32_t times,
                         struct error *error)
{
    const struct transport *transport = instance;
    return memory_fill_with(transport->context, address, bytes,
                            (struct gpu_content){key, true, times}, error);
}

static bool check_numbers(void *instance, const void *address, size_t bytes, uint64_t key,
                          uint32_t times, struct mismatch *out, struct error *error)
{
    const struct transport *transport = instance;
    return memory_check_for(transport->context, address, bytes,
                            (struct gpu_content){key, true, times}, out, error);
}

static const struct multicast_ops nvlink_multicast = {
    .found = multicast_found,
    .join = multicast_join,
    .bind = multicast_bind,
    .leave = multicast_leave,
    .fill_numbers = fill_numbers,
    .check_numbers = check_numbers,
};

static const char *const engines[ENGINE_COUNT + 1] = {
    [ENGINE_CE] = "ce", [ENGINE_SM] = "sm", [ENGINE_TMA] = "tma"};

static const struct transport_ops nvlink_transport = {
    .priority = 100,
    .engines = engines,
    .latency = OPERATION_CHASE,
    .device_clock = true,
    .depth = 2,
    .max_batch = LANE_MAX_MESSAGES,
    .processor_engines = 1U << ENGINE_SM | 1U << ENGINE_TMA,
    .multicast = &nvlink_multicast,
    .open = transport_open,
    .inspect = transport_inspect,
    .path = path_between,
    .attach = transport_attach,
    .attach_shared = transport_attach_shared,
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
