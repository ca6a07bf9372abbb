/* Requests. The requester's process does all the work, when it polls after a request's time. */
#include <sys/param.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#include "queue.h"

enum {
    FLIPPED_OFFSET = 1000, /* as in the CUDA double */
    NAP_NS = 100000,
    WORD_NS = 1000000,      /* long beside a nap and a change of process */
    FAR_WORD_NS = 50000000, /* as in ports.py; long beside a busy machine's delays */
    UNANSWERED = -1,        /* in place of a status */
};

static bool is_read(const struct request *request)
{
    return request->work.opcode == IBV_WR_RDMA_READ;
}

/* NULL unless the peer would take this queue pair's packets, and its answers would return. */
static struct responder *responder_of(const struct queue_pair *pair)
{
    const struct ibv_qp_attr *own = &pair->shared->settings;
    struct responder *far = &fabric.shared->responders[own->dest_qp_num % MAX_OBJECTS];
    const struct port *port = port_of(pair->qp.context);
    enum ibv_qp_state state = far->state;
    bool answers =
        is_entry(&far->claim, own->dest_qp_num) && (state == IBV_QPS_RTR || state == IBV_QPS_RTS) &&
        far->settings.dest_qp_num == pair->qp.qp_num && far->settings.rq_psn == own->sq_psn &&
        memcmp(&far->gid, &own->ah_attr.grh.dgid, sizeof far->gid) == 0 &&
        memcmp(&far->settings.ah_attr.grh.dgid, &pair->shared->gid, sizeof far->gid) == 0 &&
        far->settings.pkey_index == own->pkey_index &&
        (own->pkey_index || !((port->flags | pair->far->flags) & PORT_PARTITIONED)) &&
        (own->ah_attr.grh.hop_limit > 1 || port == pair->far) &&
        reaches(port, source_gid(pair), pair->far) &&
        reaches(pair->far, &pair->far->gids[far->settings.ah_attr.grh.sgid_index], port);
    return answers ? far : nullptr;
}

/* Where the range lies in its owner's process. NULL if the port may not, or cannot, have it. */
static char *resolve(const struct port *port, uint32_t domain, struct ibv_sge range,
                     unsigned access)
{
    const struct region *region = &fabric.shared->regions[range.lkey % MAX_OBJECTS];
    uint64_t offset = range.addr - region->start;
    if (!is_entry(&region->claim, range.lkey) || region->domain != domain ||
        (region->access & access) != access || offset > region->bytes ||
        range.length > region->bytes - offset)
        return nullptr;
    bool cut_off = region->gpu == fabric.cut_off_gpu || port->flags & PORT_NO_GPUDIRECT;
    return region->gpu != NO_GPU && cut_off ? nullptr : region->data + offset;
}

static bool copy(int pid, bool reads, char *local, char *remote, size_t bytes)
{
    struct iovec here = {local, bytes}, there = {remote, bytes};
    return (reads ? process_vm_readv : process_vm_writev)(pid, &here, 1, &there, 1, 0) ==
           (ssize_t)bytes;
}

static bool deliver(const struct queue_pair *pair, int pid, bool reads, char *local, char *remote,
                    size_t bytes)
{
    const struct port *own = port_of(pair->qp.context);
    const struct port *from = reads ? pair->far : own, *to = reads ? own : pair->far;
    if (!copy(pid, reads, local, remote, bytes))
        return false;
    if (to->flags & PORT_ERRORS)
        count(to, COUNTER_ERRORS);
    if (from->flags & PORT_PAUSES)
        count(from, COUNTER_PAUSES);
    if (from->corrupts != to - fabric.ports || bytes <= FLIPPED_OFFSET)
        return true;
    char wrong = (char)(local[FLIPPED_OFFSET] ^ 1);
    return reads ? copy(getpid(), false, &wrong, local + FLIPPED_OFFSET, 1)
                 : copy(pid, false, &wrong, remote + FLIPPED_OFFSET, 1);
}

static int perform(const struct queue_pair *pair, struct request *request)
{
    const struct ibv_qp_attr *own = &pair->shared->settings;
    bool reads = is_read(request);
    uint32_t bytes = request->local.length;
    char *local = request->work.send_flags & IBV_SEND_INLINE
                      ? request->inlined
                      : resolve(port_of(pair->qp.context), pair->shared->domain, request->local,
                                reads ? IBV_ACCESS_LOCAL_WRITE : 0);
    if (bytes > MAX_MESSAGE)
        return IBV_WC_LOC_LEN_ERR;
    if (!local)
        return IBV_WC_LOC_PROT_ERR;
    struct responder *far = responder_of(pair);
    if (!far)
        return UNANSWERED;

    unsigned access = reads ? IBV_ACCESS_REMOTE_READ : IBV_ACCESS_REMOTE_WRITE;
    struct ibv_sge range = {request->work.wr.rdma.remote_addr, bytes, ~request->work.wr.rdma.rkey};
    char *remote = resolve(pair->far, far->domain, range, access);
    bool invalid = own->path_mtu != far->settings.path_mtu ||
                   (reads && own->max_rd_atomic > far->settings.max_dest_rd_atomic);
    if (invalid || !remote || !(far->settings.qp_access_flags & access)) {
        far->state = IBV_QPS_ERR;
        return invalid ? IBV_WC_REM_INV_REQ_ERR : IBV_WC_REM_ACCESS_ERR;
    }
    return deliver(pair, far->claim.pid, reads, local, remote, bytes) ? IBV_WC_SUCCESS : UNANSWERED;
}

/* A timeout of 0 is infinite. A ConnectX waits twice as long as it is told. */
static bool has_given_up(struct queue_pair *pair, uint64_t now)
{
    const struct ibv_qp_attr *own = &pair->shared->settings;
    if (!pair->unanswered_since_ns)
        pair->unanswered_since_ns = now;
    uint64_t patience_ns = 2 * (UINT64_C(4096) << own->timeout) * (own->retry_cnt + 1);
    return own->timeout && now - pair->unanswered_since_ns >= patience_ns;
}

static void complete(struct queue_pair *pair, const struct request *request, int status)
{
    struct completion_queue *queue = (struct completion_queue *)pair->qp.send_cq;
    pair->executed++;
    pair->unanswered_since_ns = 0;
    if (status != IBV_WC_SUCCESS)
        pair->shared->state = IBV_QPS_ERR;
    else if (!pair->signals_all && !(request->work.send_flags & IBV_SEND_SIGNALED))
        return;
    queue->overrun |= queue->added - queue->polled == (uint64_t)queue->cq.cqe;
    if (queue->overrun)
        return;
    struct ibv_wc wc = {.wr_id = request->work.wr_id,
                        .status = (enum ibv_wc_status)status,
                        .opcode = is_read(request) ? IBV_WC_RDMA_READ : IBV_WC_RDMA_WRITE,
                        .qp_num = pair->qp.qp_num};
    queue->entries[queue->added++ % queue->cq.cqe] = (struct completion){wc, pair, pair->executed};
}

/* Does what is due. Returns the time of the next thing to do, or UINT64_MAX. */
static uint64_t advance(struct queue_pair *pair, uint64_t now)
{
    while (pair->executed < pair->posted) {
        struct request *request = &pair->requests[pair->executed % pair->limits.max_send_wr];
        bool flushes = pair->shared->state == IBV_QPS_ERR;
        if (!flushes && request->due_ns > now)
            return request->due_ns;
        int status = flushes ? IBV_WC_WR_FLUSH_ERR : perform(pair, request);
        if (status == UNANSWERED) {
            if (!has_given_up(pair, now))
                return now + NAP_NS;
            count(port_of(pair->qp.context), COUNTER_TIMEOUTS);
            status = IBV_WC_RETRY_EXC_ERR;
        }
        complete(pair, request, status);
    }
    return UINT64_MAX;
}

static int enqueue(struct queue_pair *pair, const struct ibv_send_wr *work)
{
    enum ibv_qp_state state = pair->shared->state;
    bool inlined = work->send_flags & IBV_SEND_INLINE, reads = work->opcode == IBV_WR_RDMA_READ;
    REQUIRE(pair->far && (state == IBV_QPS_RTS || state == IBV_QPS_ERR), EINVAL);
    REQUIRE(pair->posted - pair->retired < pair->limits.max_send_wr, ENOMEM);
    REQUIRE(work->opcode == IBV_WR_RDMA_WRITE || (reads && !inlined), EINVAL);
    REQUIRE(!reads || pair->shared->settings.max_rd_atomic > 0, EINVAL);
    REQUIRE(work->num_sge == 1 && pair->limits.max_send_sge == 1, EINVAL);
    uint32_t bytes = work->sg_list->length;
    REQUIRE(!inlined || bytes <= pair->limits.max_inline_data, ENOMEM);

    struct request *request = &pair->requests[pair->posted++ % pair->limits.max_send_wr];
    *request = (struct request){.work = *work, .local = *work->sg_list};
    if (inlined)
        memcpy(request->inlined, (void *)(uintptr_t)request->local.addr, bytes);
    const struct port *own = port_of(pair->qp.context);
    if (bytes <= sizeof(uint64_t))
        request->due_ns = now_ns() + (own->flags & PORT_FAR ? FAR_WORD_NS : WORD_NS);
    else if (bytes <= MAX_MESSAGE && responder_of(pair))
        request->due_ns = reserve_wire(reads ? pair->far : own, reads ? own : pair->far, bytes,
                                       pair->shared->settings.path_mtu);
    return 0;
}

int post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr)
{
    struct queue_pair *pair = (struct queue_pair *)qp;
    for (; wr; wr = wr->next)
        if (enqueue(pair, wr)) {
            *bad_wr = wr;
            return errno;
        }
    return 0;
}

int poll_cq(struct ibv_cq *cq, int num_entries, struct ibv_wc *wc)
{
    struct completion_queue *queue = (struct completion_queue *)cq;
    uint64_t now = now_ns(), next = UINT64_MAX;
    for (struct queue_pair *pair = queue->pairs; pair; pair = pair->next) {
        uint64_t due = advance(pair, now);
        next = MIN(next, due);
    }
    if (queue->overrun)
        return -EOVERFLOW;
    int found = 0;
    while (found < num_entries && queue->polled < queue->added) {
        const struct completion *entry = &queue->entries[queue->polled++ % cq->cqe];
        if (entry->pair) {
            entry->pair->retired = entry->retires;
            wc[found++] = entry->wc;
        }
    }
    /* A whole cluster's pollers share a few cores, and one that sleeps is woken on time. */
    if (!found)
        nanosleep(&(struct timespec){.tv_nsec = (long)MIN(next - now, NAP_NS)}, nullptr);
    return found;
}
