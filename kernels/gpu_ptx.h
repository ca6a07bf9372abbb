/* All in the kernels that is not C. To run them on a CPU, put another file in this one's place. */
#ifndef MESHBW_KERNELS_GPU_PTX_H
#define MESHBW_KERNELS_GPU_PTX_H

#include <device_launch_parameters.h>
#include <stdint.h>

#include "kernels/gpu.h"

#define GPU_KERNEL extern "C" __global__ __launch_bounds__(GPU_BLOCK_THREADS, GPU_BLOCKS_PER_SM)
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
    asm volatile("red.global.add.u64 [%0], %1;" : : "l"(address), "l"(value) : "memory");
}

GPU_FUNCTION void gpu_atomic_min(uint64_t *address, uint64_t value)
{
    asm volatile("red.global.min.u64 [%0], %1;" : : "l"(address), "l"(value) : "memory");
}

GPU_FUNCTION uint32_t gpu_float_bits(float value)
{
    uint32_t bits;
    asm("mov.b32 %0, %1;" : "=r"(bits) : "f"(value));
    return bits;
}

/* ---- Hopper and later, with PTX 8.1. Elsewhere the host never launches what uses these. ---- */

#if __CUDA_ARCH__ >= 900 && __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1201
#define HOPPER_PTX(text) text
#else
#define HOPPER_PTX(text) "trap;"
#endif

/* Multimem instructions take 16 bytes only as four floats. A store leaves their bits alone. */
#define WITH_FLOATS(text) HOPPER_PTX("{ .reg .b32 a, b, c, d; " text " }")
#define UNPACKED "mov.b64 {a, b}, %1; mov.b64 {c, d}, %2; "

GPU_FUNCTION void gpu_multimem_store(struct gpu_vector *address, struct gpu_vector value)
{
    asm volatile(WITH_FLOATS(UNPACKED "multimem.st.weak.global.v4.f32 [%0], {a, b, c, d};")
                 :
                 : "l"(address), "l"(value.low), "l"(value.high)
                 : "memory");
}

GPU_FUNCTION void gpu_multimem_add(struct gpu_vector *address, struct gpu_vector value)
{
    asm volatile(
        WITH_FLOATS(UNPACKED "multimem.red.relaxed.sys.global.add.v4.f32 [%0], {a, b, c, d};")
        :
        : "l"(address), "l"(value.low), "l"(value.high)
        : "memory");
}

GPU_FUNCTION struct gpu_vector gpu_multimem_sum(const struct gpu_vector *address)
{
    struct gpu_vector value;
    asm volatile(WITH_FLOATS("multimem.ld_reduce.relaxed.sys.global.add.v4.f32 {a, b, c, d}, [%2]; "
                             "mov.b64 %0, {a, b}; mov.b64 %1, {c, d};")
                 : "=l"(value.low), "=l"(value.high)
                 : "l"(address)
                 : "memory");
    return value;
}

/* The block's dynamic shared memory starts with the barriers. */
GPU_FUNCTION uint32_t shared_address(uint32_t offset)
{
    extern __shared__ __align__(GPU_LINE_BYTES) char shared_memory[];
    uint64_t start;
    asm("cvta.to.shared.u64 %0, %1;" : "=l"(start) : "l"(shared_memory));
    return (uint32_t)start + offset;
}

GPU_FUNCTION uint64_t gpu_shared_word(uint32_t offset)
{
    uint64_t value;
    asm volatile("ld.shared.u64 %0, [%1];" : "=l"(value) : "r"(shared_address(offset)) : "memory");
    return value;
}

GPU_FUNCTION uint32_t barrier_address(uint32_t barrier)
{
    return shared_address(barrier * sizeof(uint64_t));
}

/* For one arrival. The fence shows it to the TMA, which is another proxy. */
GPU_FUNCTION void gpu_barrier_init(uint32_t barrier)
{
    asm volatile(HOPPER_PTX("mbarrier.init.shared::cta.b64 [%0], 1; fence.proxy.async;")
                 :
                 : "r"(barrier_address(barrier))
                 : "memory");
}

/* Returns once the barrier's phase of this parity is over. */
GPU_FUNCTION void gpu_barrier_await(uint32_t barrier, uint32_t parity)
{
    uint32_t over;
    do {
        asm volatile(HOPPER_PTX("{ .reg .pred p; "
                                "mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2; "
                                "selp.b32 %0, 1, 0, p; }")
                     : "=r"(over)
                     : "r"(barrier_address(barrier)), "r"(parity)
                     : "memory");
    } while (!over);
}

/* Starts a copy into shared memory. The barrier's phase ends when all of it is there. */
GPU_FUNCTION void gpu_bulk_load(uint32_t offset, const void *from, uint32_t bytes, uint32_t barrier)
{
    asm volatile(HOPPER_PTX("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%3], %2; "
                            "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes "
                            "[%0], [%1], %2, [%3];")
                 :
                 : "r"(shared_address(offset)), "l"(from), "r"(bytes), "r"(barrier_address(barrier))
                 : "memory");
}

/* Starts a copy out of shared memory, as a group of its own. */
GPU_FUNCTION void gpu_bulk_store(void *to, uint32_t offset, uint32_t bytes)
{
    asm volatile(HOPPER_PTX("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2; "
                            "cp.async.bulk.commit_group;")
                 :
                 : "l"(to), "r"(shared_address(offset)), "r"(bytes)
                 : "memory");
}

/* Until all but the last GPU_RING_DRAINING stores have read their shared memory. */
GPU_FUNCTION void gpu_bulk_await_reads(void)
{
    asm volatile(HOPPER_PTX("cp.async.bulk.wait_group.read %0;")
                 :
                 : "n"((int)GPU_RING_DRAINING)
                 : "memory");
}

GPU_FUNCTION void gpu_bulk_await_writes(void)
{
    asm volatile(HOPPER_PTX("cp.async.bulk.wait_group 0;") : : : "memory");
}

#endif
