/*
 * The unified address space. A device address is reserved with no access, so the CPU faults on
 * it; the double reaches the bytes through a second mapping, elsewhere.
 */
#ifndef MESHBW_DOUBLE_ADDRESS_H
#define MESHBW_DOUBLE_ADDRESS_H

#include "driver.h"

#pragma GCC visibility push(hidden)

/* A range of memory, as the double reaches it. */
struct view {
    unsigned char *data;
    size_t bytes;
    int gpu;          /* the owner, or HOST */
    bool in_host;     /* made by cuMemCreate in the host memory beside `gpu` */
    uint64_t *stamps; /* of the whole allocation; NULL for host memory, which changes unseen */
    size_t offset;    /* within the allocation */
};

/* False unless one mapping holds the range, and `gpu` has that access to it. */
bool view_of(CUdeviceptr address, size_t bytes, int gpu, CUmemAccess_flags access,
             struct view *out);

/* The same for a multicast range, which view_of() refuses. NULL, or its object. */
struct allocation *team_at(CUdeviceptr address, size_t bytes, int gpu, CUmemAccess_flags access,
                           size_t *offset);

/* True for an address that CUDA knows nothing of. */
bool is_pageable(CUdeviceptr address);

static inline void *as_pointer(CUdeviceptr address)
{
    return (void *)(uintptr_t)address;
}

#pragma GCC visibility pop

#endif
