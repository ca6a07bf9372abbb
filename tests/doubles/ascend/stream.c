/*
 * The double of libacl_rt.so: streams and events. Tasks run within the calls of the process that
 * queued them, and a stream's clock advances by their modelled times alone.
 */
#include <math.h>
#include <sched.h>
#include <string.h>

#include "tests/doubles/ascend/runtime.h"
#include "tests/doubles/description.h"

enum { QUEUE_TASKS = 2048, EVENT_TIME_LINE = 0x8, LEAST_FLOW_BYTES = 128, YIELD_EVENTS = 4 };
/* Nanoseconds: the events' tick, and what the host takes to queue a copy. */
static const double TICK = 20, LAUNCH = 6000;

struct event {
    uint32_t flags;
    int pending;
    const struct stream *stream;
    double time;
};

struct stream {
    double clock;
    uint64_t added, done;
    struct task *tasks;
    struct ring *sends_in; /* of its last send, which is number `sends_through` there */
    uint64_t sends_through;
    bool uses_hccl;
    struct task moved; /* the last transfer since an event */
    uint8_t *flow;     /* its mark in `flows` */
    struct stream *next;
};

static struct stream *streams;
/* Who is moving data from one NPU to another, across all processes: 1 + its NPU, or 0. */
static uint8_t (*flows)[MAX_NPUS][MAX_NPUS];

void streams_reset(int npu)
{
    if (!flows)
        flows = map_shared("flows", MEDIUM_COUNT * sizeof *flows);
    for (uint8_t *mark = **flows; mark < *flows[MEDIUM_COUNT]; mark++)
        if (*mark == npu + 1)
            *mark = 0;
}

/* A flow lasts as long as its stream, and gets an equal share of the busier of its two ports. */
static int rivals(struct stream *stream, const struct task *task)
{
    enum medium medium = task->route.medium;
    if (medium == MEDIUM_DEDICATED || task->bytes < LEAST_FLOW_BYTES)
        return 1;
    stream->flow = &flows[medium][task->src][task->dst];
    *stream->flow = (uint8_t)(current_npu() + 1);
    int sending = 0, receiving = 0;
    for (int other = 0; other < world.hosts * world.per_host; other++) {
        sending += flows[medium][task->src][other] != 0;
        receiving += flows[medium][other][task->dst] != 0;
    }
    return sending > receiving ? sending : receiving;
}

static void move(struct stream *stream, const struct task *task)
{
    stream->clock += task->route.latency + task->bytes * rivals(stream, task) / task->route.rate;
    const struct task *last = &stream->moved;
    if (last->to.bytes == task->to.bytes && last->from.bytes == task->from.bytes &&
        last->bytes == task->bytes)
        return;
    stream->moved = *task;
    memcpy(task->to.bytes, task->from.bytes, task->bytes);
    if (task->route.damage == DAMAGE_CORRUPT)
        task->to.bytes[task->bytes / 2] ^= 1;
}

static bool sends_are_received(const struct stream *stream)
{
    return !stream->sends_in || stream->sends_in->received >= stream->sends_through;
}

static bool run_send(struct stream *stream, const struct task *task)
{
    struct ring *ring = task->ring;
    if (ring->sent - ring->received == RING_MESSAGES)
        return false;
    struct message *message = &ring->messages[ring->sent % RING_MESSAGES];
    *message = (struct message){.offset = task->from.offset, .bytes = task->bytes};
    snprintf(message->name, NAME_BYTES, "%s", task->from.name);
    stream->sends_in = ring;
    stream->sends_through = ++ring->sent;
    stream->clock += task->route.latency;
    return true;
}

/* Sizes that differ hang, as a send and a receive that do not match would. */
static bool run_receive(struct stream *stream, struct task *task)
{
    struct ring *ring = task->ring;
    const struct message *message = &ring->messages[ring->received % RING_MESSAGES];
    if (ring->sent == ring->received || message->bytes != task->bytes)
        return false;
    task->from.bytes = map_by_name(message->name) + message->offset;
    move(stream, task);
    ring->received++;
    return true;
}

/* Returns whether the task is done. */
static bool run(struct stream *stream, struct task *task)
{
    if (task->route.damage == DAMAGE_HANG && task->bytes >= LEAST_FLOW_BYTES)
        return false;
    switch (task->kind) {
    case TASK_COPY:
        move(stream, task);
        return true;
    case TASK_SEND:
        return run_send(stream, task);
    case TASK_RECEIVE:
        return run_receive(stream, task);
    case TASK_WAIT:
        return (int64_t)(*(uint64_t *)task->to.bytes - task->value) >= 0;
    case TASK_WRITE:
        *(uint64_t *)task->to.bytes = task->value;
        return true;
    default:
        if (!sends_are_received(stream))
            return false;
        task->event->pending--;
        task->event->time = floor(stream->clock / TICK) * TICK;
        stream->moved = (struct task){0};
        return true;
    }
}

static void advance(struct stream *stream)
{
    while (stream->done < stream->added && run(stream, &stream->tasks[stream->done % QUEUE_TASKS]))
        stream->done++;
}

static void advance_all(void)
{
    for (struct stream *stream = streams; stream; stream = stream->next)
        advance(stream);
}

static bool is_idle(const struct stream *stream)
{
    return stream->done == stream->added && sends_are_received(stream);
}

int streams_in_hccl(const void *except)
{
    int count = 0;
    for (const struct stream *stream = streams; stream; stream = stream->next)
        count += stream != except && stream->uses_hccl && !is_idle(stream);
    return count;
}

int stream_add(void *handle, struct task task)
{
    struct stream *stream = handle;
    REQUIRE_CONTEXT();
    REQUIRE(stream, ACL_BAD_PARAMETER, "the double has no default stream");
    for (; stream->added - stream->done == QUEUE_TASKS; advance_all())
        usleep(PAUSE_MICROSECONDS);
    if (task.kind == TASK_COPY && stream->done == stream->added)
        stream->clock += LAUNCH;
    stream->uses_hccl |= task.ring != nullptr;
    stream->tasks[stream->added++ % QUEUE_TASKS] = task;
    advance(stream);
    return ACL_SUCCESS;
}

int stream_copy(void *stream, void *to, const void *from, size_t bytes, double share)
{
    struct task task = {TASK_COPY, locate(to, bytes), locate(from, bytes), .bytes = bytes};
    REQUIRE(task.to.is_usable && task.from.is_usable, ACL_BAD_PARAMETER, "a range is not mapped");
    task.src = task.from.npu;
    task.dst = task.to.npu;
    task.route = task.src == HOST_MEMORY || task.dst == HOST_MEMORY
                     ? world.to_host
                     : world.direct[task.src][task.dst];
    task.route.rate *= share;
    return stream_add(stream, task);
}

int aclrtCreateStream(void **out)
{
    REQUIRE_CONTEXT();
    struct stream *stream = *out = malloc(sizeof *stream);
    *stream = (struct stream){.tasks = malloc(QUEUE_TASKS * sizeof(struct task)), .next = streams};
    streams = stream;
    return ACL_SUCCESS;
}

int aclrtSynchronizeStreamWithTimeout(void *stream, int32_t milliseconds)
{
    REQUIRE_CONTEXT();
    advance_all();
    for (int64_t waited = 0; !is_idle(stream); waited += PAUSE_MICROSECONDS, advance_all()) {
        REQUIRE(milliseconds < 0 || waited < milliseconds * 1000LL, ACL_SYNC_TIMEOUT,
                "the stream did not finish");
        usleep(PAUSE_MICROSECONDS);
    }
    return ACL_SUCCESS;
}

int aclrtDestroyStreamForce(void *handle)
{
    struct stream **place = &streams, *stream = handle;
    while (*place && *place != stream)
        place = &(*place)->next;
    REQUIRE(*place, ACL_BAD_PARAMETER, "it is no stream");
    *place = stream->next;
    if (stream->flow)
        *stream->flow = 0;
    free(stream->tasks);
    free(stream);
    return ACL_SUCCESS;
}

int aclrtDestroyStream(void *stream)
{
    int code = aclrtSynchronizeStreamWithTimeout(stream, -1);
    return code ? code : aclrtDestroyStreamForce(stream);
}

static int add_value_task(int kind, void *address, uint64_t value, uint32_t flag, void *stream)
{
    struct place word = locate(address, sizeof value);
    REQUIRE(word.npu == current_npu() && word.offset % sizeof value == 0 && !flag,
            ACL_BAD_PARAMETER, "it takes an aligned word of the device");
    return stream_add(stream, (struct task){kind, word, .value = value});
}

int aclrtValueWait(void *address, uint64_t value, uint32_t flag, void *stream)
{
    return add_value_task(TASK_WAIT, address, value, flag, stream);
}

int aclrtValueWrite(void *address, uint64_t value, uint32_t flag, void *stream)
{
    return add_value_task(TASK_WRITE, address, value, flag, stream);
}

/* ---- Events ---- */

int aclrtCreateEventExWithFlag(void **out, uint32_t flags)
{
    REQUIRE_CONTEXT();
    struct event *event = *out = malloc(sizeof *event);
    *event = (struct event){.flags = flags};
    return ACL_SUCCESS;
}

int aclrtDestroyEvent(void *event)
{
    free(event);
    return ACL_SUCCESS;
}

int aclrtRecordEvent(void *handle, void *stream)
{
    struct event *event = handle;
    event->pending++;
    event->stream = stream;
    return stream_add(stream, (struct task){TASK_EVENT, .event = event});
}

int aclrtQueryEventStatus(void *event, int *status)
{
    REQUIRE_CONTEXT();
    advance_all();
    *status = !((struct event *)event)->pending;
    /*
     * A real NPU leaves the CPU free while it copies, and dozens under load would starve the
     * drivers. A worker that only waits naps by itself.
     */
    static int finished;
    if (*status && ++finished % YIELD_EVENTS == 0)
        sched_yield();
    return ACL_SUCCESS;
}

int aclrtEventElapsedTime(float *milliseconds, void *first, void *last)
{
    const struct event *start = first, *end = last;
    REQUIRE(start->flags & end->flags & EVENT_TIME_LINE && start->stream &&
                start->stream == end->stream && !start->pending && !end->pending,
            ACL_BAD_PARAMETER, "the events must be finished time lines of one stream");
    *milliseconds = (float)((end->time - start->time) * 1e-6);
    return ACL_SUCCESS;
}
