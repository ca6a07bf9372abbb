/* How each kernel is launched on a given GPU. Pure. */
#ifndef MESHBW_NVLINK_SHAPE_H
#define MESHBW_NVLINK_SHAPE_H

#include "kernels/gpu.h"

enum kernel {
#define X(name, kind) KERNEL_##name,
    GPU_KERNELS(X)
#undef X
        KERNEL_COUNT
};

static inline bool kernel_uses_tma(enum kernel kernel)
{
    return kernel == KERNEL_bulk_copy || kernel == KERNEL_bulk_chase;
}

struct gpu_limits {
    unsigned sm_count;
    unsigned sm_threads, block_threads;
    unsigned sm_shared_bytes, block_shared_bytes;
    unsigned reserved_shared_bytes; /* the driver's, in each block */
};

struct shape {
    unsigned blocks, threads, shared_bytes;
    uint32_t stage_bytes; /* for gpu_copy_parameters */
};

/* With the GPU to itself, and as much work as it can take. */
struct shape shape_alone(const struct gpu_limits *limits, enum kernel kernel);

/* Of a copy that runs beside `flows` - 1 others, on at most `most_sms` SMs (0 for all). */
struct shape shape_of_copy(const struct gpu_limits *limits, enum kernel kernel, unsigned flows,
                           unsigned most_sms, uint64_t window_bytes);

#endif
