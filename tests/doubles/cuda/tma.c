#include "tma.h"

#include <string.h>

#include "kernels/gpu.h"

enum { ALIGNMENT = 16, BARRIERS = GPU_RING_HEADER_BYTES / sizeof(uint64_t), MAX_STORES = 64 };

struct bulk {
    void *to;
    const void *from;
    size_t bytes;
};

static unsigned char shared[MAX_BLOCK_SHARED];
static struct outcome outcome;
static struct {
    unsigned shared_bytes;
    unsigned ready, loading, odd_phase; /* a bit for each barrier */
    unsigned stores_started, stores_done;
} block;
static struct bulk loads[BARRIERS], stores[MAX_STORES];

static bool holds(bool condition, CUresult error)
{
    if (!condition && outcome.error == CUDA_SUCCESS)
        outcome.error = error;
    return condition;
}

/* Shared memory ends with its block, so no copy may be left in flight. */
void tma_start_block(unsigned shared_bytes)
{
    holds(!block.loading && block.stores_done == block.stores_started, CUDA_ERROR_LAUNCH_FAILED);
    memset(&block, 0, sizeof block);
    block.shared_bytes = shared_bytes;
}

struct outcome tma_outcome(void)
{
    tma_start_block(0);
    struct outcome result = outcome;
    outcome = (struct outcome){0};
    return result;
}

static bool is_valid(const void *global, uint32_t offset, uint32_t bytes)
{
    return holds(((uintptr_t)global | offset | bytes) % ALIGNMENT == 0,
                 CUDA_ERROR_MISALIGNED_ADDRESS) &&
           holds(offset >= GPU_RING_HEADER_BYTES && (uint64_t)offset + bytes <= block.shared_bytes,
                 CUDA_ERROR_ILLEGAL_ADDRESS);
}

uint64_t tma_shared_word(uint32_t offset)
{
    uint64_t word = 0;
    if (holds(offset + sizeof word <= block.shared_bytes, CUDA_ERROR_ILLEGAL_ADDRESS))
        memcpy(&word, shared + offset, sizeof word);
    return word;
}

static bool is_ready(uint32_t barrier)
{
    return holds(barrier < BARRIERS && block.ready >> barrier & 1, CUDA_ERROR_LAUNCH_FAILED);
}

void gpu_barrier_init(uint32_t barrier)
{
    if (holds(barrier < BARRIERS && block.shared_bytes >= GPU_RING_HEADER_BYTES,
              CUDA_ERROR_ILLEGAL_ADDRESS))
        block.ready |= 1U << barrier;
}

/* A barrier expects one arrival in each phase. The stage is spoiled at once, as it may be. */
void gpu_bulk_load(uint32_t offset, const void *from, uint32_t bytes, uint32_t barrier)
{
    if (!is_valid(from, offset, bytes) || !is_ready(barrier) ||
        !holds(!(block.loading >> barrier & 1), CUDA_ERROR_LAUNCH_FAILED))
        return;
    memset(shared + offset, 0x5a, ALIGNMENT);
    loads[barrier] = (struct bulk){shared + offset, from, bytes};
    block.loading |= 1U << barrier;
}

void gpu_barrier_await(uint32_t barrier, uint32_t parity)
{
    /* The other parity names the phase before, which is over. */
    if (!is_ready(barrier) || (block.odd_phase >> barrier & 1) != parity)
        return;
    if (!(block.loading >> barrier & 1)) {
        outcome.blocked = true;
        return;
    }
    memcpy(loads[barrier].to, loads[barrier].from, loads[barrier].bytes);
    block.loading ^= 1U << barrier;
    block.odd_phase ^= 1U << barrier;
}

static void finish_stores(unsigned left)
{
    for (; block.stores_started - block.stores_done > left; block.stores_done++) {
        const struct bulk *store = &stores[block.stores_done % MAX_STORES];
        memcpy(store->to, store->from, store->bytes);
    }
}

void gpu_bulk_store(void *to, uint32_t offset, uint32_t bytes)
{
    finish_stores(MAX_STORES - 1);
    if (is_valid(to, offset, bytes))
        stores[block.stores_started++ % MAX_STORES] = (struct bulk){to, shared + offset, bytes};
}

void gpu_bulk_await_reads(void)
{
    finish_stores(GPU_RING_DRAINING);
}

void gpu_bulk_await_writes(void)
{
    finish_stores(0);
}
