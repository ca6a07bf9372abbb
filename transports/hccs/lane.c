#include "transports/hccs/lane.h"

#include <sys/param.h>

#include "kernels/pattern.h"
#include "transports/cause_words.h"

enum {
    LANDINGS = 512,
    /* Lines of the scratch memory. */
    GATE_LINE = 0,
    SPARE_LINE = 1,
    FIRST_LANDING = 2,
    END_MILLISECONDS = 1000,
};

static bool equip(struct lane *lane, struct error *error)
{
    struct buffer scratch;
    if (lane->scratch)
        return true;
    if (!npu_allocate(lane->npu, (FIRST_LANDING + LANDINGS) * LINE_BYTES, &scratch, error) ||
        !ACL_CALL(error, aclrtMemcpy, scratch.address, WORD_BYTES, &lane->ticket, WORD_BYTES,
                  COPY_HOST_TO_DEVICE))
        return false;
    lane->scratch = scratch.address;
    return true;
}

bool lane_begin(struct lane *lane, const struct flow *flow, struct buffer_pair buffers,
                struct error *error)
{
    *lane = (struct lane){.npu = lane->npu,
                          .scratch = lane->scratch,
                          .ticket = lane->ticket,
                          .flow = flow,
                          .buffers = buffers,
                          .next = lane->next};
    bool ready = equip(lane, error) && ACL_CALL(error, aclrtCreateStream, &lane->stream);
    for (int i = 0; ready && i < LANE_SLOTS; i++)
        ready = ACL_CALL(error, aclrtCreateEventExWithFlag, &lane->starts[i], EVENT_TIME_LINE) &&
                ACL_CALL(error, aclrtCreateEventExWithFlag, &lane->ends[i], EVENT_TIME_LINE);
    if (!ready)
        lane_end(lane);
    return ready;
}

void lane_end(struct lane *lane)
{
    /* A sender may be a moment behind its receiver, but after a failure it may never finish. */
    if (lane->stream &&
        !acl_answered(cann.aclrtSynchronizeStreamWithTimeout(lane->stream, END_MILLISECONDS)))
        cann.aclrtDestroyStreamForce(lane->stream);
    else if (lane->stream)
        cann.aclrtDestroyStream(lane->stream);
    for (int i = 0; i < LANE_SLOTS; i++) {
        if (lane->starts[i])
            cann.aclrtDestroyEvent(lane->starts[i]);
        if (lane->ends[i])
            cann.aclrtDestroyEvent(lane->ends[i]);
    }
    lane->flow = nullptr;
}

static bool is_chase(const struct lane *lane)
{
    return lane->flow->operation == OPERATION_CHASE;
}

bool lane_take(struct lane *lane, const struct batch *batch, bool follows_on, struct error *error)
{
    const struct flow *flow = lane->flow;
    size_t room = lane->buffers.receive.bytes;
    if (flow->window_bytes > lane->buffers.send.bytes ||
        (!is_chase(lane) &&
         (batch->receive_base > room || flow->window_bytes > room - batch->receive_base)))
        return fail(error, ERROR_FAILED, "%zu bytes at offset %zu do not suit the buffers",
                    flow->window_bytes, batch->receive_base);
    if (lane->posted - lane->finished == LANE_SLOTS)
        return fail(error, ERROR_FAILED, "more than %d batches are posted", LANE_DEPTH);
    *lane_slot(lane, lane->posted++) = (struct slot){.batch = *batch, .follows_on = follows_on};
    return true;
}

/* ---- Messages ---- */

static size_t offset_of(const struct lane *lane, const struct batch *batch, uint32_t i)
{
    size_t step = is_chase(lane) ? LINE_BYTES : lane->flow->message_bytes;
    return (batch->first + i) % MAX(lane->flow->window_bytes / step, 1) * step;
}

static void *scratch_line(const struct lane *lane, size_t line)
{
    return (char *)lane->scratch + line * LINE_BYTES;
}

void *lane_source(const struct lane *lane, const struct batch *batch, uint32_t i)
{
    return (char *)lane->buffers.send.address + offset_of(lane, batch, i);
}

void *lane_destination(const struct lane *lane, const struct batch *batch, uint32_t i)
{
    if (is_chase(lane))
        return scratch_line(lane, FIRST_LANDING + i % LANDINGS);
    return (char *)lane->buffers.receive.address + batch->receive_base + offset_of(lane, batch, i);
}

size_t lane_message_bytes(const struct lane *lane)
{
    return is_chase(lane) ? WORD_BYTES : lane->flow->message_bytes;
}

void *lane_spare_word(const struct lane *lane)
{
    return scratch_line(lane, SPARE_LINE);
}

/* ---- Timing ---- */

bool lane_mark_start(struct lane *lane, struct error *error)
{
    return ACL_CALL(error, aclrtRecordEvent, lane->starts[lane->queued % LANE_SLOTS], lane->stream);
}

bool lane_mark_end(struct lane *lane, struct error *error)
{
    return ACL_CALL(error, aclrtRecordEvent, lane->ends[lane->queued++ % LANE_SLOTS], lane->stream);
}

/* The last load into each landing. They are then cleared, so that no word passes twice. */
static bool check_loads(const struct lane *lane, const struct batch *batch, struct error *error)
{
    uint64_t landed[LANDINGS][LINE_BYTES / WORD_BYTES];
    uint32_t count = MIN(batch->count, LANDINGS);
    size_t bytes = count * sizeof *landed;
    void *landings = scratch_line(lane, FIRST_LANDING);
    if (!ACL_CALL(error, aclrtMemcpy, landed, bytes, landings, bytes, COPY_DEVICE_TO_HOST))
        return false;
    for (uint32_t i = batch->count - count; i < batch->count; i++) {
        size_t offset = offset_of(lane, batch, i);
        if (*landed[i % LANDINGS] != pattern_word(lane->flow->key, offset / WORD_BYTES))
            return fail(error, ERROR_CORRUPT, "a load gave a wrong word at " WORDS_OFFSET "%zu",
                        offset);
    }
    memset(landed, 0, bytes);
    return ACL_CALL(error, aclrtMemcpy, landings, bytes, landed, bytes, COPY_HOST_TO_DEVICE);
}

enum poll_result lane_watch(struct lane *lane, bool times_it, struct error *error)
{
    if (lane->finished == lane->queued)
        return POLL_IDLE;
    size_t index = lane->finished % LANE_SLOTS;
    int status = 0;
    if (!ACL_CALL(error, aclrtQueryEventStatus, lane->ends[index], &status))
        return POLL_FAILED;
    if (status != EVENT_COMPLETE)
        return POLL_IDLE;

    struct slot *slot = lane_slot(lane, lane->finished++);
    if (!times_it)
        return POLL_BUSY;
    /* A batch's own events leave out its wait behind other flows, which would flatter it. */
    void *start =
        slot->follows_on ? lane->ends[(index + LANE_SLOTS - 1) % LANE_SLOTS] : lane->starts[index];
    float milliseconds = 0;
    if (!ACL_CALL(error, aclrtEventElapsedTime, &milliseconds, start, lane->ends[index]) ||
        (milliseconds <= 0 && !fail(error, ERROR_FAILED, "the NPU's clock gave a batch no time")) ||
        (is_chase(lane) && !check_loads(lane, &slot->batch, error)))
        return POLL_FAILED;
    slot->nanoseconds = (uint64_t)(milliseconds * 1e6 + 0.5);
    return POLL_BUSY;
}
