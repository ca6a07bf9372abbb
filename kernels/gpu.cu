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

/* Always a constant, so each kernel is compiled with one kind of load and one of store. */
enum copy_kind {
    COPY_PLAIN,
    LOAD_ONLY,
    STORE_ONLY,
    COPY_BULK,
    COPY_TO_TEAM,
    ADD_TO_TEAM,
    SUM_OF_TEAM
};

/* The pattern's, for `address` in the buffer that starts at `base`. */
GPU_FUNCTION struct gpu_vector pattern_at(uint64_t key, const void *base, const void *address)
{
    uint64_t index = (uint64_t)((const char *)address - (const char *)base) / sizeof(uint64_t);
    struct gpu_vector value = {pattern_word(key, index), pattern_word(key, index + 1)};
    return value;
}

GPU_FUNCTION struct gpu_vector load_as(enum copy_kind kind, const struct gpu_copy_parameters *p,
                                       const struct gpu_vector *address)
{
    if (kind == STORE_ONLY)
        return pattern_at(p->key, p->from, address);
    return kind == SUM_OF_TEAM ? gpu_multimem_sum(address) : gpu_load_vector(address);
}

GPU_FUNCTION void store_as(enum copy_kind kind, const struct gpu_copy_parameters *p,
                           struct gpu_vector *address, struct gpu_vector value)
{
    if (kind == LOAD_ONLY) {
        struct gpu_vector expected = pattern_at(p->key, p->to, address);
        if ((value.low ^ expected.low) | (value.high ^ expected.high))
            *p->wrong_offset = (uint64_t)((char *)address - (char *)p->to);
    } else if (kind == COPY_TO_TEAM) {
        gpu_multimem_store(address, value);
    } else if (kind == ADD_TO_TEAM) {
        gpu_multimem_add(address, value);
    } else {
        gpu_store_vector(address, value);
    }
}

/* This thread's share of one contiguous run. */
GPU_FUNCTION void copy_run(enum copy_kind kind, const struct gpu_copy_parameters *p,
                           struct gpu_vector *to, const struct gpu_vector *from, uint64_t count)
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
                held[k] = load_as(kind, p, from + i + (uint64_t)k * stride);
        GPU_UNROLL
        for (uint32_t k = 0; k < VECTORS_IN_FLIGHT; k++)
            if (k * stride < left)
                store_as(kind, p, to + i + (uint64_t)k * stride, held[k]);
    }
}

/* A block's ring. Tile number t of its life passes through stage t % GPU_RING_STAGES. */
struct ring {
    uint32_t stage_bytes;
    uint32_t stored; /* tiles */
};

GPU_FUNCTION uint32_t tile_bytes(const struct ring *ring, uint64_t left)
{
    return left < ring->stage_bytes ? (uint32_t)left : ring->stage_bytes;
}

GPU_FUNCTION uint32_t stage_offset(const struct ring *ring, uint32_t tile)
{
    return GPU_RING_HEADER_BYTES + tile % GPU_RING_STAGES * ring->stage_bytes;
}

/* This block's tiles of one contiguous run. Loads run ahead of the stores. */
GPU_FUNCTION void bulk_run(struct ring *ring, char *to, const char *from, uint64_t bytes)
{
    uint64_t stride = (uint64_t)gpu_thread_count() * ring->stage_bytes;
    uint64_t load_at = (uint64_t)gpu_thread() * ring->stage_bytes;
    uint32_t loaded = ring->stored;
    GPU_NO_UNROLL
    for (uint64_t store_at = load_at; store_at < bytes; store_at += stride, ring->stored++) {
        /* The stages that are loaded next were last read by stores older than those that drain. */
        gpu_bulk_await_reads();
        GPU_NO_UNROLL
        for (; load_at < bytes && loaded - ring->stored < GPU_RING_STAGES - GPU_RING_DRAINING;
             load_at += stride, loaded++)
            gpu_bulk_load(stage_offset(ring, loaded), from + load_at,
                          tile_bytes(ring, bytes - load_at), loaded % GPU_RING_STAGES);
        gpu_barrier_await(ring->stored % GPU_RING_STAGES, ring->stored / GPU_RING_STAGES % 2);
        gpu_bulk_store(to + store_at, stage_offset(ring, ring->stored),
                       tile_bytes(ring, bytes - store_at));
    }
}

/*
 * Messages that follow each other in the window are one run. On every full lap an address falls
 * to the same thread, so two loads of it are never in flight for the hardware to merge.
 */
GPU_FUNCTION void copy_laps(enum copy_kind kind, struct gpu_copy_parameters p)
{
    struct ring ring = {p.stage_bytes, 0};
    uint64_t window = p.window_bytes / sizeof(struct gpu_vector);
    uint64_t start = p.start / sizeof(struct gpu_vector);
    uint64_t left = p.bytes / sizeof(struct gpu_vector);
    while (left) {
        uint64_t run = left < window - start ? left : window - start;
        struct gpu_vector *to = (struct gpu_vector *)p.to + start;
        const struct gpu_vector *from = (const struct gpu_vector *)p.from + start;
        if (kind == COPY_BULK)
            bulk_run(&ring, (char *)to, (const char *)from, run * sizeof *to);
        else
            copy_run(kind, &p, to, from, run);
        left -= run;
        start = 0;
    }
}

GPU_KERNEL void gpu_copy(struct gpu_copy_parameters p)
{
    copy_laps(COPY_PLAIN, p);
}

GPU_KERNEL void gpu_load(struct gpu_copy_parameters p)
{
    copy_laps(LOAD_ONLY, p);
}

GPU_KERNEL void gpu_store(struct gpu_copy_parameters p)
{
    copy_laps(STORE_ONLY, p);
}

GPU_KERNEL void gpu_bulk_copy(struct gpu_copy_parameters p)
{
    for (uint32_t stage = 0; stage < GPU_RING_STAGES; stage++)
        gpu_barrier_init(stage);
    copy_laps(COPY_BULK, p);
    gpu_bulk_await_writes();
}

GPU_KERNEL void gpu_multicast_store(struct gpu_copy_parameters p)
{
    copy_laps(COPY_TO_TEAM, p);
}

GPU_KERNEL void gpu_multicast_add(struct gpu_copy_parameters p)
{
    copy_laps(ADD_TO_TEAM, p);
}

GPU_KERNEL void gpu_multicast_sum(struct gpu_copy_parameters p)
{
    copy_laps(SUM_OF_TEAM, p);
}

/* The wait makes the next load depend on this one. */
GPU_FUNCTION uint64_t bulk_load_word(const void *address, uint32_t turn)
{
    gpu_bulk_load(GPU_RING_HEADER_BYTES, address, sizeof(struct gpu_vector), 0);
    gpu_barrier_await(0, turn % 2);
    return gpu_shared_word(GPU_RING_HEADER_BYTES);
}

GPU_FUNCTION void chase(enum copy_kind kind, struct gpu_chase_parameters p)
{
    if (gpu_block() != p.block)
        return;
    if (kind == COPY_BULK)
        gpu_barrier_init(0);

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
        word = kind == COPY_BULK
                   ? bulk_load_word(line, i)
                   : gpu_load_word((const uint64_t *)(line + (difference & sizeof word)));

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

GPU_KERNEL void gpu_chase(struct gpu_chase_parameters p)
{
    chase(COPY_PLAIN, p);
}

GPU_KERNEL void gpu_bulk_chase(struct gpu_chase_parameters p)
{
    chase(COPY_BULK, p);
}

GPU_FUNCTION uint64_t word_of(struct gpu_content content, uint64_t index)
{
    if (!content.as_numbers)
        return pattern_word(content.key, index);
    float low = (float)(pattern_number(content.key, 2 * index) * content.times);
    float high = (float)(pattern_number(content.key, 2 * index + 1) * content.times);
    return gpu_float_bits(low) | (uint64_t)gpu_float_bits(high) << 32;
}

GPU_KERNEL void gpu_fill(struct gpu_fill_parameters p)
{
    for (uint64_t i = gpu_thread(); i < p.count; i += gpu_thread_count())
        p.words[i] = word_of(p.content, i);
}

GPU_KERNEL void gpu_check(struct gpu_check_parameters p)
{
    uint64_t wrong = 0;
    uint64_t first = 0;
    for (uint64_t i = gpu_thread(); i < p.count; i += gpu_thread_count())
        if (p.words[i] != word_of(p.content, i) && wrong++ == 0)
            first = i;
    if (wrong) {
        gpu_atomic_add(&p.tally->wrong_words, wrong);
        gpu_atomic_min(&p.tally->first_offset, first * sizeof(uint64_t));
    }
}
