/* Physical device memory: a memfd that any process of the cluster can come to hold. */
#ifndef MESHBW_DOUBLE_ALLOCATION_H
#define MESHBW_DOUBLE_ALLOCATION_H

#include "driver.h"

#pragma GCC visibility push(hidden)

enum { GRANULARITY = 2 << 20, PAGE = 4096 };

/* Follows the data in the memfd. */
struct label {
    uint64_t identity;
    int gpu;
    unsigned handle_types;
    bool rdma_capable;
    bool pinned; /* by a NIC, whose writes leave no stamps */
    /* One for each PAGE. Pages of equal stamp hold equal bytes, so a copy may skip them. */
    uint64_t stamps[];
};

struct allocation {
    struct allocation *next;
    int fd;
    size_t bytes;
    struct label *label;
    bool imported;
    bool has_handle;
    int mappings;
};

CUresult allocation_create(int gpu, size_t bytes, unsigned handle_types, struct allocation **out);
/* NULL unless the handle is live. */
struct allocation *allocation_of(CUmemGenericAllocationHandle handle);
/* Frees it once neither a handle nor a mapping is left. */
void allocation_collect(struct allocation *allocation);

/* The first of `count` stamps that no process has used. */
uint64_t new_stamps(size_t count);

#pragma GCC visibility pop

#endif
