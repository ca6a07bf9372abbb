/*
 * Moving batches. A batch is cut into pieces, one for each message unless that is longer than the
 * ports allow, and the pieces are dealt to the queue pairs in turn. An RC request completes only
 * once the peer has acknowledged it, so a completion means delivery.
 */
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>
#include <time.h>

#include "transports/pingpong.h"
#include "transports/roce/roce.h"

enum {
    CHAIN = 32,          /* requests to one doorbell and one completion */
    SIGNAL_LOOKS = 4096, /* at a ping or an echo, before the core gets a turn */
    ECHOES_PER_POLL = 1024,
    WRONG_ECHO_SECONDS = 2,
};

/* What a completion accounts for. It travels as the request's id. */
union receipt {
    uint64_t id;
    struct {
        uint8_t queue, batch;
        uint16_t slots, pieces;
    };
};

struct pending {
    struct batch batch;
    uint64_t end;        /* the flow's pieces up to this batch's last */
    uint64_t unfinished; /* pieces */
};

struct flow_state {
    enum region_kind own, far;
    uint64_t pieces_per_message;
    uint64_t posted, delivered; /* batches */
    struct pending batches[MAX_BATCHES];
    uint64_t pieces; /* in all posted batches */
    struct cursor {
        uint64_t batch, piece; /* the next that this queue pair sends */
    } cursors[MAX_QUEUE_PAIRS];
    struct pingpong game;
    time_t wrong_since; /* when the echo became neither the last one nor the right one */
};

static bool needs_polling(const struct flow *flow)
{
    return flow->drives || flow->operation == OPERATION_PINGPONG;
}

bool roce_begin(void *transport, struct flow *flow, struct error *error)
{
    struct roce *roce = transport;
    const struct connection *connection = flow->peer->connection;
    bool reads = flow->operation == OPERATION_READ;
    bool own_device = roce->device_ops && !flow->through_host;
    bool far_device = flow->peer->site.device.kind != MEMORY_HOST && !flow->through_host;
    struct flow_state *state = flow->state = calloc(1, sizeof *state);
    if (!state)
        return fail(error, ERROR_FAILED, "out of memory");
    state->own = (own_device ? REGION_DEVICE_SEND : REGION_HOST_SEND) + reads;
    state->far = (far_device ? REGION_DEVICE_SEND : REGION_HOST_SEND) + !reads;
    state->pieces_per_message = howmany(flow->message_bytes, connection->max_message);
    for (int i = 0; i < connection->queue_count; i++)
        state->cursors[i].piece = i;
    roce->polled_flows += needs_polling(flow);
    return true;
}

/* ---- Requests and completions ---- */

static bool submit(struct queue *queue, struct ibv_send_wr *requests, int count, bool signalled,
                   union receipt receipt, struct error *error)
{
    queue->held += count;
    queue->unsignalled += count;
    if (signalled) {
        receipt.slots = (uint16_t)queue->unsignalled;
        queue->unsignalled = 0;
        requests[count - 1].send_flags |= IBV_SEND_SIGNALED;
    }
    /* A request that fails completes even if it is not signalled. */
    for (int i = 0; i < count; i++) {
        requests[i].wr_id = receipt.id;
        requests[i].next = i + 1 < count ? &requests[i + 1] : NULL;
    }
    struct ibv_send_wr *refused;
    errno = ibv_post_send(queue->pair, requests, &refused);
    return !errno || fail(error, ERROR_FAILED, "ibv_post_send: %m");
}

/* Writes one word of the peer's signals. The next is sent only after this one's answer. */
static bool send_word(const struct roce *roce, struct connection *connection, int index,
                      size_t offset, uint64_t word, struct error *error)
{
    struct queue *queue = &connection->queues[index];
    uint64_t *source = &signals_of(roce)->outgoing;
    *source = word;
    const struct remote_region *far = &connection->regions[REGION_SIGNALS];
    struct ibv_send_wr request = {
        .sg_list = &(struct ibv_sge){(uintptr_t)source, sizeof word,
                                     roce->regions[REGION_SIGNALS].handle->lkey},
        .num_sge = 1,
        .opcode = IBV_WR_RDMA_WRITE,
        .send_flags = connection->inline_bytes >= sizeof word ? IBV_SEND_INLINE : 0,
        .wr.rdma = {far->address + offset, far->key},
    };
    bool signalled = offset == offsetof(struct signals, probe) || queue->unsignalled + 1 == CHAIN;
    return submit(queue, &request, 1, signalled, (union receipt){.queue = (uint8_t)index}, error);
}

static bool explain(const struct roce *roce, const struct flow *flow,
                    const struct ibv_wc *completion, struct error *error)
{
    const struct connection *connection = flow->peer->connection;
    const struct queue *queue = &connection->queues[(union receipt){completion->wr_id}.queue];
    const char *own = roce->card.nic, *far = connection->far.nic;
    if (completion->status != IBV_WC_RETRY_EXC_ERR)
        return fail(error, ERROR_FAILED, "RDMA from %s to %s: %s (vendor error 0x%x)", own, far,
                    ibv_wc_status_str(completion->status), completion->vendor_err);
    struct ibv_port_attr link;
    if (ibv_query_port(roce->port.context, roce->port.at.number, &link) == 0 &&
        link.state != IBV_PORT_ACTIVE)
        return fail(error, ERROR_UNREACHABLE,
                    "retry exceeded: port %s went down; check its cable and switch port", own);
    if (queue->probed && queue->carried_word && !queue->carried_data &&
        flow->operation != OPERATION_PINGPONG &&
        MIN(flow->message_bytes, (size_t)mtu_bytes(connection->mtu)) >
            (size_t)mtu_bytes(IBV_MTU_1024))
        return fail(error, ERROR_UNREACHABLE,
                    "retry exceeded: short packets pass between %s and %s, but not those of their "
                    "MTU, %d; raise the MTU of the switches between them, or lower the ports'",
                    own, far, mtu_bytes(connection->mtu));
    return fail(error, ERROR_UNREACHABLE,
                "retry exceeded: %s gets no answer from the peer's %s; check cables, switch ports "
                "and routes",
                own, far);
}

/* Returns the number of completions, or -1. */
static int reap(const struct roce *roce, const struct flow *flow, struct error *error)
{
    struct connection *connection = flow->peer->connection;
    struct flow_state *state = flow->state;
    struct ibv_wc completions[16];
    int count = ibv_poll_cq(connection->completions, 16, completions);
    if (count < 0) {
        fail(error, ERROR_FAILED, "ibv_poll_cq failed on %s; see dmesg", roce->card.nic);
        return -1;
    }
    for (int i = 0; i < count; i++) {
        if (completions[i].status != IBV_WC_SUCCESS) {
            explain(roce, flow, &completions[i], error);
            return -1;
        }
        union receipt receipt = {completions[i].wr_id};
        struct queue *queue = &connection->queues[receipt.queue];
        queue->held -= receipt.slots;
        queue->carried_word = true;
        queue->carried_data |=
            receipt.pieces && flow->message_bytes > (size_t)mtu_bytes(IBV_MTU_1024);
        state->batches[receipt.batch].unfinished -= receipt.pieces;
    }
    return count;
}

/* ---- Reads and writes ---- */

static void describe_piece(const struct roce *roce, const struct flow *flow,
                           const struct pending *pending, uint64_t piece,
                           struct ibv_send_wr *request, struct ibv_sge *local)
{
    const struct connection *connection = flow->peer->connection;
    const struct flow_state *state = flow->state;
    const struct batch *batch = &pending->batch;
    uint64_t position = piece - (pending->end - batch->count * state->pieces_per_message);
    uint64_t message = batch->first + position / state->pieces_per_message;
    size_t within = position % state->pieces_per_message * connection->max_message;
    size_t offset = message * flow->message_bytes % flow->window_bytes + within;

    bool writes = flow->operation == OPERATION_WRITE;
    const struct region *own = &roce->regions[state->own];
    const struct remote_region *far = &connection->regions[state->far];
    *local = (struct ibv_sge){
        .addr = (uintptr_t)own->address + offset + (writes ? 0 : batch->receive_base),
        .length = (uint32_t)MIN(flow->message_bytes - within, connection->max_message),
        .lkey = own->handle->lkey,
    };
    /* The CPU copies inline data, and cannot read a device's. */
    bool inlined = state->own == REGION_HOST_SEND && local->length <= connection->inline_bytes;
    *request = (struct ibv_send_wr){
        .sg_list = local,
        .num_sge = 1,
        .opcode = writes ? IBV_WR_RDMA_WRITE : IBV_WR_RDMA_READ,
        .send_flags = inlined ? IBV_SEND_INLINE : 0,
        .wr.rdma = {far->address + offset + (writes ? batch->receive_base : 0), far->key},
    };
}

/* Posts one chain, if the queue pair has work and room. Returns its length, or -1. */
static int feed_queue(const struct roce *roce, const struct flow *flow, int index,
                      struct error *error)
{
    struct connection *connection = flow->peer->connection;
    struct flow_state *state = flow->state;
    struct queue *queue = &connection->queues[index];
    struct cursor *cursor = &state->cursors[index];
    if (cursor->piece >= state->pieces || queue->held + CHAIN > QUEUE_DEPTH)
        return 0;
    if (!queue->probed) {
        queue->probed = true;
        return send_word(roce, connection, index, offsetof(struct signals, probe), 0, error) ? 1
                                                                                             : -1;
    }
    cursor->batch = MAX(cursor->batch, state->delivered);
    while (state->batches[cursor->batch % MAX_BATCHES].end <= cursor->piece)
        cursor->batch++;
    const struct pending *pending = &state->batches[cursor->batch % MAX_BATCHES];

    struct ibv_send_wr requests[CHAIN];
    struct ibv_sge locals[CHAIN];
    int count = 0;
    do {
        describe_piece(roce, flow, pending, cursor->piece, &requests[count], &locals[count]);
        cursor->piece += connection->queue_count;
    } while (++count < CHAIN && cursor->piece < pending->end);
    union receipt receipt = {.queue = (uint8_t)index,
                             .batch = (uint8_t)(cursor->batch % MAX_BATCHES),
                             .pieces = (uint16_t)count};
    return submit(queue, requests, count, true, receipt, error) ? count : -1;
}

static bool feed(const struct roce *roce, const struct flow *flow, struct error *error)
{
    const struct connection *connection = flow->peer->connection;
    for (bool fed = true; fed;) {
        fed = false;
        for (int i = 0; i < connection->queue_count; i++) {
            int count = feed_queue(roce, flow, i, error);
            if (count < 0)
                return false;
            fed |= count > 0;
        }
    }
    return true;
}

bool roce_post(void *transport, struct flow *flow, const struct batch *batch, struct error *error)
{
    const struct roce *roce = transport;
    const struct connection *connection = flow->peer->connection;
    struct flow_state *state = flow->state;
    if (flow->operation == OPERATION_PINGPONG) {
        pingpong_start(&state->game, batch);
        return true;
    }
    if (!roce->regions[state->own].handle || !connection->regions[state->far].address)
        return fail(error, ERROR_UNSUPPORTED, "an end has registered no such buffer");
    uint64_t pieces = batch->count * state->pieces_per_message;
    state->pieces += pieces;
    state->batches[state->posted++ % MAX_BATCHES] = (struct pending){*batch, state->pieces, pieces};
    return feed(roce, flow, error);
}

static enum poll_result poll_transfers(const struct roce *roce, const struct flow *flow,
                                       struct error *error)
{
    struct flow_state *state = flow->state;
    int completed = reap(roce, flow, error);
    if (completed < 0 || (completed && !feed(roce, flow, error)))
        return POLL_FAILED;
    if (state->delivered == state->posted ||
        state->batches[state->delivered % MAX_BATCHES].unfinished)
        return completed ? POLL_BUSY : POLL_IDLE;
    state->delivered++;
    return POLL_DELIVERED;
}

/* ---- Ping-pong ---- */

/* Waits a little for the word to differ from `last`, and returns it. */
static uint64_t watch(const volatile uint64_t *signal, uint64_t last)
{
    uint64_t word = last;
    for (int i = 0; i < SIGNAL_LOOKS && word == last; i++)
        word = *signal;
    return word;
}

static bool has_room(const struct connection *connection)
{
    return connection->queues[0].held < QUEUE_DEPTH;
}

/* Completions are taken while the word is on its way, where they cost no time. */
static enum poll_result echo_pings(struct roce *roce, const struct flow *flow, struct error *error)
{
    struct connection *connection = flow->peer->connection;
    for (int i = 0; i < ECHOES_PER_POLL; i++) {
        if (reap(roce, flow, error) < 0)
            return POLL_FAILED;
        uint64_t ping = watch(&signals_of(roce)->ping, roce->last_ping);
        if (ping == roce->last_ping || !has_room(connection))
            return POLL_IDLE;
        roce->last_ping = ping;
        if (!send_word(roce, connection, 0, offsetof(struct signals, echo), ping, error))
            return POLL_FAILED;
    }
    return POLL_BUSY;
}

/* A software device may be seen half way through a word, at either end. That soon mends itself. */
static bool echo_is_final(struct flow_state *state, const struct flow *flow, uint64_t echo)
{
    bool right = echo == pattern_word(flow->key, state->game.next);
    if (right || !state->wrong_since)
        state->wrong_since = right ? 0 : time(NULL);
    return right || time(NULL) - state->wrong_since >= WRONG_ECHO_SECONDS;
}

static enum poll_result send_pings(struct roce *roce, const struct flow *flow, struct error *error)
{
    struct connection *connection = flow->peer->connection;
    struct flow_state *state = flow->state;
    struct pingpong *game = &state->game;
    while (game->next < game->end) {
        if (!game->awaiting && has_room(connection) &&
            !send_word(roce, connection, 0, offsetof(struct signals, ping),
                       pingpong_serve(game, flow), error))
            return POLL_FAILED;
        if (reap(roce, flow, error) < 0)
            return POLL_FAILED;
        uint64_t echo = watch(&signals_of(roce)->echo, roce->last_echo);
        if (!game->awaiting || echo == roce->last_echo || !echo_is_final(state, flow, echo))
            return POLL_IDLE;
        roce->last_echo = echo;
        if (!pingpong_take_echo(game, flow, echo, error))
            return POLL_FAILED;
        if (game->next == game->end)
            return POLL_DELIVERED;
    }
    return POLL_IDLE;
}

enum poll_result roce_poll(void *transport, struct flow *flow, uint64_t *device_ns,
                           struct error *error)
{
    (void)device_ns;
    if (flow->operation == OPERATION_PINGPONG)
        return (flow->drives ? send_pings : echo_pings)(transport, flow, error);
    return flow->drives ? poll_transfers(transport, flow, error) : POLL_IDLE;
}

void roce_end(void *transport, struct flow *flow, struct route *out)
{
    struct roce *roce = transport;
    const struct connection *connection = flow->peer->connection;
    bool is_source = flow->drives != (flow->operation == OPERATION_READ);
    const struct roce_card *src = is_source ? &roce->card : &connection->far;
    const struct roce_card *dst = is_source ? &connection->far : &roce->card;
    snprintf(out->detail, sizeof out->detail, "%s to %s", src->nic, dst->nic);
    if (src->mtu != dst->mtu) {
        char remark[48];
        snprintf(remark, sizeof remark, "unequal MTU, %d and %d", mtu_bytes(src->mtu),
                 mtu_bytes(dst->mtu));
        route_remark(out, remark);
    }
    if (roce->device_ops && (flow->through_host || flow->operation == OPERATION_PINGPONG))
        route_remark(out, "through host memory");
    if (flow->operation != OPERATION_PINGPONG && (*src->staged || *dst->staged))
        route_remark(out, *src->staged ? src->staged : dst->staged);
    roce->polled_flows -= needs_polling(flow);
    free(flow->state);
}
