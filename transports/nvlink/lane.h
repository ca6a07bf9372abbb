/*
 * A stream that runs and times one flow's batches. Each batch is queued behind a closed gate,
 * between two events, and then the gate opens: the events see the transfers, not their launches.
 */
#ifndef MESHBW_NVLINK_LANE_H
#define MESHBW_NVLINK_LANE_H

#include "transports/nvlink/context.h"

enum engine { ENGINE_CE, ENGINE_SM, ENGINE_TMA, ENGINE_COUNT };

enum {
    /* The driver queues about 1,000 operations; past that a launch waits, as would the gate. */
    LANE_MAX_MESSAGES = 128,
    LANE_SLOTS = MAX_BATCHES + 1, /* the end of the last delivered batch is kept */
};

/* In pinned memory, which the GPU reads and writes. */
struct lane_signals {
    uint64_t opened; /* gates */
    uint64_t expired;
    uint64_t wrong_offset;
};

struct lane {
    struct context *context; /* NULL until opened */
    CUstream stream;
    CUevent starts[LANE_SLOTS], ends[LANE_SLOTS];
    struct lane_signals *signals;
    uint64_t posted, delivered; /* batches, over the lane's life */

    const struct flow *flow; /* NULL when the lane is free */
    struct buffer_pair buffers;
    enum kernel kernel;          /* unless the engine is ENGINE_CE */
    bool follows_on[LANE_SLOTS]; /* the batch is timed from the end of the one before */
    uint64_t posted_before_flow;
    bool walk_wrapped;
};

/* Every call needs the context to be current. */

/* `lane` starts zeroed, and needs lane_close() even after a failure. */
bool lane_open(struct lane *lane, struct context *context, struct error *error);
void lane_close(struct lane *lane);

/* Whether the GPU still has work of it, perhaps of a flow that has ended. Does not wait. */
bool lane_is_running(const struct lane *lane);

/* The buffers may be anyone's, at addresses that this GPU can use. */
bool lane_begin(struct lane *lane, const struct flow *flow, struct buffer_pair buffers,
                struct error *error);
/* `flows` is how many the GPU drives, this one included. */
bool lane_post(struct lane *lane, const struct batch *batch, unsigned flows, struct error *error);
enum poll_result lane_poll(struct lane *lane, uint64_t *device_ns, struct error *error);
void lane_end(struct lane *lane, struct route *out);

#endif
