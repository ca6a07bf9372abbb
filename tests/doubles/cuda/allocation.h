/* Physical device memory: a memfd that any process of the cluster can come to hold. */
#ifndef MESHBW_DOUBLE_ALLOCATION_H
#define MESHBW_DOUBLE_ALLOCATION_H

#include "driver.h"

#pragma GCC visibility push(hidden)

enum { GRANULARITY = 2 << 20, PAGE = 4096 };

/* Follows the data in the memfd. */
struct label {
    uint64_t identity;
    int gpu;                                    /* for host memory, one beside it */
    enum { IN_DEVICE, IN_HOST, IN_TEAM } place; /* the data of a multicast object is its team */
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

/* The caller has set the label's gpu, place and handle_types. */
CUresult allocation_create(const struct label *label, size_t bytes, struct allocation **out);
CUresult check_fabric_access(int gpu);

/* The content of a CUmemFabricHandle. */
struct fabric_address {
    uint64_t identity;
    int pid, fd;
};

struct fabric_address allocation_address(const struct allocation *allocation);
/* A new hold on it, with a handle. NULL when its maker has let it go. */
struct allocation *allocation_at(struct fabric_address address);
void allocation_drop_handle(struct allocation *allocation);

/* NULL unless the handle is live. */
struct allocation *allocation_of(CUmemGenericAllocationHandle handle);
/* Frees it once neither a handle nor a mapping is left. */
void allocation_collect(struct allocation *allocation);

/* The first of `count` stamps that no process has used. */
uint64_t new_stamps(size_t count);

#pragma GCC visibility pop

#endif
