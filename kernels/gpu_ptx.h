/* All in the kernels that is not C. To run them on a CPU, put another file in this one's place. */
#ifndef MESHBW_KERNELS_GPU_PTX_H
#define MESHBW_KERNELS_GPU_PTX_H

#include <stdint.h>

#include "kernels/gpu.h"

/* Two blocks fit an SM, so the kernels of two flows run side by side. */
#define GPU_KERNEL extern "C" __global__ __launch_bounds__(GPU_BLOCK_THREADS, 2)
#define GPU_FUNCTION static __device__ __forceinline__
#define GPU_UNROLL _Pragma("unroll")
#define GPU_NO_UNROLL _Pragma("unroll 1")

struct gpu_vector {
    uint64_t low, high;
};

GPU_FUNCTION uint32_t gpu_block(void)
{
    return blockIdx.x;
}

/* This thread's number in the grid. */
GPU_FUNCTION uint32_t gpu_thread(void)
{
    return blockIdx.x * blockDim.x + threadIdx.x;
}

GPU_FUNCTION uint32_t gpu_thread_count(void)
{
    return gridDim.x * blockDim.x;
}

GPU_FUNCTION uint64_t gpu_clock_ns(void)
{
    uint64_t now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}

/* One turn of a loop that waits. */
GPU_FUNCTION void gpu_pause(void)
{
    asm volatile("nanosleep.u32 200;");
}

/* Bypasses L1, which would otherwise keep a peer's data and serve a repeat without the link. */
GPU_FUNCTION struct gpu_vector gpu_load_vector(const struct gpu_vector *address)
{
    struct gpu_vector value;
    asm volatile("ld.global.cg.v2.u64 {%0, %1}, [%2];"
                 : "=l"(value.low), "=l"(value.high)
                 : "l"(address)
                 : "memory");
    return value;
}

GPU_FUNCTION void gpu_store_vector(struct gpu_vector *address, struct gpu_vector value)
{
    asm volatile("st.global.v2.u64 [%0], {%1, %2};"
                 :
                 : "l"(address), "l"(value.low), "l"(value.high)
                 : "memory");
}

/* Coherent with the whole system, so it is answered by the memory's owner and never by L1. */
GPU_FUNCTION uint64_t gpu_load_word(const uint64_t *address)
{
    uint64_t value;
    asm volatile("ld.relaxed.sys.global.u64 %0, [%1];" : "=l"(value) : "l"(address) : "memory");
    return value;
}

GPU_FUNCTION void gpu_atomic_add(uint64_t *address, uint64_t value)
{
    atomicAdd((unsigned long long *)address, (unsigned long long)value);
}

GPU_FUNCTION void gpu_atomic_min(uint64_t *address, uint64_t value)
{
    atomicMin((unsigned long long *)address, (unsigned long long)value);
}

#endif
