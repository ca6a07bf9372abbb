#include "stream.h"

#include <math.h>
#include <sched.h>
#include <stdlib.h>

enum {
    QUEUE_JOBS = 1024,
    LAUNCH_NS = 3000, /* of host time, for each job */
};

struct CUstream_st {
    CUstream next;
    CUcontext context;
    bool destroyed;
    uint64_t submitted, finished; /* jobs */
    struct job *last_gate;        /* while it is queued */
    bool keeps_up;                /* the host, behind that gate */
    double clock_ns;
    double noise; /* a factor, drawn anew at each event */
    unsigned short seed[3];
    struct job queue[QUEUE_JOBS];
};

struct CUevent_st {
    CUevent next, self;
    CUcontext context;
    bool timed, destroyed;
    CUstream stream; /* of the last record; NULL before one */
    uint64_t position;
    double ns;
};

/* Neither is ever freed, so that a stale handle is refused and queued work stays valid. */
static CUstream streams;
static CUevent events;

CUresult stream_create(CUcontext context, CUstream *out)
{
    CUstream stream = calloc(1, sizeof *stream);
    REQUIRE(stream, OUT_OF_MEMORY);
    stream->next = streams;
    stream->context = context;
    stream->noise = 1;
    stream->seed[1] = (unsigned short)context->gpu;
    *out = streams = stream;
    return CUDA_SUCCESS;
}

static CUstream stream_of(CUstream handle)
{
    if (!handle)
        return current_context()->default_stream;
    CUstream stream = streams;
    while (stream && stream != handle)
        stream = stream->next;
    return stream && !stream->destroyed ? stream : nullptr;
}

static bool is_event(CUevent handle)
{
    return handle && handle->self == handle && !handle->destroyed;
}

/* False when the job holds the stream. */
static bool run(CUstream stream, struct job *job)
{
    if (gpu_is_lost(stream->context->gpu)) {
        poison(CUDA_ERROR_LAUNCH_FAILED);
        return false;
    }
    if (job->stuck)
        return false;
    stream->clock_ns = fmax(stream->clock_ns, job->submitted_ns);
    if (job->event) {
        if (job->event->stream == stream && job->event->position == stream->finished)
            job->event->ns = stream->clock_ns;
        stream->noise = 1 + world.noise * (2 * erand48(stream->seed) - 1);
        return true;
    }
    struct outcome outcome = job->run(stream->context, job);
    job->stuck = outcome.blocked && !job->is_closed;
    if (outcome.error != CUDA_SUCCESS)
        poison(outcome.error);
    if (outcome.blocked || outcome.error != CUDA_SUCCESS)
        return false;
    double ns = outcome.ns * stream->noise;
    struct busy_time *busy = &world.shared->busy[stream->context->gpu];
    atomic_fetch_add(outcome.is_transfer ? &busy->transfer_ns : &busy->other_ns, llround(ns));
    stream->clock_ns += ns;
    return true;
}

static void advance(CUstream stream, uint64_t until)
{
    while (stream->finished < until && sticky_error() == CUDA_SUCCESS) {
        struct job *job = &stream->queue[stream->finished % QUEUE_JOBS];
        if (!run(stream, job))
            return;
        if (job == stream->last_gate)
            stream->last_gate = nullptr;
        stream->finished++;
    }
}

void streams_advance(void)
{
    for (CUstream stream = streams; stream; stream = stream->next)
        advance(stream, stream->submitted);
}

static CUresult wait_until(CUstream stream, uint64_t finished)
{
    advance(stream, finished);
    while (stream->finished < finished && sticky_error() == CUDA_SUCCESS) {
        driver_pause();
        streams_advance();
    }
    stream->context->host_ns = fmax(stream->context->host_ns, stream->clock_ns);
    return sticky_error();
}

CUresult stream_wait(CUstream handle)
{
    CUstream stream = stream_of(handle);
    REQUIRE(stream, INVALID_HANDLE);
    return wait_until(stream, stream->submitted);
}

CUresult context_wait(CUcontext context)
{
    for (CUstream stream = streams; stream; stream = stream->next)
        if (stream->context == context)
            TRY(wait_until(stream, stream->submitted));
    return CUDA_SUCCESS;
}

CUresult stream_submit(CUstream handle, const struct job *job)
{
    CUstream stream = stream_of(handle);
    CUcontext context = current_context();
    REQUIRE(stream && stream->context == context, INVALID_HANDLE);
    while (stream->submitted - stream->finished == QUEUE_JOBS)
        TRY(wait_until(stream, stream->finished + 1));

    bool is_busy = stream->finished < stream->submitted;
    struct job *slot = &stream->queue[stream->submitted++ % QUEUE_JOBS];
    *slot = *job;
    context->host_ns += LAUNCH_NS;
    if (job->is_closed) {
        stream->last_gate = slot;
        stream->keeps_up = is_busy;
    }
    /*
     * A gate that is still closed ends after this launch, and so hides its cost. Streams run as
     * they are asked after, and their clocks drift apart, so the host is taken to keep up with one
     * that has earlier work in front of the gate.
     */
    struct job *gate = stream->last_gate;
    struct job *delayed = gate && gate->is_closed(context, gate) ? gate : slot;
    delayed->submitted_ns = delayed == gate && stream->keeps_up ? 0 : context->host_ns;
    return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream *phStream, unsigned int Flags)
{
    ENTER(NEED_CONTEXT);
    REQUIRE(phStream && Flags <= CU_STREAM_NON_BLOCKING, INVALID_VALUE);
    return stream_create(current_context(), phStream);
}

CUresult cuStreamSynchronize(CUstream hStream)
{
    ENTER(NEED_CONTEXT);
    return stream_wait(hStream);
}

CUresult cuStreamDestroy(CUstream hStream)
{
    ENTER(NEED_CONTEXT);
    REQUIRE(hStream && stream_of(hStream), INVALID_HANDLE);
    hStream->destroyed = true;
    return CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent *phEvent, unsigned int Flags)
{
    ENTER(NEED_CONTEXT);
    REQUIRE(phEvent, INVALID_VALUE);
    REQUIRE(!(Flags & ~(CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING)), INVALID_VALUE);
    CUevent event = malloc(sizeof *event);
    REQUIRE(event, OUT_OF_MEMORY);
    *event = (struct CUevent_st){.next = events,
                                 .self = event,
                                 .context = current_context(),
                                 .timed = !(Flags & CU_EVENT_DISABLE_TIMING)};
    *phEvent = events = event;
    return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent hEvent, CUstream hStream)
{
    ENTER(NEED_CONTEXT);
    REQUIRE(is_event(hEvent) && hEvent->context == current_context(), INVALID_HANDLE);
    TRY(stream_submit(hStream, &(struct job){.event = hEvent}));
    hEvent->stream = stream_of(hStream);
    hEvent->position = hEvent->stream->submitted - 1;
    return CUDA_SUCCESS;
}

static bool has_happened(CUevent event)
{
    return !event->stream || event->stream->finished > event->position;
}

/* The first query of new work always finds it unfinished, as it would on a device. */
CUresult cuEventQuery(CUevent hEvent)
{
    ENTER(NEED_CONTEXT);
    REQUIRE(is_event(hEvent), INVALID_HANDLE);
    if (!has_happened(hEvent)) {
        advance(hEvent->stream, hEvent->position + 1);
        /* A real GPU leaves the CPU free meanwhile. Dozens under load would starve the drivers. */
        sched_yield();
        return CUDA_ERROR_NOT_READY;
    }
    hEvent->context->host_ns = fmax(hEvent->context->host_ns, hEvent->ns);
    return CUDA_SUCCESS;
}

CUresult cuEventElapsedTime(float *pMilliseconds, CUevent hStart, CUevent hEnd)
{
    ENTER(NEED_CONTEXT);
    REQUIRE(pMilliseconds, INVALID_VALUE);
    REQUIRE(is_event(hStart) && is_event(hEnd) && hStart->context == hEnd->context, INVALID_HANDLE);
    REQUIRE(hStart->stream && hEnd->stream && hStart->timed && hEnd->timed, INVALID_HANDLE);
    REQUIRE(has_happened(hStart) && has_happened(hEnd), NOT_READY);
    *pMilliseconds = (float)((hEnd->ns - hStart->ns) / 1e6);
    return CUDA_SUCCESS;
}

/* Since 12.8, cuda.h renames it. The driver exports both names. */
#ifdef cuEventElapsedTime
#undef cuEventElapsedTime
typeof(cuEventElapsedTime_v2) cuEventElapsedTime __attribute__((alias("cuEventElapsedTime_v2")));
#endif

CUresult cuEventDestroy(CUevent hEvent)
{
    ENTER(NEED_CONTEXT);
    REQUIRE(is_event(hEvent), INVALID_HANDLE);
    hEvent->destroyed = true;
    return CUDA_SUCCESS;
}
