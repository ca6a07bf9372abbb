/* The data pattern: one source for the CPU and the GPU. */
#ifndef MESHBW_PATTERN_H
#define MESHBW_PATTERN_H

#include <stdint.h>

#ifdef __CUDACC__
#define PATTERN_FUNCTION static __host__ __device__ __forceinline__
#else
#define PATTERN_FUNCTION static inline
#endif

/*
 * The 8-byte word at byte offset 8 * index. It is one-to-one in the key and in the index, so
 * under another key, or at another offset, every word differs.
 */
PATTERN_FUNCTION uint64_t pattern_word(uint64_t key, uint64_t index)
{
    uint64_t word = key + index * 0x9e3779b97f4a7c15ULL;
    return word ^ (word >> 29);
}

/* Folds one more part (run, test, attempt, source, destination) into a key. */
PATTERN_FUNCTION uint64_t pattern_key(uint64_t key, uint64_t part)
{
    uint64_t mixed = pattern_word(key, part + 1) * 0xd6e8feb86659fd93ULL;
    mixed = (mixed ^ (mixed >> 32)) * 0xd6e8feb86659fd93ULL;
    return mixed ^ (mixed >> 32);
}

/* A float holds every whole number to 2^24, so this many pattern_number()s add up exactly. */
enum { PATTERN_MOST_TIMES = 1 << 20 };

/* For reductions, which are wide only on floats: 1 to 16, for the float at offset 4 * index. */
PATTERN_FUNCTION uint32_t pattern_number(uint64_t key, uint64_t index)
{
    return 1 + (uint32_t)(pattern_key(key, index) >> 60);
}

#endif
