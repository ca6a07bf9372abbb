/* The hccs plugin: its transport gives each flow a lane, and copies or HCCL to move its data. */
#include <stdlib.h>

#include "transports/cause_words.h"
#include "transports/hccs/copies.h"
#include "transports/hccs/exchange.h"

struct transport {
    struct peers peers;
    struct buffer_pair host;
    struct turns turns;
};

static void transport_disconnect(void *instance)
{
    struct transport *transport = instance;
    if (transport->peers.npu)
        cann.aclrtSetCurrentContext(transport->peers.npu->context);
    peers_disconnect(&transport->peers);
}

static void transport_close(void *instance)
{
    struct transport *transport = instance;
    transport_disconnect(transport);
    for (struct lane *lane; (lane = transport->turns.lanes); free(lane))
        transport->turns.lanes = lane->next;
    outages_free(transport->peers.outages);
    npu_unpin(&transport->host.send);
    npu_unpin(&transport->host.receive);
    free(transport);
}

static void *transport_open(const struct transport_setup *setup, struct card *out,
                            struct error *error)
{
    struct npu *npu = setup->memory;
    /* With a layout it opens all the same, to refuse a run that would measure something else. */
    if (!npu && !setup->layout.sp_block && !*setup->layout.rank_table) {
        fail(error, ERROR_UNSUPPORTED, "the endpoint is not an Ascend NPU");
        return nullptr;
    }
    struct transport *transport = calloc(1, sizeof *transport);
    if (!transport) {
        fail(error, ERROR_UNSUPPORTED, "out of host memory");
        return nullptr;
    }
    struct peers *peers = &transport->peers;
    *peers = (struct peers){.npu = npu, .nics = setup->nics, .timeout = setup->timeout};
    if ((npu && !npu_enter(npu, error)) || !card_write(npu, setup, &peers->card, error)) {
        free(transport);
        return nullptr;
    }
    memcpy(out->data, &peers->card, sizeof peers->card);
    return transport;
}

static void add_text(struct inspection *out, const char *name, const char *text)
{
    if (*text)
        inspection_add(out, name, FACT_TEXT, 0, text);
}

static void transport_inspect(void *instance, struct inspection *out)
{
    const struct npu_card *card = &((const struct transport *)instance)->peers.card;
    if (card->identity.superpod != NO_SUPERPOD) {
        inspection_add(out, "superpod", FACT_NUMBER, (double)card->identity.superpod, nullptr);
        inspection_add(out, "sdid", FACT_NUMBER, card->identity.sdid, nullptr);
    }
    add_text(out, "logical_superpod", card->superpod);
    add_text(out, "split_by", card->split_by);
    add_text(out, "roce_address", card->port.address);
    add_text(out, "roce_port", card->port.state == PORT_UP ? "up" : card->port.why);
}

static bool transport_attach(void *instance, const struct buffer_pair *device,
                             struct buffer_pair *host, struct error *error)
{
    struct transport *transport = instance;
    transport->peers.own = *device;
    bool pinned = npu_enter(transport->peers.npu, error) && npu_pin(&host->send, error) &&
                  npu_pin(&host->receive, error);
    transport->host = *host;
    return pinned;
}

static enum connect_result transport_connect(void *instance, struct peer *peer, int step,
                                             const struct handshake *in, struct handshake *out,
                                             struct error *error)
{
    struct peers *peers = &((struct transport *)instance)->peers;
    return npu_enter(peers->npu, error) ? peers_connect(peers, peer, step, in, out, error)
                                        : CONNECT_FAILED;
}

/* NULL after a failure. */
static struct lane *free_lane(struct transport *transport, struct error *error)
{
    struct lane **place = &transport->turns.lanes;
    while (*place && (*place)->flow)
        place = &(*place)->next;
    if (!*place && (*place = calloc(1, sizeof **place)))
        (*place)->npu = transport->peers.npu;
    if (!*place)
        fail(error, ERROR_FAILED, "out of host memory");
    return *place;
}

static struct buffer_pair choose_buffers(const struct transport *transport, const struct flow *flow,
                                         const struct connection *connection)
{
    struct buffer_pair buffers = transport->peers.own;
    if (flow->span == SPAN_HOST_TO_DEVICE)
        buffers.send = transport->host.send;
    else if (flow->span == SPAN_DEVICE_TO_HOST)
        buffers.receive = transport->host.receive;
    else if (connection && !connection->by_hccl && flow->operation == OPERATION_WRITE)
        buffers.receive = connection->buffers.receive;
    else if (connection && !connection->by_hccl)
        buffers.send = connection->buffers.send;
    return buffers;
}

static bool transport_begin(void *instance, struct flow *flow, struct error *error)
{
    struct transport *transport = instance;
    const struct connection *connection = flow->peer ? flow->peer->connection : nullptr;
    bool by_hccl = flow->attends = connection && connection->by_hccl;
    flow->state = nullptr;
    if (flow->span == SPAN_PEERS && !connection)
        return fail(error, ERROR_FAILED, "the peer is not connected");
    if (!by_hccl && !flow->drives)
        return true; /* the peer's NPU does it all */
    if (!npu_enter(transport->peers.npu, error) || (!by_hccl && !copies_are_possible(flow, error)))
        return false;
    struct lane *lane = free_lane(transport, error);
    if (!lane || !lane_begin(lane, flow, choose_buffers(transport, flow, connection), error))
        return false;
    if (by_hccl) {
        int rank =
            (flow->operation == OPERATION_WRITE) == flow->drives ? RANK_SENDER : RANK_RECEIVER;
        lane->exchange = (struct exchange){.channel = &connection->channels[rank], .rank = rank};
    }
    flow->state = lane;
    return true;
}

static bool transport_post(void *instance, struct flow *flow, const struct batch *batch,
                           struct error *error)
{
    (void)instance;
    struct lane *lane = flow->state;
    return npu_enter(lane->npu, error) &&
           lane_take(lane, batch, flow->competes && lane->posted > lane->delivered, error) &&
           (lane->exchange.channel ? exchange_post : copies_queue)(lane, error);
}

static enum poll_result transport_poll(void *instance, struct flow *flow, uint64_t *device_ns,
                                       struct error *error)
{
    struct transport *transport = instance;
    struct lane *lane = flow->state;
    if (!lane)
        return POLL_IDLE;
    if (!npu_enter(lane->npu, error))
        return POLL_FAILED;
    return lane->exchange.channel ? exchange_poll(lane, &transport->turns, device_ns, error)
                                  : copies_poll(lane, device_ns, error);
}

static void transport_end(void *instance, struct flow *flow, struct route *out)
{
    (void)instance;
    struct lane *lane = flow->state;
    if (!lane)
        return;
    if (!lane->exchange.channel) {
        copies_describe(flow, out);
    } else {
        route_remark(out, flow->operation == OPERATION_CHASE ? "an HCCL request and its reply"
                                                             : "HCCL " WORDS_TWO_SIDED);
    }
    cann.aclrtSetCurrentContext(lane->npu->context);
    lane_end(lane);
    flow->state = nullptr;
}

static const char *const engines[ENGINE_COUNT + 1] = {[ENGINE_CE] = "ce", [ENGINE_AI_CORE] = "aic"};

static const struct transport_ops hccs_transport = {
    .priority = 90,
    .engines = engines,
    .latency = OPERATION_CHASE,
    .device_clock = true,
    .depth = LANE_DEPTH,
    .max_batch = LANE_MAX_MESSAGES,
    .heeds_purpose = true,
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
    .name = "hccs",
    .summary = "Ascend NPU memory; HCCS within and between hosts, RoCE by HCCL, host copies",
    .memory = &npu_memory,
    .transport = &hccs_transport,
};
