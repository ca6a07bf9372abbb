#include "address.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "allocation.h"
#include "multicast.h"
#include "stream.h"
#include "tests/doubles/gpudirect.h"

enum range_kind { RESERVED, MAPPED, ALLOCATED, PINNED };

struct range {
    struct range *next;
    enum range_kind kind;
    CUdeviceptr start;
    size_t bytes;
    unsigned char *data;
    struct allocation *allocation;
    unsigned char access[MAX_GPUS]; /* CUmemAccess_flags */
};

static struct range *reservations, *mappings;

static size_t round_up(size_t value, size_t unit)
{
    return (value + unit - 1) / unit * unit;
}

/* Moves what it finds to the front: a batch asks for the same two ranges again and again. */
static struct range *find(struct range **list, CUdeviceptr address)
{
    for (struct range **link = list; *link; link = &(*link)->next) {
        struct range *range = *link;
        if (address - range->start < range->bytes) {
            *link = range->next;
            range->next = *list;
            return *list = range;
        }
    }
    return nullptr;
}

static bool holds(const struct range *range, CUdeviceptr address, size_t bytes)
{
    return range && bytes <= range->bytes - (address - range->start);
}

static bool starts(const struct range *range, CUdeviceptr address, enum range_kind kind)
{
    return range && range->start == address && range->kind == kind;
}

static bool overlaps_mapping(CUdeviceptr address, size_t bytes)
{
    for (const struct range *range = mappings; range; range = range->next)
        if (range->start < address + bytes && address < range->start + range->bytes)
            return true;
    return false;
}

static struct range *add(struct range **list, enum range_kind kind, CUdeviceptr start, size_t bytes)
{
    struct range *range = malloc(sizeof *range);
    if (!range)
        abort();
    *range = (struct range){.next = *list, .kind = kind, .start = start, .bytes = bytes};
    return *list = range;
}

static void drop(struct range **list, CUdeviceptr start)
{
    struct range *range = find(list, start);
    *list = range->next;
    free(range);
}

static const struct range *accessible(CUdeviceptr address, size_t bytes, int gpu,
                                      CUmemAccess_flags access, bool of_team)
{
    const struct range *range = find(&mappings, address);
    if (!holds(range, address, bytes) || (range->access[gpu] & access) != access)
        return nullptr;
    return (range->allocation && range->allocation->label->place == IN_TEAM) == of_team ? range
                                                                                        : nullptr;
}

bool view_of(CUdeviceptr address, size_t bytes, int gpu, CUmemAccess_flags access, struct view *out)
{
    const struct range *range = accessible(address, bytes, gpu, access, false);
    if (!range)
        return false;
    size_t offset = address - range->start;
    *out =
        (struct view){.data = range->data + offset, .bytes = bytes, .gpu = HOST, .offset = offset};
    if (range->allocation) {
        struct label *label = range->allocation->label;
        out->gpu = label->gpu;
        out->in_host = label->place == IN_HOST;
        out->stamps = label->pinned || out->in_host ? nullptr : label->stamps;
    }
    return true;
}

struct allocation *team_at(CUdeviceptr address, size_t bytes, int gpu, CUmemAccess_flags access,
                           size_t *offset)
{
    const struct range *range = accessible(address, bytes, gpu, access, true);
    *offset = range ? address - range->start : 0;
    return range ? range->allocation : nullptr;
}

bool is_pageable(CUdeviceptr address)
{
    return !find(&mappings, address) && !find(&reservations, address);
}

static CUresult reserve(size_t bytes, size_t alignment, CUdeviceptr *out)
{
    unsigned char *area = mmap(nullptr, bytes + alignment, PROT_NONE,
                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    REQUIRE(area != MAP_FAILED, OUT_OF_MEMORY);
    *out = round_up((uintptr_t)area, alignment);
    size_t lead = *out - (uintptr_t)area;
    if (lead)
        munmap(area, lead);
    munmap(area + lead + bytes, alignment - lead);
    add(&reservations, RESERVED, *out, bytes);
    return CUDA_SUCCESS;
}

static void unreserve(CUdeviceptr address)
{
    munmap(as_pointer(address), find(&reservations, address)->bytes);
    drop(&reservations, address);
}

static CUresult map(enum range_kind kind, CUdeviceptr address, size_t bytes,
                    struct allocation *allocation)
{
    void *data = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, allocation->fd, 0);
    REQUIRE(data != MAP_FAILED, OUT_OF_MEMORY);
    struct range *range = add(&mappings, kind, address, bytes);
    range->data = data;
    range->allocation = allocation;
    allocation->mappings++;
    return CUDA_SUCCESS;
}

static void unmap(struct range *range)
{
    munmap(range->data, range->bytes);
    if (range->allocation) {
        range->allocation->mappings--;
        allocation_collect(range->allocation);
    }
    drop(&mappings, range->start);
}

CUresult cuMemAddressReserve(CUdeviceptr *ptr, size_t size, size_t alignment, CUdeviceptr addr,
                             unsigned long long flags)
{
    ENTER(NEED_INIT);
    REQUIRE(ptr && flags == 0, INVALID_VALUE);
    REQUIRE(size > 0 && size % GRANULARITY == 0 && addr % PAGE == 0, INVALID_VALUE);
    REQUIRE((alignment & (alignment - 1)) == 0, INVALID_VALUE);
    return reserve(size, alignment > GRANULARITY ? alignment : GRANULARITY, ptr);
}

CUresult cuMemAddressFree(CUdeviceptr ptr, size_t size)
{
    ENTER(NEED_INIT);
    const struct range *range = find(&reservations, ptr);
    REQUIRE(starts(range, ptr, RESERVED) && range->bytes == size, INVALID_VALUE);
    REQUIRE(!overlaps_mapping(ptr, size), INVALID_VALUE);
    unreserve(ptr);
    return CUDA_SUCCESS;
}

CUresult cuMemMap(CUdeviceptr ptr, size_t size, size_t offset, CUmemGenericAllocationHandle handle,
                  unsigned long long flags)
{
    ENTER(NEED_INIT);
    TRY(sticky_error());
    struct allocation *allocation = allocation_of(handle);
    REQUIRE(allocation && flags == 0, INVALID_VALUE);
    REQUIRE(size > 0 && ptr % GRANULARITY == 0 && size % GRANULARITY == 0, INVALID_VALUE);
    REQUIRE(size <= allocation->bytes, INVALID_VALUE);
    REQUIRE(offset == 0, NOT_SUPPORTED);
    REQUIRE(holds(find(&reservations, ptr), ptr, size), INVALID_VALUE);
    REQUIRE(!overlaps_mapping(ptr, size), INVALID_VALUE);
    if (allocation->label->place == IN_TEAM)
        team_await_members(allocation);
    return map(MAPPED, ptr, size, allocation);
}

static CUresult let_cpu_in(const struct range *range, CUmemAccess_flags access)
{
    bool writes = access == CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
    void *data = mmap(as_pointer(range->start), range->bytes,
                      (access ? PROT_READ : PROT_NONE) | (writes ? PROT_WRITE : 0),
                      MAP_FIXED | (access ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS),
                      access ? range->allocation->fd : -1, 0);
    REQUIRE(data != MAP_FAILED, OUT_OF_MEMORY);
    return CUDA_SUCCESS;
}

CUresult cuMemUnmap(CUdeviceptr ptr, size_t size)
{
    ENTER(NEED_INIT);
    streams_advance();
    struct range *range = find(&mappings, ptr);
    REQUIRE(starts(range, ptr, MAPPED) && range->bytes == size, INVALID_VALUE);
    if (range->allocation->label->place == IN_HOST)
        TRY(let_cpu_in(range, CU_MEM_ACCESS_FLAGS_PROT_NONE));
    unmap(range);
    return CUDA_SUCCESS;
}

CUresult cuMemSetAccess(CUdeviceptr ptr, size_t size, const CUmemAccessDesc *desc, size_t count)
{
    ENTER(NEED_INIT);
    TRY(sticky_error());
    struct range *range = find(&mappings, ptr);
    REQUIRE(starts(range, ptr, MAPPED) && range->bytes == size, INVALID_VALUE);
    REQUIRE(desc && count > 0, INVALID_VALUE);
    for (size_t i = 0; i < count; i++) {
        if (desc[i].location.type == CU_MEM_LOCATION_TYPE_HOST_NUMA) {
            const struct label *label = range->allocation->label;
            REQUIRE(label->place == IN_HOST && host_of(label->gpu) == world.host, INVALID_VALUE);
            TRY(let_cpu_in(range, desc[i].flags));
            continue;
        }
        REQUIRE(desc[i].location.type == CU_MEM_LOCATION_TYPE_DEVICE, INVALID_VALUE);
        REQUIRE(is_device(desc[i].location.id), INVALID_DEVICE);
        range->access[gpu_of_device(desc[i].location.id)] = (unsigned char)desc[i].flags;
    }
    return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr *dptr, size_t bytesize)
{
    ENTER(NEED_CONTEXT);
    REQUIRE(dptr && bytesize > 0, INVALID_VALUE);
    int gpu = current_context()->gpu;
    struct allocation *allocation = nullptr;
    TRY(allocation_create(&(struct label){.gpu = gpu}, round_up(bytesize, GRANULARITY),
                          &allocation));
    CUresult result = reserve(allocation->bytes, GRANULARITY, dptr);
    if (result == CUDA_SUCCESS)
        result = map(ALLOCATED, *dptr, bytesize, allocation);
    if (result == CUDA_SUCCESS)
        find(&mappings, *dptr)->access[gpu] = CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
    allocation_drop_handle(allocation);
    return result;
}

/* Freeing waits for the device, so it hangs behind a closed gate. */
static CUresult wait_and_unmap(CUdeviceptr address, enum range_kind kind)
{
    TRY(context_wait(current_context()));
    struct range *range = find(&mappings, address);
    REQUIRE(starts(range, address, kind), INVALID_VALUE);
    unmap(range);
    return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr dptr)
{
    ENTER(NEED_CONTEXT);
    TRY(wait_and_unmap(dptr, ALLOCATED));
    unreserve(dptr);
    return CUDA_SUCCESS;
}

CUresult cuMemHostAlloc(void **pp, size_t bytesize, unsigned int Flags)
{
    ENTER(NEED_CONTEXT);
    REQUIRE(pp && bytesize > 0, INVALID_VALUE);
    REQUIRE(!(Flags & ~(CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP)), INVALID_VALUE);
    void *data =
        mmap(nullptr, bytesize, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(data != MAP_FAILED, OUT_OF_MEMORY);
    /* Nothing promises zeroes. Flags and counters are small, so one page shows who counts on it. */
    memset(data, 0x5a, bytesize < PAGE ? bytesize : PAGE);
    struct range *range = add(&mappings, PINNED, (uintptr_t)data, bytesize);
    range->data = data;
    memset(range->access, CU_MEM_ACCESS_FLAGS_PROT_READWRITE, sizeof range->access);
    *pp = data;
    return CUDA_SUCCESS;
}

CUresult cuMemFreeHost(void *p)
{
    ENTER(NEED_CONTEXT);
    return wait_and_unmap((uintptr_t)p, PINNED);
}

/* ---- GPUDirect RDMA ---- */

static CUresult pin(CUdeviceptr address, size_t bytes, struct gpu_pages *out)
{
    ENTER(NEED_INIT);
    const struct range *range = find(&mappings, address);
    REQUIRE(holds(range, address, bytes) && range->allocation, INVALID_VALUE);
    struct label *label = range->allocation->label;
    REQUIRE(range->kind == ALLOCATED || label->rdma_capable, INVALID_VALUE);
    label->pinned = true;
    *out = (struct gpu_pages){
        .data = (char *)range->data + (address - range->start), .bytes = bytes, .gpu = label->gpu};
    return CUDA_SUCCESS;
}

bool double_pin_gpu_pages(uint64_t address, uint64_t bytes, struct gpu_pages *out)
{
    return pin(address, bytes, out) == CUDA_SUCCESS;
}

#if CUDA_VERSION >= 11070
CUresult cuMemGetHandleForAddressRange(void *handle, CUdeviceptr dptr, size_t size,
                                       CUmemRangeHandleType handleType, unsigned long long flags)
{
    REQUIRE(handle && handleType == CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD, INVALID_VALUE);
    REQUIRE(size > 0 && dptr % PAGE == 0 && size % PAGE == 0, INVALID_VALUE);
    bool over_pcie = false;
#if CUDA_VERSION >= 12080
    over_pcie = flags == CU_MEM_RANGE_FLAG_DMA_BUF_MAPPING_TYPE_PCIE && world.c2c_links;
#endif
    REQUIRE(gpudirect_is("dma-buf") && (flags == 0 || over_pcie), NOT_SUPPORTED);
    struct gpu_pages pages = {0};
    TRY(pin(dptr, size, &pages));
    pages.over_pcie = over_pcie;
    int fd = memfd_create("dma-buf", MFD_CLOEXEC);
    if (write(fd, &pages, sizeof pages) != sizeof pages)
        abort();
    *(int *)handle = fd;
    return CUDA_SUCCESS;
}
#endif
