#include "multicast.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "stream.h"

enum { MAX_BINDINGS = 4, RECOMMENDED_GRANULARITY = 512 << 20 };

/* `bytes` is 0 in a free one. */
struct binding {
    size_t offset, bytes, memory_offset;
    struct fabric_address memory;
};

/* Shared. Only a member's own process writes its bindings. */
struct team {
    unsigned size;
    _Atomic unsigned added;
    _Atomic bool has[MAX_GPUS];
    struct binding bindings[MAX_GPUS][MAX_BINDINGS];
};

static_assert(sizeof(struct team) <= GRANULARITY, "the smallest object holds it");

/* This process's way to the data of an object or of bound memory. It lasts, as the switch's does.
 */
static struct window {
    struct window *next;
    uint64_t identity;
    struct label *label;
    unsigned char *data;
} *windows;

static struct window *window_on(struct fabric_address address)
{
    for (struct window *window = windows; window; window = window->next)
        if (window->identity == address.identity)
            return window;
    struct allocation *held = allocation_at(address);
    if (!held)
        return nullptr;
    void *data = mmap(nullptr, held->bytes, PROT_READ | PROT_WRITE, MAP_SHARED, held->fd, 0);
    struct window *window = malloc(sizeof *window);
    if (!window || data == MAP_FAILED)
        abort();
    held->mappings++;
    allocation_drop_handle(held);
    *window = (struct window){windows, address.identity, held->label, data};
    return windows = window;
}

static struct team *team_of(const struct allocation *object)
{
    return (struct team *)window_on(allocation_address(object))->data;
}

void team_await_members(const struct allocation *object)
{
    for (const struct team *team = team_of(object); team->added < team->size;)
        driver_pause();
}

static struct binding *binding_at(struct team *team, int gpu, size_t offset, size_t bytes)
{
    for (struct binding *at = team->bindings[gpu]; at < team->bindings[gpu] + MAX_BINDINGS; at++)
        if (at->offset < offset + bytes && offset < at->offset + at->bytes)
            return at;
    return nullptr;
}

int team_views(CUdeviceptr address, size_t bytes, int gpu, CUmemAccess_flags access,
               struct view out[MAX_GPUS])
{
    size_t offset = 0;
    const struct allocation *object = team_at(address, bytes, gpu, access, &offset);
    struct team *team = object ? team_of(object) : nullptr;
    int count = 0;
    for (int member = 0; team && team->has[gpu] && member < world.gpus; member++) {
        if (!team->has[member])
            continue;
        const struct binding *bound = binding_at(team, member, offset, bytes);
        if (!bound || offset < bound->offset || offset + bytes > bound->offset + bound->bytes)
            return 0;
        const struct window *window = window_on(bound->memory);
        if (!window)
            return 0;
        size_t at = bound->memory_offset + offset - bound->offset;
        out[count++] =
            (struct view){.data = window->data + at,
                          .bytes = bytes,
                          .gpu = member,
                          .stamps = window->label->pinned ? nullptr : window->label->stamps,
                          .offset = at};
    }
    return count;
}

static CUresult check_properties(const CUmulticastObjectProp *prop)
{
    REQUIRE(prop && prop->numDevices > 0 && prop->flags == 0, INVALID_VALUE);
    REQUIRE(gpu_has_multicast(gpu_of_device(0)), NOT_SUPPORTED);
    return CUDA_SUCCESS;
}

CUresult cuMulticastGetGranularity(size_t *granularity, const CUmulticastObjectProp *prop,
                                   CUmulticastGranularity_flags option)
{
    ENTER(NEED_INIT);
    TRY(check_properties(prop));
    REQUIRE(granularity && option <= CU_MULTICAST_GRANULARITY_RECOMMENDED, INVALID_VALUE);
    *granularity =
        option == CU_MULTICAST_GRANULARITY_MINIMUM ? GRANULARITY : RECOMMENDED_GRANULARITY;
    return CUDA_SUCCESS;
}

CUresult cuMulticastCreate(CUmemGenericAllocationHandle *mcHandle,
                           const CUmulticastObjectProp *prop)
{
    ENTER(NEED_INIT);
    TRY(sticky_error());
    TRY(check_properties(prop));
    REQUIRE(mcHandle && prop->size > 0 && prop->size % GRANULARITY == 0, INVALID_VALUE);
    struct label label = {.gpu = current_context() ? current_context()->gpu : gpu_of_device(0),
                          .place = IN_TEAM,
                          .handle_types = prop->handleTypes};
    if (label.handle_types & CU_MEM_HANDLE_TYPE_FABRIC)
        TRY(check_fabric_access(label.gpu));
    struct allocation *object = nullptr;
    TRY(allocation_create(&label, prop->size, &object));
    team_of(object)->size = prop->numDevices;
    *mcHandle = (uintptr_t)object;
    return CUDA_SUCCESS;
}

#define ENTER_WITH_TEAM(handle)                                                                    \
    ENTER(NEED_INIT);                                                                              \
    TRY(sticky_error());                                                                           \
    const struct allocation *object = allocation_of(handle);                                       \
    REQUIRE(object && object->label->place == IN_TEAM, INVALID_VALUE);                             \
    struct team *team = team_of(object)

CUresult cuMulticastAddDevice(CUmemGenericAllocationHandle mcHandle, CUdevice dev)
{
    ENTER_WITH_TEAM(mcHandle);
    REQUIRE(is_device(dev), INVALID_DEVICE);
    int gpu = gpu_of_device(dev);
    REQUIRE(gpu_has_multicast(gpu), NOT_SUPPORTED);
    REQUIRE(team->added < team->size && !atomic_exchange(&team->has[gpu], true), INVALID_VALUE);
    team->added++;
    return CUDA_SUCCESS;
}

CUresult cuMulticastBindMem(CUmemGenericAllocationHandle mcHandle, size_t mcOffset,
                            CUmemGenericAllocationHandle memHandle, size_t memOffset, size_t size,
                            unsigned long long flags)
{
    ENTER_WITH_TEAM(mcHandle);
    const struct allocation *memory = allocation_of(memHandle);
    REQUIRE(memory && memory->label->place == IN_DEVICE && flags == 0, INVALID_VALUE);
    REQUIRE(size > 0 && (mcOffset | memOffset | size) % GRANULARITY == 0, INVALID_VALUE);
    REQUIRE(memOffset + size <= memory->bytes && mcOffset + size <= object->bytes, INVALID_VALUE);
    REQUIRE(!object->label->handle_types || memory->label->handle_types, INVALID_VALUE);
    int gpu = memory->label->gpu;
    REQUIRE(team->has[gpu] && !binding_at(team, gpu, mcOffset, size), INVALID_VALUE);
    team_await_members(object);
    for (int i = 0; i < MAX_BINDINGS; i++) {
        if (!team->bindings[gpu][i].bytes) {
            team->bindings[gpu][i] =
                (struct binding){mcOffset, size, memOffset, allocation_address(memory)};
            return CUDA_SUCCESS;
        }
    }
    return refuse(CUDA_ERROR_OUT_OF_MEMORY, "too many bindings");
}

CUresult cuMulticastUnbind(CUmemGenericAllocationHandle mcHandle, CUdevice dev, size_t mcOffset,
                           size_t size)
{
    ENTER_WITH_TEAM(mcHandle);
    REQUIRE(is_device(dev), INVALID_DEVICE);
    streams_advance();
    struct binding *bound = binding_at(team, gpu_of_device(dev), mcOffset, size);
    REQUIRE(bound && bound->offset == mcOffset && bound->bytes == size, INVALID_VALUE);
    *bound = (struct binding){0};
    return CUDA_SUCCESS;
}
