/*
 * Streams and events. Work runs as late as CUDA allows: inside the call that asks after it. It
 * takes modelled time, on its stream's clock.
 */
#ifndef MESHBW_DOUBLE_STREAM_H
#define MESHBW_DOUBLE_STREAM_H

#include "driver.h"

#pragma GCC visibility push(hidden)

enum { PARAMETER_BYTES = 64 };

/* What came of an attempt to run a job. */
struct outcome {
    bool blocked; /* it has not ended, and holds its stream */
    bool is_transfer;
    double ns;
    CUresult error; /* becomes sticky */
};

struct job {
    struct outcome (*run)(CUcontext context, struct job *job);
    /* Set for a gate alone. */
    bool (*is_closed)(CUcontext context, const struct job *job);
    CUevent event; /* to record, when there is no `run` */
    bool stuck;    /* for good, though its link may recover */
    double submitted_ns;
    uint64_t first_attempt_ns; /* real time; 0 before it */
    unsigned blocks, block_threads, shared_bytes;
    alignas(8) unsigned char parameters[PARAMETER_BYTES];
};

CUresult stream_create(CUcontext context, CUstream *out);

/* Blocks while the stream's queue is full. */
CUresult stream_submit(CUstream handle, const struct job *job);
CUresult stream_wait(CUstream handle);
CUresult context_wait(CUcontext context);

/* Runs all that can run, and does not wait. */
void streams_advance(void);

#pragma GCC visibility pop

#endif
