/* The kernels of kernels/gpu.cu, as jobs for a stream. */
#ifndef MESHBW_DOUBLE_KERNELS_H
#define MESHBW_DOUBLE_KERNELS_H

#include "stream.h"
#include "transports/nvlink/shape.h"

#pragma GCC visibility push(hidden)

struct kernel_code {
    const char *name;
    size_t parameter_bytes;
    struct outcome (*run)(CUcontext context, struct job *job);
    int since; /* the first architecture on which it does not trap */
};

/* By enum kernel. */
extern const struct kernel_code kernels[KERNEL_COUNT];

bool gate_is_closed(CUcontext context, const struct job *job);

#pragma GCC visibility pop

#endif
