#include "allocation.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/doubles/gpudirect.h"

enum { KNOWN_HANDLE_TYPES = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR | CU_MEM_HANDLE_TYPE_FABRIC };

/* Marks a memfd as ours, and keeps its size fixed. */
static const int SEALS = F_SEAL_GROW | F_SEAL_SHRINK;

static struct allocation *allocations;

uint64_t new_stamps(size_t count)
{
    return atomic_fetch_add(&world.shared->stamps_issued, count) + 1;
}

/* A page for each granule holds its 512 stamps; the second leaves room for the rest. */
static size_t label_bytes(size_t bytes)
{
    return bytes / GRANULARITY * 2 * PAGE;
}

/* Takes over `fd`. */
static struct allocation *adopt(int fd, bool imported)
{
    struct stat file;
    struct allocation *allocation = calloc(1, sizeof *allocation);
    if (allocation && fd >= 0 && fcntl(fd, F_GET_SEALS) == SEALS && fstat(fd, &file) == 0) {
        size_t bytes = file.st_size / (GRANULARITY + label_bytes(GRANULARITY)) * GRANULARITY;
        void *label =
            mmap(nullptr, label_bytes(bytes), PROT_READ | PROT_WRITE, MAP_SHARED, fd, (off_t)bytes);
        if (label != MAP_FAILED) {
            *allocation = (struct allocation){allocations, fd, bytes, label, imported, true, 0};
            return allocations = allocation;
        }
    }
    free(allocation);
    if (fd >= 0)
        close(fd);
    return nullptr;
}

static size_t device_bytes(const struct label *label, size_t bytes)
{
    return label->place == IN_DEVICE ? bytes : 0;
}

CUresult allocation_create(const struct label *label, size_t bytes, struct allocation **out)
{
    REQUIRE(gpu_take_memory(label->gpu, device_bytes(label, bytes)), OUT_OF_MEMORY);
    int fd = memfd_create("gpu-memory", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (ftruncate(fd, (off_t)(bytes + label_bytes(bytes))) == 0)
        fcntl(fd, F_ADD_SEALS, SEALS);
    struct allocation *allocation = adopt(fd, false);
    if (!allocation) {
        gpu_return_memory(label->gpu, device_bytes(label, bytes));
        return refuse(CUDA_ERROR_OPERATING_SYSTEM, "cannot make a memfd");
    }
    *allocation->label = *label;
    allocation->label->identity = new_stamps(1);
    *out = allocation;
    return CUDA_SUCCESS;
}

struct allocation *allocation_of(CUmemGenericAllocationHandle handle)
{
    struct allocation *allocation = allocations;
    while (allocation && ((uintptr_t)allocation != handle || !allocation->has_handle))
        allocation = allocation->next;
    return allocation;
}

void allocation_collect(struct allocation *allocation)
{
    if (allocation->has_handle || allocation->mappings)
        return;
    struct allocation **link = &allocations;
    while (*link != allocation)
        link = &(*link)->next;
    *link = allocation->next;
    if (!allocation->imported)
        gpu_return_memory(allocation->label->gpu,
                          device_bytes(allocation->label, allocation->bytes));
    munmap(allocation->label, label_bytes(allocation->bytes));
    close(allocation->fd);
    free(allocation);
}

/* -1 for a node that this host lacks. */
static int gpu_at(CUmemLocation location)
{
    if (location.type == CU_MEM_LOCATION_TYPE_DEVICE)
        return is_device(location.id) ? gpu_of_device(location.id) : -1;
    if (current_context() && numa_node_of(current_context()->gpu) == location.id)
        return current_context()->gpu;
    for (int i = 0; i < world.gpus_per_host; i++)
        if (numa_node_of(gpu_of_host(i)) == location.id)
            return gpu_of_host(i);
    return -1;
}

CUresult check_fabric_access(int gpu)
{
    REQUIRE(world.major >= 9, NOT_SUPPORTED);
    REQUIRE(world.imex && !host_has(GPU_NO_CHANNEL), NOT_PERMITTED);
    REQUIRE(!gpu_has(gpu, GPU_UNREGISTERED), SYSTEM_NOT_READY);
    return CUDA_SUCCESS;
}

static CUresult check_properties(const CUmemAllocationProp *prop)
{
    REQUIRE(prop && prop->type == CU_MEM_ALLOCATION_TYPE_PINNED, INVALID_VALUE);
    if (prop->location.type == CU_MEM_LOCATION_TYPE_DEVICE)
        REQUIRE(is_device(prop->location.id), INVALID_DEVICE);
    else
        REQUIRE(prop->location.type == CU_MEM_LOCATION_TYPE_HOST_NUMA &&
                    gpu_at(prop->location) >= 0,
                INVALID_VALUE);
    REQUIRE(!prop->win32HandleMetaData, INVALID_VALUE);
    REQUIRE(!(prop->requestedHandleTypes & ~KNOWN_HANDLE_TYPES), NOT_SUPPORTED);
    return CUDA_SUCCESS;
}

CUresult cuMemGetAllocationGranularity(size_t *granularity, const CUmemAllocationProp *prop,
                                       CUmemAllocationGranularity_flags option)
{
    ENTER(NEED_INIT);
    REQUIRE(granularity && option <= CU_MEM_ALLOC_GRANULARITY_RECOMMENDED, INVALID_VALUE);
    TRY(check_properties(prop));
    *granularity = GRANULARITY;
    return CUDA_SUCCESS;
}

CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t size,
                     const CUmemAllocationProp *prop, unsigned long long flags)
{
    ENTER(NEED_INIT);
    TRY(sticky_error());
    TRY(check_properties(prop));
    REQUIRE(handle && flags == 0, INVALID_VALUE);
    REQUIRE(size > 0 && size % GRANULARITY == 0, INVALID_VALUE);
    REQUIRE(!prop->allocFlags.gpuDirectRDMACapable || gpudirect_way(), INVALID_VALUE);
    struct label label = {
        .gpu = gpu_at(prop->location),
        .place = prop->location.type == CU_MEM_LOCATION_TYPE_DEVICE ? IN_DEVICE : IN_HOST,
        .handle_types = prop->requestedHandleTypes,
        .rdma_capable = prop->allocFlags.gpuDirectRDMACapable,
    };
    if (label.handle_types & CU_MEM_HANDLE_TYPE_FABRIC) {
        TRY(check_fabric_access(label.gpu));
        REQUIRE(label.place == IN_DEVICE || gpu_has_egm(label.gpu), NOT_SUPPORTED);
    }
    struct allocation *allocation = nullptr;
    TRY(allocation_create(&label, size, &allocation));
    *handle = (uintptr_t)allocation;
    return CUDA_SUCCESS;
}

void allocation_drop_handle(struct allocation *allocation)
{
    allocation->has_handle = false;
    allocation_collect(allocation);
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle)
{
    ENTER(NEED_INIT);
    struct allocation *allocation = allocation_of(handle);
    REQUIRE(allocation, INVALID_VALUE);
    allocation_drop_handle(allocation);
    return CUDA_SUCCESS;
}

struct fabric_address allocation_address(const struct allocation *allocation)
{
    return (struct fabric_address){allocation->label->identity, getpid(), allocation->fd};
}

struct allocation *allocation_at(struct fabric_address address)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", address.pid, address.fd);
    struct allocation *allocation = adopt(open(path, O_RDWR | O_CLOEXEC), true);
    if (!allocation || allocation->label->identity == address.identity)
        return allocation;
    allocation_drop_handle(allocation);
    return nullptr;
}

static bool is_one_handle_type(CUmemAllocationHandleType type)
{
    return type == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR || type == CU_MEM_HANDLE_TYPE_FABRIC;
}

CUresult cuMemExportToShareableHandle(void *shareableHandle, CUmemGenericAllocationHandle handle,
                                      CUmemAllocationHandleType handleType,
                                      unsigned long long flags)
{
    ENTER(NEED_INIT);
    TRY(sticky_error());
    struct allocation *allocation = allocation_of(handle);
    REQUIRE(shareableHandle && allocation && flags == 0, INVALID_VALUE);
    REQUIRE(is_one_handle_type(handleType), INVALID_VALUE);
    REQUIRE(allocation->label->handle_types & handleType, INVALID_VALUE);
    if (handleType == CU_MEM_HANDLE_TYPE_FABRIC) {
        REQUIRE(!host_has(GPU_NO_DAEMON), SYSTEM_NOT_READY);
        struct fabric_address address = allocation_address(allocation);
        memset(shareableHandle, 0, sizeof(CUmemFabricHandle));
        memcpy(shareableHandle, &address, sizeof address);
        return CUDA_SUCCESS;
    }
    int fd = fcntl(allocation->fd, F_DUPFD_CLOEXEC, 0);
    REQUIRE(fd >= 0, OPERATING_SYSTEM);
    *(int *)shareableHandle = fd;
    return CUDA_SUCCESS;
}

static CUresult import_descriptor(int fd, struct allocation **out)
{
    *out = adopt(fcntl(fd, F_DUPFD_CLOEXEC, 0), true);
    REQUIRE(*out, OPERATING_SYSTEM);
    int owner = (*out)->label->gpu;
    REQUIRE(host_of(owner) == world.host, OPERATING_SYSTEM);
    REQUIRE(gpu_is_visible(owner), INVALID_DEVICE);
    return CUDA_SUCCESS;
}

static CUresult import_from_fabric(const void *handle, struct allocation **out)
{
    REQUIRE(handle, INVALID_VALUE);
    REQUIRE(world.major >= 9, NOT_SUPPORTED);
    REQUIRE(world.imex && !host_has(GPU_NO_CHANNEL), NOT_PERMITTED);
    struct fabric_address address;
    memcpy(&address, handle, sizeof address);
    *out = allocation_at(address);
    REQUIRE(*out, INVALID_HANDLE);
    REQUIRE(world.gpu[(*out)->label->gpu].domain == world.gpu[gpu_of_host(0)].domain,
            INVALID_HANDLE);
    REQUIRE(!gpu_is_lost((*out)->label->gpu), UNKNOWN);
    return CUDA_SUCCESS;
}

CUresult cuMemImportFromShareableHandle(CUmemGenericAllocationHandle *handle, void *osHandle,
                                        CUmemAllocationHandleType shHandleType)
{
    ENTER(NEED_INIT);
    TRY(sticky_error());
    REQUIRE(handle && is_one_handle_type(shHandleType), INVALID_VALUE);
    struct allocation *allocation = nullptr;
    CUresult result = shHandleType == CU_MEM_HANDLE_TYPE_FABRIC
                          ? import_from_fabric(osHandle, &allocation)
                          : import_descriptor((int)(intptr_t)osHandle, &allocation);
    if (result == CUDA_SUCCESS)
        *handle = (uintptr_t)allocation;
    else if (allocation)
        allocation_drop_handle(allocation);
    return result;
}

CUresult cuMemGetInfo(size_t *free, size_t *total)
{
    ENTER(NEED_CONTEXT);
    if (free)
        *free = gpu_free_bytes(current_context()->gpu);
    if (total)
        *total = world.memory_bytes;
    return CUDA_SUCCESS;
}
