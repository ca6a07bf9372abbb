/* The GPU kernels, as the host sees them. Each takes one parameter: its struct, by value. */
#ifndef MESHBW_KERNELS_GPU_H
#define MESHBW_KERNELS_GPU_H

#include <stdint.h>

/* X(name, kind): the kernel gpu_NAME takes a struct gpu_KIND_parameters. */
#define GPU_BASIC_KERNELS(X)                                                                       \
    X(gate, gate)                                                                                  \
    X(copy, copy) X(load, copy) X(store, copy) X(chase, chase) X(fill, fill) X(check, check)
/* These trap unless they were compiled for GPU_HOPPER or later. */
#define GPU_HOPPER_KERNELS(X)                                                                      \
    X(bulk_copy, copy)                                                                             \
    X(bulk_chase, chase) X(multicast_store, copy) X(multicast_add, copy) X(multicast_sum, copy)
#define GPU_KERNELS(X) GPU_BASIC_KERNELS(X) GPU_HOPPER_KERNELS(X)

enum {
    GPU_HOPPER = 90,
    GPU_BLOCK_THREADS = 512, /* at most; copies, fill and check are right on a grid of any size */
    GPU_BLOCKS_PER_SM = 2,   /* of a copy, so that the kernels of two flows run side by side */
    GPU_LINE_BYTES = 128,    /* of the caches; chase loads one word from each line */
    GPU_RING_STAGES = 8,
    GPU_RING_DRAINING = 2,       /* stages that stores may still be reading; the rest are loading */
    GPU_RING_HEADER_BYTES = 128, /* a barrier for each stage */
};

#define GPU_NO_OFFSET UINT64_MAX

/*
 * One thread. Holds its stream until *opened >= ticket. A host whose launches are serialised can
 * never open it, so after timeout_ns it adds 1 to *expired and returns. Both are in host memory.
 */
struct gpu_gate_parameters {
    const uint64_t *opened;
    uint64_t *expired;
    uint64_t ticket;
    uint64_t timeout_ns;
};

/*
 * Moves `bytes` from `from` to the same offsets of `to`, starting at offset `start` and going
 * back to 0 at window_bytes. All are multiples of 16 bytes, and start < window_bytes.
 *
 *   copy             by loads and stores
 *   load             only loads; puts the offset of a word that is not the pattern's in
 * *wrong_offset store            only stores the pattern bulk_copy        by the TMA, through a
 * ring in shared memory; blocks of one thread multicast_store  `to` is a multicast address: every
 * member gets the bytes multicast_add    the same, but every member adds them, as floats
 *   multicast_sum    `from` is a multicast address: `to` gets the sum of all members' floats
 */
struct gpu_copy_parameters {
    void *to;
    const void *from;
    uint64_t window_bytes;
    uint64_t start;
    uint64_t bytes;
    uint64_t key;
    uint64_t *wrong_offset;
    uint32_t stage_bytes; /* bulk_copy alone; launch it with GPU_RING_BYTES() of shared memory */
};

#define GPU_RING_BYTES(stage_bytes) (GPU_RING_HEADER_BYTES + GPU_RING_STAGES * (stage_bytes))

/*
 * Blocks of one thread; only `block` works. It makes `loads` dependent loads, a line apart,
 * starting at offset `start` and going back to 0 at window_bytes, a multiple of 16. It stores the
 * offset of the first word that is not the pattern's in *wrong_offset, and otherwise leaves that.
 * bulk_chase loads 16 bytes by the TMA, and needs GPU_RING_BYTES(16) of shared memory.
 */
struct gpu_chase_parameters {
    const void *from;
    uint64_t *wrong_offset;
    uint64_t window_bytes;
    uint64_t start;
    uint64_t key;
    uint32_t loads;
    uint32_t block;
};

/* The words of pattern.h or, with `as_numbers`, its numbers as floats, multiplied by `times`. */
struct gpu_content {
    uint64_t key;
    uint32_t as_numbers, times;
};

struct gpu_fill_parameters {
    uint64_t *words;
    uint64_t count;
    struct gpu_content content;
};

/* In device memory. Starts as {0, GPU_NO_OFFSET}. */
struct gpu_tally {
    uint64_t wrong_words;
    uint64_t first_offset; /* bytes */
};

struct gpu_check_parameters {
    const uint64_t *words;
    uint64_t count;
    struct gpu_content content;
    struct gpu_tally *tally;
};

#endif
