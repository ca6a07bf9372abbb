/* The GPU kernels; gpu.h says what each does. Plain C, and no thread waits for another. */
#include "kernels/gpu.h"

#include "kernels/gpu_ptx.h"
#include "kernels/pattern.h"

/* With a block on each SM this keeps 64 KiB in flight there, enough to fill HBM or NVLink. */
enum { VECTORS_IN_FLIGHT = 8 };

GPU_KERNEL void gpu_gate(struct gpu_gate_parameters p)
{
    uint64_t start = gpu_clock_ns();
    while (gpu_load_word(p.opened) < p.ticket) {
        if (gpu_clock_ns() - start > p.timeout_ns) {
            *p.expired += 1;
            return;
        }
        gpu_pause();
    }
}

/* This thread's share of one contiguous run. */
GPU_FUNCTION void copy_run(struct gpu_vector *to, const struct gpu_vector *from, uint64_t count)
{
    uint64_t stride = gpu_thread_count();
    uint64_t i = gpu_thread();
    GPU_NO_UNROLL
    for (; i + (VECTORS_IN_FLIGHT - 1) * stride < count; i += VECTORS_IN_FLIGHT * stride) {
        struct gpu_vector held[VECTORS_IN_FLIGHT];
        GPU_UNROLL
        for (int k = 0; k < VECTORS_IN_FLIGHT; k++)
            held[k] = gpu_load_vector(from + i + k * stride);
        GPU_UNROLL
        for (int k = 0; k < VECTORS_IN_FLIGHT; k++)
            gpu_store_vector(to + i + k * stride, held[k]);
    }
    GPU_NO_UNROLL
    for (; i < count; i += stride)
        gpu_store_vector(to + i, gpu_load_vector(from + i));
}

/*
 * Messages that follow each other in the window are one run. On every full lap an address falls
 * to the same thread, so two loads of it are never in flight for the hardware to merge.
 */
GPU_KERNEL void gpu_copy(struct gpu_copy_parameters p)
{
    uint64_t window = p.window_bytes / sizeof(struct gpu_vector);
    uint64_t start = p.start / sizeof(struct gpu_vector);
    uint64_t left = p.bytes / sizeof(struct gpu_vector);
    while (left) {
        uint64_t run = left < window - start ? left : window - start;
        copy_run((struct gpu_vector *)p.to + start, (const struct gpu_vector *)p.from + start, run);
        left -= run;
        start = 0;
    }
}

GPU_KERNEL void gpu_chase(struct gpu_chase_parameters p)
{
    if (gpu_block() != p.block)
        return;

    const uint64_t none = UINT64_MAX;
    uint64_t wrong_offset = none;
    uint64_t offset = p.start;
    uint64_t difference = 0;
    for (uint32_t i = 0; i < p.loads; i++) {
        /*
         * Good data adds 0, but the address is not known until the last word has arrived. Bad
         * data adds at most one word, which is still inside the window.
         */
        const char *address = (const char *)p.from + offset + (difference & sizeof(uint64_t));
        difference = gpu_load_word((const uint64_t *)address) ^
                     pattern_word(p.key, offset / sizeof(uint64_t));
        wrong_offset = difference && wrong_offset == none ? offset : wrong_offset;
        offset = offset + GPU_LINE_BYTES < p.window_bytes ? offset + GPU_LINE_BYTES : 0;
    }
    if (wrong_offset != none)
        *p.wrong_offset = wrong_offset;
}

GPU_KERNEL void gpu_fill(struct gpu_fill_parameters p)
{
    for (uint64_t i = gpu_thread(); i < p.count; i += gpu_thread_count())
        p.words[i] = pattern_word(p.key, i);
}

GPU_KERNEL void gpu_check(struct gpu_check_parameters p)
{
    uint64_t wrong = 0;
    uint64_t first = 0;
    for (uint64_t i = gpu_thread(); i < p.count; i += gpu_thread_count())
        if (p.words[i] != pattern_word(p.key, i) && wrong++ == 0)
            first = i;
    if (wrong) {
        gpu_atomic_add(&p.tally->wrong_words, wrong);
        gpu_atomic_min(&p.tally->first_offset, first * sizeof(uint64_t));
    }
}
