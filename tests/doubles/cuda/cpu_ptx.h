/* Takes the place of kernels/gpu_ptx.h, under its guard, so that the kernels compile as C. */
#ifndef MESHBW_KERNELS_GPU_PTX_H
#define MESHBW_KERNELS_GPU_PTX_H

#include <setjmp.h>
#include <stdint.h>
#include <string.h>

#include "tma.h"

#define GPU_KERNEL static inline
#define GPU_FUNCTION static inline
#define GPU_UNROLL
#define GPU_NO_UNROLL

struct gpu_vector {
    uint64_t low, high;
};

/* The one GPU thread that is running. The driver's lock guards it. */
static struct {
    uint32_t block, thread, thread_count;
    uint64_t word_loads;
    uint64_t flipped_bits; /* of every word that is loaded */
    float repeats;         /* of each multimem addition */
    /* A thread that pauses is abandoned and later run again, with this as its first clock. */
    uint64_t started_ns;
    jmp_buf paused;
} running;

GPU_FUNCTION uint32_t gpu_block(void)
{
    return running.block;
}

GPU_FUNCTION uint32_t gpu_thread(void)
{
    return running.thread;
}

GPU_FUNCTION uint32_t gpu_thread_count(void)
{
    return running.thread_count;
}

GPU_FUNCTION uint64_t gpu_clock_ns(void)
{
    uint64_t now = running.started_ns ? running.started_ns : real_clock_ns();
    running.started_ns = 0;
    return now;
}

GPU_FUNCTION void gpu_pause(void)
{
    longjmp(running.paused, 1);
}

GPU_FUNCTION struct gpu_vector gpu_load_vector(const struct gpu_vector *address)
{
    return *address;
}

GPU_FUNCTION void gpu_store_vector(struct gpu_vector *address, struct gpu_vector value)
{
    *address = value;
}

GPU_FUNCTION uint64_t gpu_load_word(const uint64_t *address)
{
    running.word_loads++;
    return *(const volatile uint64_t *)address ^ running.flipped_bits;
}

GPU_FUNCTION uint64_t gpu_shared_word(uint32_t offset)
{
    uint64_t word = tma_shared_word(offset);
    return gpu_load_word(&word);
}

GPU_FUNCTION void gpu_atomic_add(uint64_t *address, uint64_t value)
{
    *address += value;
}

GPU_FUNCTION void gpu_atomic_min(uint64_t *address, uint64_t value)
{
    if (value < *address)
        *address = value;
}

GPU_FUNCTION uint32_t gpu_float_bits(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* A multicast kernel is run once for each member, or on the sum of them all. */
GPU_FUNCTION void gpu_multimem_store(struct gpu_vector *address, struct gpu_vector value)
{
    gpu_store_vector(address, value);
}

GPU_FUNCTION struct gpu_vector gpu_multimem_sum(const struct gpu_vector *address)
{
    return gpu_load_vector(address);
}

GPU_FUNCTION void gpu_multimem_add(struct gpu_vector *address, struct gpu_vector value)
{
    float addends[4];
    memcpy(addends, &value, sizeof addends);
    for (int i = 0; i < 4; i++)
        ((float *)address)[i] += addends[i] * running.repeats;
}

#endif
