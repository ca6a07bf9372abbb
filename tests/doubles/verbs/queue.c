/* Making queues, and a queue pair's way from RESET to RTS. */
#include "queue.h"

#include <stdlib.h>

enum { SEQUENCE_LIMIT = 1 << 24, FLOW_LABEL_LIMIT = 1 << 20 };

struct ibv_cq *ibv_create_cq(struct ibv_context *context, int cqe, void *cq_context,
                             struct ibv_comp_channel *channel, int comp_vector)
{
    if (cqe < 1 || cqe > MAX_COMPLETIONS || channel || comp_vector) {
        refuse(EINVAL, __func__, "1 to max_cqe entries, and no channel");
        return nullptr;
    }
    struct completion_queue *queue = new_object(sizeof *queue + cqe * sizeof *queue->entries);
    queue->cq = (struct ibv_cq){.context = context, .cq_context = cq_context, .cqe = cqe};
    return &queue->cq;
}

int ibv_destroy_cq(struct ibv_cq *cq)
{
    REQUIRE(!((struct completion_queue *)cq)->pairs, EBUSY);
    free(cq);
    return 0;
}

static int check_wishes(const struct ibv_pd *pd, const struct ibv_qp_init_attr *wanted)
{
    REQUIRE(wanted->qp_type == IBV_QPT_RC && !wanted->srq, EOPNOTSUPP);
    REQUIRE(wanted->send_cq && wanted->recv_cq && wanted->send_cq->context == pd->context, EINVAL);
    REQUIRE(wanted->cap.max_send_wr <= MAX_REQUESTS && wanted->cap.max_send_sge <= 1, EINVAL);
    REQUIRE(wanted->cap.max_inline_data <= MAX_INLINE, EINVAL);
    return 0;
}

struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *qp_init_attr)
{
    if (check_wishes(pd, qp_init_attr))
        return nullptr;
    struct completion_queue *queue = (struct completion_queue *)qp_init_attr->send_cq;
    struct queue_pair *pair =
        new_object(sizeof *pair + qp_init_attr->cap.max_send_wr * sizeof *pair->requests);
    pair->shared = claim_entry(fabric.shared->responders, sizeof *pair->shared);
    pair->shared->state = IBV_QPS_RESET;
    pair->shared->domain = pd->handle;
    pair->limits = qp_init_attr->cap;
    pair->signals_all = qp_init_attr->sq_sig_all;
    pair->qp = (struct ibv_qp){.context = pd->context,
                               .pd = pd,
                               .send_cq = &queue->cq,
                               .qp_num = pair->shared->claim.number,
                               .qp_type = IBV_QPT_RC};
    pair->next = queue->pairs;
    queue->pairs = pair;
    ((struct domain *)pd)->users++;
    return &pair->qp;
}

int ibv_destroy_qp(struct ibv_qp *qp)
{
    struct queue_pair *pair = (struct queue_pair *)qp;
    struct completion_queue *queue = (struct completion_queue *)qp->send_cq;
    struct queue_pair **link = &queue->pairs;
    while (*link != pair)
        link = &(*link)->next;
    *link = pair->next;
    for (uint64_t i = queue->polled; i < queue->added; i++)
        if (queue->entries[i % queue->cq.cqe].pair == pair)
            queue->entries[i % queue->cq.cqe].pair = nullptr;
    pair->shared->state = IBV_QPS_RESET;
    pair->shared->claim.pid = 0;
    ((struct domain *)qp->pd)->users--;
    free(pair);
    return 0;
}

static int to_init(struct queue_pair *pair, const struct ibv_qp_attr *attr, int mask)
{
    REQUIRE(mask == (IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS), EINVAL);
    REQUIRE(attr->port_num == 1 && attr->pkey_index < PKEY_TABLE, EINVAL);
    pair->shared->settings.pkey_index = attr->pkey_index;
    pair->shared->settings.qp_access_flags = attr->qp_access_flags;
    return 0;
}

static int to_ready_to_receive(struct queue_pair *pair, const struct ibv_qp_attr *attr, int mask)
{
    const struct port *port = port_of(pair->qp.context);
    const struct ibv_ah_attr *path = &attr->ah_attr;
    REQUIRE(mask == (IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                     IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER),
            EINVAL);
    REQUIRE(attr->path_mtu >= IBV_MTU_256 && attr->path_mtu <= port->mtu, EINVAL);
    REQUIRE(attr->rq_psn < SEQUENCE_LIMIT && attr->max_dest_rd_atomic <= MAX_READS, EINVAL);
    REQUIRE(path->port_num == 1 && path->is_global && path->sl < 16, EINVAL);
    REQUIRE(path->grh.flow_label < FLOW_LABEL_LIMIT && path->grh.sgid_index < GID_TABLE, EINVAL);
    const struct ibv_gid_entry *own = &port->gids[path->grh.sgid_index];
    REQUIRE(own->port_num, ENODATA);
    if (route_error(port, own, &path->grh.dgid))
        return errno;
    struct ibv_qp_attr initial = pair->shared->settings;
    pair->shared->settings = *attr;
    pair->shared->settings.qp_access_flags = initial.qp_access_flags;
    pair->shared->settings.pkey_index = initial.pkey_index;
    pair->shared->gid = own->gid;
    pair->far = port_with(&path->grh.dgid);
    return 0;
}

static int to_ready_to_send(struct queue_pair *pair, const struct ibv_qp_attr *attr, int mask)
{
    REQUIRE(mask == (IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_RETRY_CNT |
                     IBV_QP_RNR_RETRY | IBV_QP_TIMEOUT),
            EINVAL);
    REQUIRE(attr->sq_psn < SEQUENCE_LIMIT && attr->max_rd_atomic <= MAX_READS, EINVAL);
    REQUIRE(attr->timeout < 32 && attr->retry_cnt < 8 && attr->rnr_retry < 8, EINVAL);
    struct ibv_qp_attr *settings = &pair->shared->settings;
    settings->sq_psn = attr->sq_psn;
    settings->max_rd_atomic = attr->max_rd_atomic;
    settings->timeout = attr->timeout;
    settings->retry_cnt = attr->retry_cnt;
    return 0;
}

/* It takes the attributes that the manual requires of each step, and no optional ones. */
int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int attr_mask)
{
    static int (*const steps[])(struct queue_pair *, const struct ibv_qp_attr *, int) = {
        [IBV_QPS_RESET] = to_init,
        [IBV_QPS_INIT] = to_ready_to_receive,
        [IBV_QPS_RTR] = to_ready_to_send,
    };
    struct queue_pair *pair = (struct queue_pair *)qp;
    enum ibv_qp_state state = pair->shared->state;
    if (attr_mask != IBV_QP_STATE || attr->qp_state != IBV_QPS_ERR) {
        REQUIRE(state < IBV_QPS_RTS && attr->qp_state == state + 1, EINVAL);
        if (steps[state](pair, attr, attr_mask))
            return errno;
    }
    pair->shared->state = qp->state = attr->qp_state;
    return 0;
}
