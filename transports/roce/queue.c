/* Posting requests, and taking their completions. */
#include <errno.h>

#include "transports/cause_words.h"
#include "transports/roce/flow.h"

bool queue_submit(struct queue *queue, struct ibv_send_wr *requests, int count, bool signalled,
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
        requests[i].next = i + 1 < count ? &requests[i + 1] : nullptr;
    }
    struct ibv_send_wr *refused;
    errno = ibv_post_send(queue->pair, requests, &refused);
    return !errno || fail(error, ERROR_FAILED, "ibv_post_send: %m");
}

bool queue_send_word(const struct roce *roce, struct connection *connection, int index,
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
    return queue_submit(queue, &request, 1, signalled, (union receipt){.queue = (uint8_t)index},
                        error);
}

/* Longer than an Ethernet switch takes until it is set up for jumbo frames. */
static bool has_long_packets(const struct flow *flow)
{
    const struct connection *connection = flow->peer->connection;
    return flow->operation != OPERATION_PINGPONG && connection->mtu > IBV_MTU_1024 &&
           flow->message_bytes > (size_t)mtu_bytes(IBV_MTU_1024);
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
    if (queue->probed && queue->carried_word && !queue->carried_data && has_long_packets(flow))
        return fail(error, ERROR_UNREACHABLE,
                    "retry exceeded: short packets pass between %s and %s, but not those of "
                    "their " WORDS_MTU
                    ", %d; raise the MTU of the switches between them, or lower the ports'",
                    own, far, mtu_bytes(connection->mtu));
    return fail_to_reach(roce, connection, "retry exceeded: no answer",
                         "check cables, switch ports and routes", error);
}

int queue_reap(const struct roce *roce, const struct flow *flow, struct error *error)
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
        queue->carried_data |= receipt.pieces && has_long_packets(flow);
        state->batches[receipt.batch].unfinished -= receipt.pieces;
    }
    return count;
}
