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
    uint32_t stride = gpu_thread_count();
    GPU_NO_UNROLL
    for (uint64_t i = gpu_thread(); i < count; i += (uint64_t)VECTORS_IN_FLIGHT * stride) {
        /* The last turn is short, but its loads too are all in flight together. */
        uint32_t left = count - i < UINT32_MAX ? (uint32_t)(count - i) : UINT32_MAX;
        struct gpu_vector held[VECTORS_IN_FLIGHT];
        GPU_UNROLL
        for (uint32_t k = 0; k < VECTORS_IN_FLIGHT; k++)
            if (k * stride < left)
                held[k] = gpu_load_vector(from + i + (uint64_t)k * stride);
        GPU_UNROLL
        for (uint32_t k = 0; k < VECTORS_IN_FLIGHT; k++)
            if (k * stride < left)
                gpu_store_vector(to + i + (uint64_t)k * stride, held[k]);
    }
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

    uint64_t wrong_offset = GPU_NO_OFFSET;
    uint64_t offset = 0;
    uint64_t next_offset = p.start;
    uint64_t word = 0;
    uint64_t expected = 0;
    GPU_NO_UNROLL
    for (uint32_t i = 0; i < p.loads; i++) {
        /*
         * Good data adds 0, but the address is not known until the last word has arrived. Bad
         * data adds at most one word, which is still inside the window.
         */
        uint64_t difference = word ^ expected;
        const char *line = (const char *)p.from + next_offset;
        word = gpu_load_word((const uint64_t *)(line + (difference & sizeof word)));

        /* The rest runs while that load is in flight. */
        if (difference && wrong_offset == GPU_NO_OFFSET)
            wrong_offset = offset;
        offset = next_offset;
        expected = pattern_word(p.key, offset / sizeof word);
        next_offset = offset + GPU_LINE_BYTES < p.window_bytes ? offset + GPU_LINE_BYTES : 0;
    }
    if (word != expected && wrong_offset == GPU_NO_OFFSET)
        wrong_offset = offset;
    if (wrong_offset != GPU_NO_OFFSET)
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
