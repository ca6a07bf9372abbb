/* Fill and check in host memory. Addresses and sizes are multiples of 8 bytes. */
#ifndef MESHBW_KERNELS_CPU_H
#define MESHBW_KERNELS_CPU_H

#include <stddef.h>
#include <stdint.h>

void cpu_fill(void *address, size_t bytes, uint64_t key);

/* The number of words that differ. Sets *first_offset, in bytes, when there is one. */
uint64_t cpu_check(const void *address, size_t bytes, uint64_t key, uint64_t *first_offset);

#endif
