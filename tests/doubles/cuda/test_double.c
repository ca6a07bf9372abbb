/* The double against cuda.h. Some errors last for good, so each test has its own process. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <cuda.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "kernels/gpu.h"

#define OK(call) assert_int_equal(call, CUDA_SUCCESS)
#define REFUSED(call, code) assert_int_equal(call, CUDA_ERROR_##code)
#define TEST(name) static void name(__attribute__((unused)) void **state)
#define DESCRIPTOR CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR
#define FABRIC CU_MEM_HANDLE_TYPE_FABRIC

enum { GRANULE = 2 << 20, SECRET = 0x5eed };

static void open_first_gpu(void)
{
    CUcontext context;
    OK(cuInit(0));
    OK(cuDevicePrimaryCtxRetain(&context, 0));
    OK(cuCtxSetCurrent(context));
}

static CUresult create(int device, size_t bytes, int types, CUmemGenericAllocationHandle *out)
{
    CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                      .requestedHandleTypes = types,
                                      .location = {CU_MEM_LOCATION_TYPE_DEVICE, device}};
    return cuMemCreate(out, bytes, &properties, 0);
}

static CUdeviceptr map(CUmemGenericAllocationHandle handle, CUmemAccess_flags flags)
{
    CUdeviceptr address;
    OK(cuMemAddressReserve(&address, GRANULE, 0, 0, 0));
    OK(cuMemMap(address, GRANULE, 0, handle, 0));
    CUmemAccessDesc access = {{CU_MEM_LOCATION_TYPE_DEVICE, 0}, flags};
    if (flags)
        OK(cuMemSetAccess(address, GRANULE, &access, 1));
    return address;
}

static CUdeviceptr memory_on(int device)
{
    CUmemGenericAllocationHandle handle;
    OK(create(device, GRANULE, 0, &handle));
    return map(handle, CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
}

static void store(CUdeviceptr address, uint64_t word)
{
    OK(cuMemcpyAsync(address, (uintptr_t)&word, sizeof word, nullptr));
}

static uint64_t load(CUdeviceptr address)
{
    uint64_t word = 0;
    OK(cuMemcpyAsync((uintptr_t)&word, address, sizeof word, nullptr));
    return word;
}

static CUevent record(void)
{
    CUevent event;
    OK(cuEventCreate(&event, 0));
    OK(cuEventRecord(event, nullptr));
    return event;
}

static CUfunction function_named(const char *name)
{
    static const uint32_t fatbin_magic = 0xba55ed50;
    CUmodule module;
    CUfunction function;
    OK(cuModuleLoadData(&module, &fatbin_magic));
    OK(cuModuleGetFunction(&function, module, name));
    return function;
}

static void launch(const char *name, void *parameters)
{
    OK(cuLaunchKernel(function_named(name), 1, 1, 1, 1, 1, 1, 0, nullptr, &parameters, nullptr));
}

/* Returns two words: 1 in the first opens the gate, and the second counts its expiries. */
static uint64_t *close_gate(uint64_t timeout_ns)
{
    uint64_t *words;
    OK(cuMemHostAlloc((void **)&words, 2 * sizeof *words, CU_MEMHOSTALLOC_DEVICEMAP));
    words[0] = words[1] = 0;
    launch("gpu_gate", &(struct gpu_gate_parameters){words, words + 1, 1, timeout_ns});
    return words;
}

TEST(needs_init_and_context)
{
    CUdeviceptr address;
    REFUSED(cuMemAlloc(&address, 8), NOT_INITIALIZED);
    OK(cuInit(0));
    REFUSED(cuMemAlloc(&address, 8), INVALID_CONTEXT);
}

TEST(refuses_bad_allocations)
{
    open_first_gpu();
    CUmemGenericAllocationHandle handle;
    REFUSED(create(0, 4096, 0, &handle), INVALID_VALUE);
    REFUSED(create(0, GRANULE, FABRIC, &handle), NOT_PERMITTED);
    OK(create(0, 2 * (size_t)GRANULE, 0, &handle));
    int fd;
    REFUSED(cuMemExportToShareableHandle(&fd, handle, DESCRIPTOR, 0), INVALID_VALUE);
    CUmemGenericAllocationHandle another;
    REFUSED(create(0, GRANULE, 0, &another), OUT_OF_MEMORY);
    OK(cuMemRelease(handle));
    REFUSED(cuMemRelease(handle), INVALID_VALUE);
    OK(create(0, GRANULE, 0, &another));
}

TEST(guards_device_addresses)
{
    open_first_gpu();
    CUdeviceptr good = memory_on(0);
    CUmemGenericAllocationHandle handle;
    OK(create(0, GRANULE, 0, &handle));
    REFUSED(cuMemcpyAsync(good, map(handle, 0), 8, nullptr), INVALID_VALUE);
    REFUSED(cuMemcpyAsync(map(handle, CU_MEM_ACCESS_FLAGS_PROT_READ), good, 8, nullptr),
            INVALID_VALUE);
    REFUSED(cuMemcpyAsync(good + GRANULE - 4, good, 8, nullptr), INVALID_VALUE);

    int ends[2];
    assert_int_equal(pipe(ends), 0);
    assert_int_equal(write(ends[1], (void *)good, 8), -1);
    assert_int_equal(errno, EFAULT);

    launch("gpu_fill", &(struct gpu_fill_parameters){(uint64_t *)good, GRANULE / 8 + 1, {0}});
    REFUSED(cuStreamSynchronize(nullptr), ILLEGAL_ADDRESS);
}

TEST(repeats_a_copy_when_either_end_changed)
{
    open_first_gpu();
    CUdeviceptr from = memory_on(0), to = memory_on(1);
    const CUdeviceptr changed[] = {from, to, from};
    const uint64_t expected[] = {1, 1, 3};
    for (int i = 0; i < 3; i++) {
        store(changed[i] + 5000, i + 1);
        OK(cuMemcpyAsync(to, from, GRANULE, nullptr));
        assert_int_equal(load(to + 5000), expected[i]);
    }
}

static float microseconds_of_small_copies(uint64_t *gate, CUdeviceptr to, CUdeviceptr from)
{
    CUevent start = record();
    for (int i = 0; i < 100; i++)
        OK(cuMemcpyAsync(to, from, 16, nullptr));
    CUevent end = record();
    float milliseconds;
    REFUSED(cuEventElapsedTime(&milliseconds, start, end), NOT_READY);
    if (gate) {
        for (int i = 0; i < 3; i++)
            REFUSED(cuEventQuery(start), NOT_READY);
        *gate = 1;
    }
    OK(cuStreamSynchronize(nullptr));
    OK(cuEventElapsedTime(&milliseconds, start, end));
    return 1000 * milliseconds;
}

TEST(a_gate_holds_work_and_hides_launches)
{
    open_first_gpu();
    CUdeviceptr from = memory_on(0), to = memory_on(1);
    assert_in_range(microseconds_of_small_copies(nullptr, to, from), 300, 306);
    assert_in_range(microseconds_of_small_copies(close_gate(UINT64_MAX), to, from), 198, 202);
}

TEST(a_full_queue_blocks_until_the_gate_expires)
{
    open_first_gpu();
    CUdeviceptr from = memory_on(0), to = memory_on(1);
    const uint64_t *expired = close_gate(10000000) + 1;
    for (int jobs = 1; jobs <= 1024; jobs++) {
        assert_int_equal(*expired, 0);
        OK(cuMemcpyAsync(to, from, 16, nullptr));
    }
    assert_int_equal(*expired, 1);
}

TEST(a_link_error_is_sticky)
{
    open_first_gpu();
    CUdeviceptr own = memory_on(0), peer = memory_on(1);
    OK(cuMemcpyAsync(own, peer, 16, nullptr));
    OK(cuStreamSynchronize(nullptr));
    OK(cuMemcpyAsync(peer, own, 16, nullptr));
    REFUSED(cuStreamSynchronize(nullptr), NVLINK_UNCORRECTABLE);
    REFUSED(cuMemAlloc(&own, 8), NVLINK_UNCORRECTABLE);
    OK(cuDevicePrimaryCtxRelease(0));
    CUcontext context;
    REFUSED(cuDevicePrimaryCtxRetain(&context, 0), NVLINK_UNCORRECTABLE);
}

TEST(a_hung_copy_never_ends)
{
    open_first_gpu();
    OK(cuMemcpyAsync(memory_on(1), memory_on(0), 16, nullptr));
    CUevent end = record();
    for (int i = 0; i < 100; i++)
        REFUSED(cuEventQuery(end), NOT_READY);
}

TEST(one_copy_is_corrupted_and_the_next_repairs_it)
{
    enum { FLIPPED = 1000 };
    open_first_gpu();
    CUdeviceptr to = memory_on(1), from = memory_on(0), seen = memory_on(0);
    for (int copy = 0; copy < 3; copy++) {
        OK(cuMemcpyAsync(to, from, GRANULE, nullptr));
        OK(cuMemcpyAsync(seen, to, GRANULE, nullptr));
        assert_int_equal(load(seen + FLIPPED), copy == 0);
    }
}

static float copy_milliseconds(CUdeviceptr to, CUdeviceptr from)
{
    CUevent start = record();
    OK(cuMemcpyAsync(to, from, GRANULE, nullptr));
    CUevent end = record();
    float milliseconds = 0;
    OK(cuStreamSynchronize(nullptr));
    OK(cuEventElapsedTime(&milliseconds, start, end));
    return milliseconds;
}

/* The run's clock starts with the first copy, and both faults turn one second later. */
TEST(a_flap_ends_and_a_fade_begins)
{
    open_first_gpu();
    CUdeviceptr from = memory_on(0), flapping = memory_on(1), fading = memory_on(2);
    CUstream stuck;
    CUevent end;
    OK(cuStreamCreate(&stuck, CU_STREAM_NON_BLOCKING));
    OK(cuEventCreate(&end, 0));
    OK(cuMemcpyAsync(flapping, from, 16, stuck));
    OK(cuEventRecord(end, stuck));
    REFUSED(cuEventQuery(end), NOT_READY);
    float before = copy_milliseconds(fading, from);

    sleep(1);
    assert_true(copy_milliseconds(fading, from) > 5 * before);
    assert_true(copy_milliseconds(flapping, from) < 2 * before);
    for (int i = 0; i < 2; i++)
        REFUSED(cuEventQuery(end), NOT_READY);
}

struct offer {
    int pid, fd;
    CUmemFabricHandle fabric;
};

/* From a process that stores SECRET on one GPU of a host, and lives as long as this one. */
static struct offer offer_from(const char *host, const char *gpu)
{
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    struct offer offer = {.pid = fork()};
    close(ends[offer.pid != 0]);
    if (offer.pid != 0) {
        assert_int_equal(read(ends[0], &offer, sizeof offer), sizeof offer);
        return offer;
    }
    offer.pid = getpid();
    setenv("MESHBW_DOUBLE_HOST", host, 1);
    setenv("CUDA_VISIBLE_DEVICES", gpu, 1);
    open_first_gpu();
    CUmemGenericAllocationHandle handle;
    OK(create(0, GRANULE, DESCRIPTOR | FABRIC, &handle));
    store(map(handle, CU_MEM_ACCESS_FLAGS_PROT_READWRITE), SECRET);
    OK(cuMemExportToShareableHandle(&offer.fd, handle, DESCRIPTOR, 0));
    OK(cuMemExportToShareableHandle(&offer.fabric, handle, FABRIC, 0));
    _exit(write(ends[1], &offer, sizeof offer) < 0 || read(ends[1], &offer, 1) < 0);
}

static CUresult import(struct offer offer, CUmemAllocationHandleType type)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", offer.pid, offer.fd);
    void *shared = type == FABRIC ? &offer.fabric : (void *)(intptr_t)open(path, O_RDWR);
    CUmemGenericAllocationHandle handle;
    CUresult result = cuMemImportFromShareableHandle(&handle, shared, type);
    if (result == CUDA_SUCCESS)
        assert_int_equal(load(map(handle, CU_MEM_ACCESS_FLAGS_PROT_READ)), SECRET);
    return result;
}

TEST(shares_memory_within_its_reach)
{
    struct offer neighbour = offer_from("0", "1"), hidden = offer_from("0", "2");
    struct offer same_domain = offer_from("1", "0"), other_domain = offer_from("2", "0");
    setenv("CUDA_VISIBLE_DEVICES", "0,1,9,2", 1);
    open_first_gpu();
    OK(import(neighbour, DESCRIPTOR));
    REFUSED(import(hidden, DESCRIPTOR), INVALID_DEVICE);
    REFUSED(import(same_domain, DESCRIPTOR), OPERATING_SYSTEM);
    OK(import(same_domain, FABRIC));
    REFUSED(import(other_domain, FABRIC), INVALID_HANDLE);
}

static CUresult create_team(size_t bytes, CUmemGenericAllocationHandle *out)
{
    return cuMulticastCreate(
        out, &(CUmulticastObjectProp){.numDevices = 2, .size = bytes, .handleTypes = DESCRIPTOR});
}

static void launch_copy(const char *name, CUdeviceptr to, CUdeviceptr from)
{
    launch(name, &(struct gpu_copy_parameters){(void *)to, (void *)from, 16, .bytes = 16});
}

TEST(refuses_bad_multicast)
{
    open_first_gpu();
    CUmemGenericAllocationHandle team, memory, unshareable, outsider;
    OK(create(0, GRANULE, DESCRIPTOR, &memory));
    OK(create(0, GRANULE, 0, &unshareable));
    OK(create(2, GRANULE, DESCRIPTOR, &outsider));
    REFUSED(create_team(GRANULE / 2, &team), INVALID_VALUE);
    OK(create_team(GRANULE, &team));
    REFUSED(cuMulticastAddDevice(memory, 0), INVALID_VALUE);
    OK(cuMulticastAddDevice(team, 0));
    REFUSED(cuMulticastAddDevice(team, 0), INVALID_VALUE);
    OK(cuMulticastAddDevice(team, 1));
    REFUSED(cuMulticastAddDevice(team, 2), INVALID_VALUE);
    REFUSED(cuMulticastBindMem(team, 0, outsider, 0, GRANULE, 0), INVALID_VALUE);
    REFUSED(cuMulticastBindMem(team, 0, unshareable, 0, GRANULE, 0), INVALID_VALUE);
    REFUSED(cuMulticastBindMem(team, 0, memory, 0, GRANULE / 2, 0), INVALID_VALUE);
    REFUSED(cuMulticastBindMem(team, GRANULE, memory, 0, GRANULE, 0), INVALID_VALUE);
    OK(cuMulticastBindMem(team, 0, memory, 0, GRANULE, 0));
    REFUSED(cuMulticastUnbind(team, 1, 0, GRANULE), INVALID_VALUE);
    OK(cuMulticastUnbind(team, 0, 0, GRANULE));
}

TEST(a_multicast_address_takes_only_multimem)
{
    open_first_gpu();
    CUmemGenericAllocationHandle team, memory;
    CUdeviceptr replicas[2], source = memory_on(0);
    OK(create_team(GRANULE, &team));
    OK(cuMulticastAddDevice(team, 0));
    OK(cuMulticastAddDevice(team, 1));
    for (int device = 0; device < 2; device++) {
        OK(create(device, GRANULE, DESCRIPTOR, &memory));
        OK(cuMulticastBindMem(team, 0, memory, 0, GRANULE, 0));
        replicas[device] = map(memory, CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
    }
    CUdeviceptr all = map(team, CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
    const uint64_t one = 0x3f800000, two = 0x40000000, four = 0x40800000; /* as floats */
    store(source, one);
    launch_copy("gpu_multicast_store", all, source);
    assert_int_equal(load(replicas[1]), one);
    launch_copy("gpu_multicast_add", all, source);
    assert_int_equal(load(replicas[0]), two);
    launch_copy("gpu_multicast_sum", source, all);
    assert_int_equal(load(source), four);
    launch_copy("gpu_copy", all, source);
    REFUSED(cuStreamSynchronize(nullptr), ILLEGAL_ADDRESS);
}

TEST(a_multimem_kernel_takes_only_a_multicast_address)
{
    open_first_gpu();
    launch_copy("gpu_multicast_store", memory_on(1), memory_on(0));
    REFUSED(cuStreamSynchronize(nullptr), ILLEGAL_ADDRESS);
}

TEST(has_no_tma_or_multicast_before_hopper)
{
    open_first_gpu();
    CUmemGenericAllocationHandle team;
    REFUSED(create_team(GRANULE, &team), NOT_SUPPORTED);
    launch_copy("gpu_bulk_copy", memory_on(0), memory_on(0));
    REFUSED(cuStreamSynchronize(nullptr), ILLEGAL_INSTRUCTION);
}

TEST(a_ring_needs_its_shared_memory)
{
    enum { STAGE = 8 << 10, RING = GPU_RING_BYTES(STAGE) };
    open_first_gpu();
    CUfunction ring = function_named("gpu_bulk_copy");
    void *copy = &(struct gpu_copy_parameters){(void *)memory_on(0), (void *)memory_on(0), GRANULE,
                                               .bytes = GRANULE, .stage_bytes = STAGE};
    CUfunction_attribute most = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
    REFUSED(cuLaunchKernel(ring, 1, 1, 1, 1, 1, 1, RING, nullptr, &copy, nullptr), INVALID_VALUE);
    REFUSED(cuFuncSetAttribute(ring, most, 228 << 10), INVALID_VALUE);
    OK(cuFuncSetAttribute(ring, most, RING));
    store((uintptr_t)((struct gpu_copy_parameters *)copy)->from, SECRET);
    OK(cuLaunchKernel(ring, 1, 1, 1, 1, 1, 1, RING - 16, nullptr, &copy, nullptr));
    REFUSED(cuStreamSynchronize(nullptr), ILLEGAL_ADDRESS);
}

TEST(the_cpu_reaches_host_memory_when_allowed)
{
    open_first_gpu();
    CUmemGenericAllocationHandle handle;
    CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                      .requestedHandleTypes = FABRIC,
                                      .location = {CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT, 0}};
    REFUSED(cuMemCreate(&handle, GRANULE, &properties, 0), INVALID_VALUE);
    properties.location = (CUmemLocation){CU_MEM_LOCATION_TYPE_HOST_NUMA, 1};
    REFUSED(cuMemCreate(&handle, GRANULE, &properties, 0), NOT_SUPPORTED);
    properties.location.id = 0;
    OK(cuMemCreate(&handle, GRANULE, &properties, 0));
    CUdeviceptr address = map(handle, CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
    store(address, SECRET);

    CUmemAccessDesc by_cpu = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    REFUSED(cuMemSetAccess(memory_on(0), GRANULE, &by_cpu, 1), INVALID_VALUE);
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    assert_int_equal(write(ends[1], (void *)address, 1), -1);
    OK(cuMemSetAccess(address, GRANULE, &by_cpu, 1));
    assert_int_equal(*(uint64_t *)address, SECRET);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(needs_init_and_context),
        cmocka_unit_test(refuses_bad_allocations),
        cmocka_unit_test(guards_device_addresses),
        cmocka_unit_test(repeats_a_copy_when_either_end_changed),
        cmocka_unit_test(a_gate_holds_work_and_hides_launches),
        cmocka_unit_test(a_full_queue_blocks_until_the_gate_expires),
        cmocka_unit_test(a_link_error_is_sticky),
        cmocka_unit_test(a_hung_copy_never_ends),
        cmocka_unit_test(one_copy_is_corrupted_and_the_next_repairs_it),
        cmocka_unit_test(a_flap_ends_and_a_fade_begins),
        cmocka_unit_test(refuses_bad_multicast),
        cmocka_unit_test(a_multicast_address_takes_only_multimem),
        cmocka_unit_test(a_multimem_kernel_takes_only_a_multicast_address),
        cmocka_unit_test(has_no_tma_or_multicast_before_hopper),
        cmocka_unit_test(a_ring_needs_its_shared_memory),
        cmocka_unit_test(the_cpu_reaches_host_memory_when_allowed),
        cmocka_unit_test(shares_memory_within_its_reach),
    };
    unsetenv("CUDA_VISIBLE_DEVICES");
    for (size_t i = 0; argc == 2 && i < sizeof tests / sizeof *tests; i++) {
        const struct CMUnitTest chosen[] = {tests[i]};
        if (strcmp(argv[1], chosen->name) == 0)
            return cmocka_run_group_tests(chosen, nullptr, nullptr);
    }
    fputs("give the name of one test; meson.build has the model that each needs\n", stderr);
    return 2;
}
