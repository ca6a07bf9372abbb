#include "transports/nvlink/shape.h"

/* Shorter bulk copies do not fill an NVLink. */
enum { LEAST_STAGE_BYTES = 2048 };

static uint64_t smaller(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

/* The largest that lets GPU_BLOCKS_PER_SM rings share an SM. */
static uint32_t largest_stage(const struct gpu_limits *limits)
{
    uint64_t ring =
        smaller(limits->sm_shared_bytes / GPU_BLOCKS_PER_SM - limits->reserved_shared_bytes,
                limits->block_shared_bytes);
    return (ring - GPU_RING_HEADER_BYTES) / GPU_RING_STAGES / LEAST_STAGE_BYTES * LEAST_STAGE_BYTES;
}

/*
 * A copy has one block for each SM: blocks that ran in waves would each loop over a fraction of
 * the window, which a cache might hold. Fill and check have one load in flight for each thread, so
 * they take all the threads that an SM has.
 */
struct shape shape_alone(const struct gpu_limits *limits, enum kernel kernel)
{
    struct shape shape = {limits->sm_count, smaller(GPU_BLOCK_THREADS, limits->block_threads), 0,
                          0};
    if (kernel == KERNEL_gate)
        shape.blocks = 1;
    else if (kernel == KERNEL_fill || kernel == KERNEL_check)
        shape.blocks *= limits->sm_threads / shape.threads;
    if (kernel == KERNEL_gate || kernel == KERNEL_chase || kernel_uses_tma(kernel))
        shape.threads = 1;
    if (kernel_uses_tma(kernel)) {
        shape.stage_bytes = kernel == KERNEL_bulk_copy ? largest_stage(limits) : LEAST_STAGE_BYTES;
        shape.shared_bytes = GPU_RING_BYTES(shape.stage_bytes);
    }
    return shape;
}

struct shape shape_of_copy(const struct gpu_limits *limits, enum kernel kernel, unsigned flows,
                           unsigned most_sms, uint64_t window_bytes)
{
    struct shape shape = shape_alone(limits, kernel);
    /* The blocks of all flows are resident together, so that no flow waits for another's end. */
    unsigned share = limits->sm_count * GPU_BLOCKS_PER_SM / flows;
    shape.blocks = smaller(share, most_sms ? smaller(most_sms, shape.blocks) : shape.blocks);
    if (!shape.blocks)
        shape.blocks = 1;
    /* A short window is cut finer, so that every block has a tile. */
    uint64_t even_stage = window_bytes / shape.blocks / LEAST_STAGE_BYTES * LEAST_STAGE_BYTES;
    shape.stage_bytes = smaller(shape.stage_bytes, even_stage ? even_stage : LEAST_STAGE_BYTES);
    return shape;
}
