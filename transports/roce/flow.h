/* What reads, writes and ping-pongs share. */
#ifndef MESHBW_ROCE_FLOW_H
#define MESHBW_ROCE_FLOW_H

#include <time.h>

#include "transports/pingpong.h"
#include "transports/roce/roce.h"

enum { CHAIN = 32 }; /* requests to one doorbell and one completion */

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
};

/* queue.c */
/* Posts the requests as a chain. It fills in the receipt's slots. */
bool queue_submit(struct queue *queue, struct ibv_send_wr *requests, int count, bool signalled,
                  union receipt receipt, struct error *error);
/* Writes one word of the peer's signals, on queue pair `index`. */
bool queue_send_word(const struct roce *roce, struct connection *connection, int index,
                     size_t offset, uint64_t word, struct error *error);
/* Returns the number of completions taken, or -1. */
int queue_reap(const struct roce *roce, const struct flow *flow, struct error *error);

/* ping.c */
enum poll_result ping_send(struct roce *roce, const struct flow *flow, struct error *error);
enum poll_result ping_echo(struct roce *roce, const struct flow *flow, struct error *error);

#endif
