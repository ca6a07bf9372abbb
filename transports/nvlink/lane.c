#include "transports/nvlink/lane.h"

#include <inttypes.h>

#include "transports/cause_words.h"
#include "transports/nvlink/memory.h"

/* Far longer than a batch takes to queue, and short enough to bear when launches are serialised. */
static const uint64_t GATE_TIMEOUT_NS = 250000000;

bool lane_open(struct lane *lane, struct context *context, struct error *error)
{
    lane->context = context;
    lane->signals = context_pin(sizeof *lane->signals, error);
    if (!lane->signals)
        return false;
    *lane->signals = (struct lane_signals){0};
    for (int i = 0; i < LANE_SLOTS; i++)
        if (!CUDA_OBTAIN(error, cuEventCreate, &lane->starts[i], CU_EVENT_DEFAULT) ||
            !CUDA_OBTAIN(error, cuEventCreate, &lane->ends[i], CU_EVENT_DEFAULT))
            return false;
    return CUDA_OBTAIN(error, cuStreamCreate, &lane->stream, CU_STREAM_NON_BLOCKING);
}

void lane_close(struct lane *lane)
{
    if (lane->stream)
        cuda.cuStreamDestroy(lane->stream);
    for (int i = 0; i < LANE_SLOTS; i++) {
        if (lane->starts[i])
            cuda.cuEventDestroy(lane->starts[i]);
        if (lane->ends[i])
            cuda.cuEventDestroy(lane->ends[i]);
    }
    if (lane->signals)
        cuda.cuMemFreeHost(lane->signals);
}

bool lane_is_running(const struct lane *lane)
{
    return lane->delivered < lane->posted &&
           cuda.cuEventQuery(lane->ends[(lane->posted - 1) % LANE_SLOTS]) == CUDA_ERROR_NOT_READY;
}

static bool flow_fits(const struct flow *flow, const struct buffer *send, struct error *error)
{
    if (!flow->window_bytes || flow->window_bytes % MESSAGE_ALIGNMENT ||
        flow->window_bytes > send->bytes)
        return fail(error, ERROR_FAILED, "a window of %zu bytes does not suit a buffer of %zu",
                    flow->window_bytes, send->bytes);
    if (flow->operation == OPERATION_CHASE)
        return true;
    if (!flow->message_bytes || flow->message_bytes % MESSAGE_ALIGNMENT ||
        flow->window_bytes % flow->message_bytes)
        return fail(error, ERROR_FAILED, "messages of %zu bytes do not suit a window of %zu",
                    flow->message_bytes, flow->window_bytes);
    if (flow->engine < 0 || flow->engine >= ENGINE_COUNT)
        return fail(error, ERROR_UNSUPPORTED, "there is no engine %d", flow->engine);
    if ((span_has_team(flow->span) || flow->span == SPAN_MEMORY) && flow->engine != ENGINE_SM)
        return fail(error, ERROR_UNSUPPORTED, "this test runs on the engine sm alone");
    return true;
}

static enum kernel kernel_of(const struct flow *flow)
{
    if (flow->operation == OPERATION_CHASE)
        return flow->engine == ENGINE_TMA ? KERNEL_bulk_chase : KERNEL_chase;
    if (flow->span == SPAN_MEMORY)
        return flow->operation == OPERATION_READ ? KERNEL_load : KERNEL_store;
    if (flow->span == SPAN_MULTICAST)
        return KERNEL_multicast_store;
    if (flow->span == SPAN_REDUCTION)
        return flow->operation == OPERATION_READ ? KERNEL_multicast_sum : KERNEL_multicast_add;
    return flow->engine == ENGINE_TMA ? KERNEL_bulk_copy : KERNEL_copy;
}

bool lane_begin(struct lane *lane, const struct flow *flow, struct buffer_pair buffers,
                struct error *error)
{
    lane->kernel = kernel_of(flow);
    if (!flow_fits(flow, &buffers.send, error) || !context_need(lane->context, lane->kernel, error))
        return false;
    /* The core fills the source after the warm-up, whose loads are checked too. */
    if (lane->kernel == KERNEL_load &&
        !memory_fill_with(lane->context, buffers.send.address, flow->window_bytes,
                          (struct gpu_content){.key = flow->key}, error))
        return false;
    lane->flow = flow;
    lane->buffers = buffers;
    lane->delivered = lane->posted;
    lane->posted_before_flow = lane->posted;
    lane->walk_wrapped = false;
    lane->signals->expired = 0;
    lane->signals->wrong_offset = GPU_NO_OFFSET;
    return true;
}

/* As one transfer. A copy engine cannot wrap, so its batch has one message. */
static bool queue_copy(const struct lane *lane, struct batch batch, unsigned flows,
                       struct error *error)
{
    const struct flow *flow = lane->flow;
    uint64_t window_messages = flow->window_bytes / flow->message_bytes;
    struct gpu_copy_parameters copy = {
        .to = (char *)lane->buffers.receive.address + batch.receive_base,
        .from = lane->buffers.send.address,
        .window_bytes = flow->window_bytes,
        .start = batch.first % window_messages * flow->message_bytes,
        .bytes = (uint64_t)batch.count * flow->message_bytes,
        .key = flow->key,
        .wrong_offset = &lane->signals->wrong_offset,
    };
    if (flow->engine == ENGINE_CE)
        return CUDA_CALL(error, cuMemcpyAsync, cuda_address(copy.to) + copy.start,
                         cuda_address(copy.from) + copy.start, copy.bytes, lane->stream);
    struct shape shape =
        shape_of_copy(&lane->context->limits, lane->kernel, flows, flow->processors,
                      flow->apart ? flow->message_bytes : flow->window_bytes);
    copy.stage_bytes = shape.stage_bytes;
    return context_launch_as(lane->context, lane->stream, lane->kernel, shape, &copy, error);
}

static bool queue_copies(const struct lane *lane, const struct batch *batch, unsigned flows,
                         struct error *error)
{
    struct batch part = *batch;
    if (lane->flow->engine == ENGINE_CE || lane->flow->apart)
        part.count = 1;
    for (; part.first < batch->first + batch->count; part.first += part.count)
        if (!queue_copy(lane, part, flows, error))
            return false;
    return true;
}

/*
 * The walk goes through the window line by line and on from batch to batch, so a line comes
 * round again only after all the others. SMs differ in their distance to memory, and neighbouring
 * blocks lie close together, so successive batches stride over the blocks by a prime.
 */
static bool queue_chase(struct lane *lane, const struct batch *batch, struct error *error)
{
    enum { BLOCK_STRIDE = 1009 };
    const struct flow *flow = lane->flow;
    uint64_t lines = (flow->window_bytes + GPU_LINE_BYTES - 1) / GPU_LINE_BYTES;
    struct gpu_chase_parameters chase = {
        .from = lane->buffers.send.address,
        .wrong_offset = &lane->signals->wrong_offset,
        .window_bytes = flow->window_bytes,
        .start = batch->first % lines * GPU_LINE_BYTES,
        .key = flow->key,
        .loads = batch->count,
        .block = (lane->posted - lane->posted_before_flow) * BLOCK_STRIDE %
                 lane->context->limits.sm_count,
    };
    lane->walk_wrapped |= batch->first + batch->count > lines;
    return context_launch(lane->context, lane->stream, lane->kernel, &chase, error);
}

static bool batch_fits(const struct lane *lane, const struct batch *batch, struct error *error)
{
    if (lane->posted - lane->delivered == MAX_BATCHES)
        return fail(error, ERROR_FAILED, "more than %d batches are posted", MAX_BATCHES);
    if (lane->flow->operation == OPERATION_CHASE)
        return true;
    if (batch->count > LANE_MAX_MESSAGES)
        return fail(error, ERROR_FAILED, "a batch has more than %d messages", LANE_MAX_MESSAGES);
    size_t room = lane->buffers.receive.bytes;
    if (batch->receive_base % MESSAGE_ALIGNMENT || batch->receive_base > room ||
        lane->flow->window_bytes > room - batch->receive_base)
        return fail(error, ERROR_FAILED, "%zu bytes at offset %zu do not suit a buffer of %zu",
                    lane->flow->window_bytes, batch->receive_base, room);
    return true;
}

bool lane_post(struct lane *lane, const struct batch *batch, unsigned flows, struct error *error)
{
    if (!batch_fits(lane, batch, error))
        return false;

    uint64_t slot = lane->posted % LANE_SLOTS;
    /* A batch's own events leave out its wait behind other flows, which would flatter it. */
    lane->follows_on[slot] = lane->flow->competes && lane->posted > lane->delivered;
    struct gpu_gate_parameters gate = {
        .opened = &lane->signals->opened,
        .expired = &lane->signals->expired,
        .ticket = lane->signals->opened + 1,
        .timeout_ns = GATE_TIMEOUT_NS,
    };
    bool queued =
        context_launch(lane->context, lane->stream, KERNEL_gate, &gate, error) &&
        CUDA_CALL(error, cuEventRecord, lane->starts[slot], lane->stream) &&
        (lane->flow->operation == OPERATION_CHASE ? queue_chase(lane, batch, error)
                                                  : queue_copies(lane, batch, flows, error)) &&
        CUDA_CALL(error, cuEventRecord, lane->ends[slot], lane->stream);
    __atomic_store_n(&lane->signals->opened, gate.ticket, __ATOMIC_SEQ_CST);
    lane->posted += queued;
    return queued;
}

static bool finish_batch(struct lane *lane, uint64_t *device_ns, struct error *error)
{
    uint64_t slot = lane->delivered++ % LANE_SLOTS;
    uint64_t wrong_offset = __atomic_load_n(&lane->signals->wrong_offset, __ATOMIC_ACQUIRE);
    if (wrong_offset != GPU_NO_OFFSET)
        return fail(error, ERROR_CORRUPT, "a load gave a wrong word at " WORDS_OFFSET "%" PRIu64,
                    wrong_offset);

    float milliseconds = 0;
    CUevent start = lane->follows_on[slot] ? lane->ends[(slot + LANE_SLOTS - 1) % LANE_SLOTS]
                                           : lane->starts[slot];
    if (!CUDA_CALL(error, cuEventElapsedTime, &milliseconds, start, lane->ends[slot]))
        return false;
    if (milliseconds < 0)
        return fail(error, ERROR_FAILED, "the GPU's clock went back during a batch");
    *device_ns = (uint64_t)(milliseconds * 1e6 + 0.5);
    return true;
}

enum poll_result lane_poll(struct lane *lane, uint64_t *device_ns, struct error *error)
{
    if (lane->delivered == lane->posted)
        return POLL_IDLE;
    CUresult result = cuda.cuEventQuery(lane->ends[lane->delivered % LANE_SLOTS]);
    if (result == CUDA_ERROR_NOT_READY)
        return POLL_IDLE;
    return cuda_succeeded(result, "cuEventQuery", error) && finish_batch(lane, device_ns, error)
               ? POLL_DELIVERED
               : POLL_FAILED;
}

void lane_end(struct lane *lane, struct route *out)
{
    const struct flow *flow = lane->flow;
    uint64_t expired = __atomic_load_n(&lane->signals->expired, __ATOMIC_ACQUIRE);
    uint64_t batches = lane->posted - lane->posted_before_flow;
    /* A few late gates, as when this thread loses its core, do not move a median. */
    if (expired * 4 > batches)
        snprintf(
            out->detail, sizeof out->detail,
            "includes launch cost: launches are serialised (CUDA_LAUNCH_BLOCKING, a profiler)");
    else if (lane->walk_wrapped && flow->window_bytes <= lane->context->gpu->device.cache_bytes)
        snprintf(out->detail, sizeof out->detail, "loads repeat within a buffer that fits in L2");
    lane->flow = nullptr;
}
