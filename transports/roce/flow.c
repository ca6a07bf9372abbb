/*
 * Moving batches. A batch is cut into pieces, one for each message unless that is longer than the
 * ports allow, and the pieces are dealt to the queue pairs in turn. An RC request completes only
 * once the peer has acknowledged it, so a completion means delivery.
 */
#include "transports/roce/flow.h"

#include <stdlib.h>
#include <sys/param.h>

#include "transports/cause_words.h"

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
    state->own = payload_region(own_device, reads);
    state->far = payload_region(far_device, !reads);
    state->pieces_per_message = howmany(flow->message_bytes, connection->max_message);
    for (int i = 0; i < connection->queue_count; i++)
        state->cursors[i].piece = i;
    /* Soft-RoCE works in interrupts and tasklets, which go before any process. */
    flow->stalls = !*roce->card.pci;
    roce->polled_flows += needs_polling(flow);
    return true;
}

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
        size_t probe = offsetof(struct signals, probe);
        return queue_send_word(roce, connection, index, probe, 0, error) ? 1 : -1;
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
    return queue_submit(queue, requests, count, true, receipt, error) ? count : -1;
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
    int completed = queue_reap(roce, flow, error);
    if (completed < 0 || (completed && !feed(roce, flow, error)))
        return POLL_FAILED;
    if (state->delivered == state->posted ||
        state->batches[state->delivered % MAX_BATCHES].unfinished)
        return completed ? POLL_BUSY : POLL_IDLE;
    state->delivered++;
    return POLL_DELIVERED;
}

enum poll_result roce_poll(void *transport, struct flow *flow, uint64_t *device_ns,
                           struct error *error)
{
    (void)device_ns;
    if (flow->operation == OPERATION_PINGPONG)
        return (flow->drives ? ping_send : ping_echo)(transport, flow, error);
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
        snprintf(remark, sizeof remark, "unequal " WORDS_MTU ", %d and %d", mtu_bytes(src->mtu),
                 mtu_bytes(dst->mtu));
        route_remark(out, remark);
    }
    if (roce->device_ops && flow->operation == OPERATION_PINGPONG)
        route_remark(out, "through host memory");
    if (flow->operation != OPERATION_PINGPONG && (*src->staged || *dst->staged))
        route_remark(out, *src->staged ? src->staged : dst->staged);
    else if (flow->operation != OPERATION_PINGPONG &&
             (src->misses_data_direct || dst->misses_data_direct))
        route_remark(out, "without Data Direct");
    roce->polled_flows -= needs_polling(flow);
    free(flow->state);
}
