/* One end of a flow: its stream, and the events that time its batches. */
#ifndef MESHBW_HCCS_LANE_H
#define MESHBW_HCCS_LANE_H

#include "transports/hccs/peers.h"

enum {
    LANE_DEPTH = 4,
    LANE_SLOTS = LANE_DEPTH + 1, /* a batch may be timed from the end of the one before */
    LANE_MAX_MESSAGES = 64,
    /* Bytes. Loads step through lines, and each lands in a line of its own. */
    LINE_BYTES = 64,
    WORD_BYTES = 8,
};

struct lane {
    struct npu *npu;
    void *stream;
    void *starts[LANE_SLOTS], *ends[LANE_SLOTS];
    void *scratch;   /* on the NPU: the gate's word, and where loads land */
    uint64_t ticket; /* the gate's last value */

    const struct flow *flow; /* NULL while the lane is free */
    struct buffer_pair buffers;
    struct slot {
        struct batch batch;
        bool follows_on;
        uint64_t nanoseconds;
    } slots[LANE_SLOTS];
    /* Counts of batches: known here, on the stream, finished there, and told to the core. */
    uint64_t posted, queued, finished, delivered;

    struct exchange {
        const struct channel *channel; /* NULL for copies */
        int rank;
        uint64_t asked, timed;  /* batches; see exchange.c */
        uint64_t waiting_since; /* its place in the line for a turn; 0 outside it */
    } exchange;
    struct lane *next;
};

bool lane_begin(struct lane *lane, const struct flow *flow, struct buffer_pair buffers,
                struct error *error);
/* The lane can then begin another flow. */
void lane_end(struct lane *lane);

static inline struct slot *lane_slot(struct lane *lane, uint64_t number)
{
    return &lane->slots[number % LANE_SLOTS];
}

/* Adds a batch to those posted, without queueing it. */
bool lane_take(struct lane *lane, const struct batch *batch, bool follows_on, struct error *error);

/* Where message i of a batch comes from and goes to, and the size of each. */
void *lane_source(const struct lane *lane, const struct batch *batch, uint32_t i);
void *lane_destination(const struct lane *lane, const struct batch *batch, uint32_t i);
size_t lane_message_bytes(const struct lane *lane);
/* A word on the NPU that no message uses. */
void *lane_spare_word(const struct lane *lane);

/* Around the work of the next batch. */
bool lane_mark_start(struct lane *lane, struct error *error);
bool lane_mark_end(struct lane *lane, struct error *error);
/* POLL_BUSY when one more batch has finished. The end that times it also checks its loads. */
enum poll_result lane_watch(struct lane *lane, bool times_it, struct error *error);

#endif
