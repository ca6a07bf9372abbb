/*
 * Bulk copies, barriers and shared memory of the one running block, as kernels/gpu_ptx.h has them.
 * A copy happens as late as PTX allows: in the wait that needs it. So a kernel that uses a stage
 * too early gets wrong data.
 */
#ifndef MESHBW_DOUBLE_TMA_H
#define MESHBW_DOUBLE_TMA_H

#include "stream.h"

#pragma GCC visibility push(hidden)

void tma_start_block(unsigned shared_bytes);
/* The error or the hang, if any, of the blocks that have run since the last call. */
struct outcome tma_outcome(void);

/* 0 outside the block's shared memory. */
uint64_t tma_shared_word(uint32_t offset);

void gpu_barrier_init(uint32_t barrier);
void gpu_barrier_await(uint32_t barrier, uint32_t parity);
void gpu_bulk_load(uint32_t offset, const void *from, uint32_t bytes, uint32_t barrier);
void gpu_bulk_store(void *to, uint32_t offset, uint32_t bytes);
void gpu_bulk_await_reads(void);
void gpu_bulk_await_writes(void);

#pragma GCC visibility pop

#endif
