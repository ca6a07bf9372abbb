/*
 * The receiver times every batch, since only it knows when the data has arrived, and posts last,
 * so that it waits for nothing else. These notes cross the wire for each batch:
 *
 *   ORDER  sender to receiver, if the sender drives: here is a batch
 *   ASK    receiver to sender: post this batch
 *   READY  sender to receiver: it is posted
 *   TIME   receiver to sender, if the sender drives: it took this long
 *
 * A posted operation holds one of the NPU's few AI CPUs until its peer has posted too, so only
 * MOST_ACTIVE flows each way have a turn at once. That cannot deadlock: a sender's turn depends
 * only on a receiver that has one already.
 */
#include "transports/hccs/exchange.h"

enum { MOST_ACTIVE = 3 };

struct note {
    enum { NOTE_ORDER, NOTE_ASK, NOTE_READY, NOTE_TIME } kind;
    struct slot slot;
};

static bool tell(struct lane *lane, int kind, uint64_t number, struct error *error)
{
    struct note note;
    memset(&note, 0, sizeof note);
    note.kind = kind;
    note.slot = *lane_slot(lane, number);
    return wire_send(lane->exchange.channel->wire, &note, sizeof note, error);
}

static bool sends(const struct lane *lane)
{
    return lane->exchange.rank == RANK_SENDER;
}

/* ---- Turns ---- */

/* `asked` counts the batches that the receiver has asked for. */
static bool has_turn(const struct lane *lane)
{
    return lane->finished < (sends(lane) ? lane->queued : lane->exchange.asked);
}

static bool wins_turn(struct lane *lane, struct turns *turns)
{
    struct exchange *own = &lane->exchange;
    if (!own->waiting_since)
        own->waiting_since = ++turns->tickets;
    int ahead = 0;
    for (const struct lane *other = turns->lanes; other; other = other->next) {
        const struct exchange *rival = &other->exchange;
        if (other != lane && other->flow && rival->channel && rival->rank == own->rank)
            ahead += has_turn(other) ||
                     (rival->waiting_since && rival->waiting_since < own->waiting_since);
    }
    if (ahead < MOST_ACTIVE)
        own->waiting_since = 0;
    return ahead < MOST_ACTIVE;
}

/* ---- Posting ---- */

static bool transfer(const struct lane *lane, bool outward, void *address, size_t bytes,
                     struct error *error)
{
    void *communicator = lane->exchange.channel->communicator;
    uint32_t peer = !lane->exchange.rank;
    return outward ? HCCL_CALL(error, HcclSend, address, bytes, HCCL_INT8, peer, communicator,
                               lane->stream)
                   : HCCL_CALL(error, HcclRecv, address, bytes, HCCL_INT8, peer, communicator,
                               lane->stream);
}

/* A load is a request from the receiver, and then the word. */
static bool queue_batch(struct lane *lane, struct error *error)
{
    uint64_t number = lane->queued;
    const struct batch *batch = &lane_slot(lane, number)->batch;
    bool chase = lane->flow->operation == OPERATION_CHASE;
    /* A long run of loads would fill the stream's queue before the receiver has started. */
    uint32_t ready_at = batch->count < LANE_MAX_MESSAGES ? batch->count : LANE_MAX_MESSAGES;
    bool going = lane_mark_start(lane, error);
    for (uint32_t i = 0; going && i < batch->count; i++)
        going =
            (!chase || transfer(lane, !sends(lane), lane_spare_word(lane), WORD_BYTES, error)) &&
            transfer(lane, sends(lane),
                     sends(lane) ? lane_source(lane, batch, i) : lane_destination(lane, batch, i),
                     lane_message_bytes(lane), error) &&
            (!sends(lane) || i + 1 != ready_at || tell(lane, NOTE_READY, number, error));
    return going && lane_mark_end(lane, error);
}

bool exchange_post(struct lane *lane, struct error *error)
{
    return !sends(lane) || tell(lane, NOTE_ORDER, lane->posted - 1, error);
}

/* ---- Progress ---- */

static bool heed(struct lane *lane, const struct note *note, struct error *error)
{
    struct exchange *exchange = &lane->exchange;
    if (note->kind == NOTE_READY)
        return queue_batch(lane, error);
    if (note->kind == NOTE_TIME) {
        lane_slot(lane, exchange->timed++)->nanoseconds = note->slot.nanoseconds;
        return true;
    }
    exchange->asked += note->kind == NOTE_ASK;
    return lane->flow->drives || lane_take(lane, &note->slot.batch, note->slot.follows_on, error);
}

static bool has_work(const struct lane *lane)
{
    return sends(lane) ? lane->queued < lane->exchange.asked : lane->exchange.asked < lane->posted;
}

static bool use_turn(struct lane *lane, struct error *error)
{
    bool going = true;
    while (going && has_work(lane))
        going = sends(lane) ? queue_batch(lane, error)
                            : tell(lane, NOTE_ASK, lane->exchange.asked++, error);
    return going;
}

enum poll_result exchange_poll(struct lane *lane, struct turns *turns, uint64_t *device_ns,
                               struct error *error)
{
    struct exchange *exchange = &lane->exchange;
    enum poll_result result = lane_watch(lane, !sends(lane), error);
    if (result == POLL_BUSY && !sends(lane)) {
        exchange->timed++;
        if (!lane->flow->drives && !tell(lane, NOTE_TIME, lane->finished - 1, error))
            return POLL_FAILED;
    }
    /* Only with room: a sender's stream may lag behind what its receiver has seen. */
    bool has_room = lane->posted - lane->finished < LANE_SLOTS;
    struct note note;
    if (result == POLL_IDLE && (has_room || lane->flow->drives) &&
        (result = wire_receive(exchange->channel->wire, &note, sizeof note, error)) == POLL_BUSY &&
        !heed(lane, &note, error))
        return POLL_FAILED;
    if (result == POLL_FAILED ||
        (has_work(lane) && wins_turn(lane, turns) && !use_turn(lane, error)))
        return POLL_FAILED;
    if (!lane->flow->drives || lane->delivered == exchange->timed ||
        lane->delivered == lane->finished)
        return result;
    *device_ns = lane_slot(lane, lane->delivered++)->nanoseconds;
    return POLL_DELIVERED;
}
