/* The GPU kernels, as the host sees them. Each takes one parameter: its struct, by value. */
#ifndef MESHBW_KERNELS_GPU_H
#define MESHBW_KERNELS_GPU_H

#include <stdint.h>

/* X(name): the kernel gpu_NAME takes a struct gpu_NAME_parameters. */
#define GPU_KERNELS(X) X(gate) X(copy) X(chase) X(fill) X(check)

enum {
    GPU_BLOCK_THREADS = 512, /* of copy, fill and check, which are right on a grid of any size */
    GPU_LINE_BYTES = 128,    /* of the caches; chase loads one word from each line */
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
 */
struct gpu_copy_parameters {
    void *to;
    const void *from;
    uint64_t window_bytes;
    uint64_t start;
    uint64_t bytes;
};

/*
 * Blocks of one thread; only `block` works. It makes `loads` dependent loads, a line apart,
 * starting at offset `start` and going back to 0 at window_bytes, a multiple of 16. It stores the
 * offset of the first word that is not the pattern's in *wrong_offset, and otherwise leaves that.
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

struct gpu_fill_parameters {
    uint64_t *words;
    uint64_t count;
    uint64_t key;
};

/* In device memory. Starts as {0, GPU_NO_OFFSET}. */
struct gpu_tally {
    uint64_t wrong_words;
    uint64_t first_offset; /* bytes */
};

struct gpu_check_parameters {
    const uint64_t *words;
    uint64_t count;
    uint64_t key;
    struct gpu_tally *tally;
};

#endif
