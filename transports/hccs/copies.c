#include "transports/hccs/copies.h"

enum {
    /* Tasks that wait behind a closed gate at most. A stream's queue blocks at 2,048. */
    GATED_TASKS = 1024,
    /* Up to this size CANN's copy operator turns to the copy engine. */
    OPERATOR_FALLBACK_BYTES = 400000,
};

static bool uses_cores(const struct flow *flow)
{
    return flow->engine == ENGINE_AI_CORE && flow->operation != OPERATION_CHASE;
}

static int kind_of(const struct flow *flow)
{
    return flow->span == SPAN_HOST_TO_DEVICE   ? COPY_HOST_TO_DEVICE
           : flow->span == SPAN_DEVICE_TO_HOST ? COPY_DEVICE_TO_HOST
                                               : COPY_DEVICE_TO_DEVICE;
}

bool copies_are_possible(const struct flow *flow, struct error *error)
{
    if (flow->operation == OPERATION_CHASE && flow->span == SPAN_DEVICE_TO_HOST)
        return fail(error, ERROR_UNSUPPORTED, "the host cannot load from the NPU's memory");
    if (uses_cores(flow) && kind_of(flow) != COPY_DEVICE_TO_DEVICE)
        return fail(error, ERROR_UNSUPPORTED, "AI cores do not copy host memory");
    return !uses_cores(flow) || cann_load_operators(error);
}

static void *make_tensor(void *address, size_t bytes)
{
    int64_t length = (int64_t)(bytes / sizeof(int32_t)), stride = 1;
    return cann.aclCreateTensor(&length, 1, TENSOR_INT32, &stride, 0, TENSOR_FORMAT_ND, &length, 1,
                                address);
}

/* With a workspace the operator would copy twice, and the figure would not be the link's. */
static bool copy_on_cores(void *to, void *from, size_t bytes, void *stream, struct error *error)
{
    void *target = make_tensor(to, bytes), *source = make_tensor(from, bytes), *executor;
    uint64_t workspace_bytes = 0;
    bool queued = ACL_CALL(error, aclnnInplaceCopyGetWorkspaceSize, target, source,
                           &workspace_bytes, &executor) &&
                  (!workspace_bytes ||
                   fail(error, ERROR_UNSUPPORTED, "aclnnInplaceCopy would stage this copy")) &&
                  ACL_CALL(error, aclnnInplaceCopy, nullptr, 0, executor, stream);
    cann.aclDestroyTensor(target);
    cann.aclDestroyTensor(source);
    return queued;
}

static bool queue_messages(const struct lane *lane, const struct batch *batch, uint32_t first,
                           uint32_t end, struct error *error)
{
    size_t bytes = lane_message_bytes(lane);
    for (uint32_t i = first; i < end; i++) {
        void *to = lane_destination(lane, batch, i), *from = lane_source(lane, batch, i);
        if (!(uses_cores(lane->flow) ? copy_on_cores(to, from, bytes, lane->stream, error)
                                     : ACL_CALL(error, aclrtMemcpyAsync, to, bytes, from, bytes,
                                                kind_of(lane->flow), lane->stream)))
            return false;
    }
    return true;
}

/* The stream waits at a gate until the batch is queued, so that the host's pace is not timed. */
bool copies_queue(struct lane *lane, struct error *error)
{
    const struct batch *batch = &lane_slot(lane, lane->queued)->batch;
    /* An operator's first launch loads its kernel, which may wait for the stream. */
    uint32_t gated = uses_cores(lane->flow) && !lane->queued ? 0 : GATED_TASKS;
    gated = gated < batch->count ? gated : batch->count;
    uint64_t ticket = ++lane->ticket;
    bool queued =
        ACL_CALL(error, aclrtValueWait, lane->scratch, ticket, WAIT_AT_LEAST, lane->stream) &&
        lane_mark_start(lane, error) && queue_messages(lane, batch, 0, gated, error) &&
        (gated < batch->count || lane_mark_end(lane, error));
    struct error later;
    bool opened = ACL_CALL(queued ? error : &later, aclrtValueWrite, lane->scratch, ticket, 0,
                           lane->npu->stream);
    return queued && opened &&
           (gated == batch->count || (queue_messages(lane, batch, gated, batch->count, error) &&
                                      lane_mark_end(lane, error)));
}

enum poll_result copies_poll(struct lane *lane, uint64_t *device_ns, struct error *error)
{
    enum poll_result result = lane_watch(lane, true, error);
    if (result != POLL_BUSY)
        return result;
    *device_ns = lane_slot(lane, lane->delivered++)->nanoseconds;
    return POLL_DELIVERED;
}

void copies_describe(const struct flow *flow, struct route *out)
{
    if (flow->operation == OPERATION_CHASE)
        route_remark(out, "by the copy engine, with the cost of its task");
    else if (uses_cores(flow) && flow->message_bytes <= OPERATOR_FALLBACK_BYTES)
        route_remark(out, "by the copy engine: CANN uses AI cores only above 400,000 bytes");
}
