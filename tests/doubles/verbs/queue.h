/* RC queue pairs and completion queues. One thread at a time may use those of a context. */
#ifndef MESHBW_DOUBLE_QUEUE_H
#define MESHBW_DOUBLE_QUEUE_H

#include "fabric.h"

#pragma GCC visibility push(hidden)

enum { MAX_COMPLETIONS = 1 << 16 };

struct request {
    struct ibv_send_wr work;
    struct ibv_sge local;
    char inlined[MAX_INLINE];
    uint64_t due_ns;
};

struct queue_pair {
    struct ibv_qp qp;
    struct queue_pair *next; /* on its completion queue */
    struct responder *shared;
    struct ibv_qp_cap limits;
    bool signals_all;
    const struct port *far; /* from RTR on */
    /* Counts of requests. A slot is free once its completion, or a later one, has been polled. */
    uint64_t posted, executed, retired;
    uint64_t unanswered_since_ns; /* 0 while the peer answers */
    struct request requests[];
};

struct completion {
    struct ibv_wc wc;
    struct queue_pair *pair; /* NULL once that is destroyed */
    uint64_t retires;
};

struct completion_queue {
    struct ibv_cq cq;
    struct queue_pair *pairs;
    bool overrun;
    uint64_t added, polled;
    struct completion entries[];
};

static inline const struct ibv_gid_entry *source_gid(const struct queue_pair *pair)
{
    return &port_of(pair->qp.context)->gids[pair->shared->settings.ah_attr.grh.sgid_index];
}

int post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr);
int poll_cq(struct ibv_cq *cq, int num_entries, struct ibv_wc *wc);

#pragma GCC visibility pop

#endif
