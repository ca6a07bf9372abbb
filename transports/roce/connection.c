/* The queue pairs to one peer: made in step 0, and pointed at the peer's in step 1. */
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/random.h>

#include "kernels/pattern.h"
#include "transports/roce/roce.h"

enum {
    INLINE_BYTES = 220, /* with its headers, a write then fills four 64-byte slots of a ConnectX */
    HOP_LIMIT = 64,
    SEQUENCE_MASK = 0xffffff,
    /*
     * Four tries of 4.096 us << 17 take 2.1 s. A ConnectX waits twice as long as it is told, and
     * Soft-RoCE takes 7 retries to mean no limit.
     */
    RETRIES = 3,
    ACK_TIMEOUT = 17,
    CONNECTX_ACK_TIMEOUT = 16,
    MELLANOX = 0x02c9,
};

struct greeting {
    uint32_t first_sequence;
    uint32_t queue_numbers[MAX_QUEUE_PAIRS];
    struct remote_region regions[REGION_COUNT];
};

static bool create_queue(const struct roce *roce, struct connection *connection,
                         struct queue *queue, struct error *error)
{
    /* No call tells how much a device can inline. */
    for (;; connection->inline_bytes /= 2) {
        struct ibv_qp_init_attr wanted = {
            .send_cq = connection->completions,
            .recv_cq = connection->completions,
            .cap = {.max_send_wr = QUEUE_DEPTH,
                    .max_recv_wr = 1,
                    .max_send_sge = 1,
                    .max_recv_sge = 1,
                    .max_inline_data = connection->inline_bytes},
            .qp_type = IBV_QPT_RC,
        };
        if ((queue->pair = ibv_create_qp(roce->domain, &wanted)))
            break;
        if (!connection->inline_bytes)
            return fail_to_lock(error, ERROR_FAILED, "ibv_create_qp", errno);
    }
    struct ibv_qp_attr state = {
        .qp_state = IBV_QPS_INIT,
        .pkey_index = (uint16_t)roce->pkey_index,
        .port_num = roce->port.at.number,
        .qp_access_flags = IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ,
    };
    errno = ibv_modify_qp(queue->pair, &state,
                          IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS);
    return !errno || fail(error, ERROR_FAILED, "ibv_modify_qp to INIT: %m");
}

static bool agree(const struct roce *roce, struct connection *connection, struct error *error)
{
    const struct roce_card *own = &roce->card, *far = &connection->far;
    if (!own->up)
        return fail(error, ERROR_UNREACHABLE,
                    "port %s is down (physical state %s); check its cable and switch port%s",
                    own->nic, own->link_state, own->infiniband ? ", and the subnet manager" : "");
    if (!far->up)
        return true; /* that end says so */
    connection->mtu = MIN(own->mtu, far->mtu);
    connection->max_message = MIN(own->max_message, far->max_message);
    connection->queue_count = MIN(own->queue_pairs, far->queue_pairs);
    const struct addresses *ours = &own->addresses, *theirs = &far->addresses;
    const struct address **own_address = &connection->own_address;
    const struct address **far_address = &connection->far_address;
    bool matched = memcmp(ours->items, theirs->items, sizeof(union ibv_gid)) < 0
                       ? addresses_match(ours, theirs, own_address, far_address)
                       : addresses_match(theirs, ours, far_address, own_address);
    return (matched && own->infiniband == far->infiniband) ||
           fail(error, ERROR_UNREACHABLE, "the ports differ in link layer or address family");
}

static bool greet(struct roce *roce, struct peer *peer, struct handshake *out, struct error *error)
{
    struct connection *connection = peer->connection = calloc(1, sizeof *connection);
    if (!connection)
        return fail(error, ERROR_FAILED, "out of memory");
    connection->next = roce->connections;
    roce->connections = connection;
    connection->far = card_of(&peer->site);
    connection->inline_bytes = INLINE_BYTES;
    if (!agree(roce, connection, error))
        return false;
    /* In error, every request completes, signalled or not. */
    int entries = MAX(connection->queue_count, 1) * QUEUE_DEPTH;
    connection->completions = ibv_create_cq(roce->port.context, entries, nullptr, nullptr, 0);
    if (!connection->completions)
        return fail_to_lock(error, ERROR_FAILED, "ibv_create_cq", errno);

    /* At random, so that a late packet for a replaced queue pair is not taken for a new one. */
    if (getrandom(&connection->first_sequence, sizeof connection->first_sequence, 0) < 0)
        return fail(error, ERROR_FAILED, "getrandom: %m");
    connection->first_sequence &= SEQUENCE_MASK;
    struct greeting greeting = {.first_sequence = connection->first_sequence};
    for (int i = 0; i < connection->queue_count; i++) {
        if (!create_queue(roce, connection, &connection->queues[i], error))
            return false;
        greeting.queue_numbers[i] = connection->queues[i].pair->qp_num;
    }
    for (int i = 0; i < REGION_COUNT; i++)
        if (roce->regions[i].handle)
            greeting.regions[i] = (struct remote_region){(uintptr_t)roce->regions[i].address,
                                                         roce->regions[i].handle->rkey};
    memcpy(out->data, &greeting, out->bytes = sizeof greeting);
    return true;
}

/*
 * The kernel makes the UDP source port, which switches hash, from a label's low 14 bits. Labels
 * depend on the ports alone, so a pair that is measured again takes the same paths.
 */
static uint32_t flow_label(const struct connection *connection, int queue)
{
    uint64_t pair = pattern_key(connection->own_address->gid.global.interface_id,
                                connection->far_address->gid.global.interface_id);
    return 1 + (uint32_t)((pair % 0x3fff + (uint64_t)queue) % 0x3fff);
}

static struct ibv_ah_attr route_of(const struct roce *roce, const struct connection *connection,
                                   int queue)
{
    const union ibv_gid *own = &connection->own_address->gid, *far = &connection->far_address->gid;
    return (struct ibv_ah_attr){
        .port_num = roce->port.at.number,
        .dlid = connection->far.lid,
        .sl = (uint8_t)roce->service_level,
        .is_global = roce->card.needs_global_route || connection->far.needs_global_route ||
                     own->global.subnet_prefix != far->global.subnet_prefix,
        .grh = {.dgid = *far,
                .sgid_index = connection->own_address->index,
                .flow_label = flow_label(connection, queue),
                .hop_limit = HOP_LIMIT,
                .traffic_class = (uint8_t)roce->traffic_class},
    };
}

bool fail_to_reach(const struct roce *roce, const struct connection *connection, const char *what,
                   const char *usual, struct error *error)
{
    char fix[128];
    snprintf(fix, sizeof fix, "%s%s", usual,
             roce->card.infiniband ? ", and the partition (NCCL_IB_PKEY)" : "");
    const struct address *ends[] = {connection->far_address, connection->own_address};
    for (int i = 0; i < 2 && !roce->card.infiniband; i++)
        if (ends[i]->old || ends[i]->link_local)
            snprintf(fix, sizeof fix,
                     "GID %d is %s, which no router forwards, so leave out --gid-index",
                     ends[i]->index, address_kind(ends[i]));
    return fail(error, ERROR_UNREACHABLE, "%s from %s to the peer's %s; %s", what, roce->card.nic,
                connection->far.nic, fix);
}

static bool start_queue(const struct roce *roce, const struct connection *connection, int queue,
                        const struct greeting *greeting, struct error *error)
{
    int reads = MIN(MIN(roce->card.reads_at_once, connection->far.reads_at_once), UINT8_MAX);
    struct ibv_qp_attr state = {
        .qp_state = IBV_QPS_RTR,
        .path_mtu = connection->mtu,
        .dest_qp_num = greeting->queue_numbers[queue],
        .rq_psn = greeting->first_sequence,
        .sq_psn = connection->first_sequence,
        .max_dest_rd_atomic = (uint8_t)reads,
        .max_rd_atomic = (uint8_t)reads,
        .ah_attr = route_of(roce, connection, queue),
        .timeout = roce->limits.vendor_id == MELLANOX ? CONNECTX_ACK_TIMEOUT : ACK_TIMEOUT,
        .retry_cnt = RETRIES,
    };
    struct ibv_qp *pair = connection->queues[queue].pair;
    errno = ibv_modify_qp(pair, &state,
                          IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
                              IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER);
    /* On RoCE the kernel looks up the route and the next hop's MAC address here. */
    if (errno == ETIMEDOUT || errno == ENETUNREACH || errno == EHOSTUNREACH)
        return fail_to_reach(roce, connection, "no route or no ARP answer",
                             "check the cable, the VLAN and the routes", error);
    if (errno)
        return fail(error, ERROR_FAILED, "ibv_modify_qp to RTR on %s: %m", roce->card.nic);
    state.qp_state = IBV_QPS_RTS;
    errno = ibv_modify_qp(pair, &state,
                          IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
                              IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC);
    return !errno || fail(error, ERROR_FAILED, "ibv_modify_qp to RTS on %s: %m", roce->card.nic);
}

enum connect_result roce_connect(void *transport, struct peer *peer, int step,
                                 const struct handshake *in, struct handshake *out,
                                 struct error *error)
{
    if (step == 0)
        return greet(transport, peer, out, error) ? CONNECT_AGAIN : CONNECT_FAILED;
    struct connection *connection = peer->connection;
    struct greeting greeting;
    memcpy(&greeting, in->data, sizeof greeting);
    memcpy(connection->regions, greeting.regions, sizeof connection->regions);
    for (int i = 0; i < connection->queue_count; i++)
        if (!start_queue(transport, connection, i, &greeting, error))
            return CONNECT_FAILED;
    return CONNECT_DONE;
}

void roce_disconnect(void *transport)
{
    struct roce *roce = transport;
    for (struct connection *connection; (connection = roce->connections); free(connection)) {
        roce->connections = connection->next;
        for (int i = 0; i < connection->queue_count && connection->queues[i].pair; i++)
            ibv_destroy_qp(connection->queues[i].pair);
        if (connection->completions)
            ibv_destroy_cq(connection->completions);
    }
}
