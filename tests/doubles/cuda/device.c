/* The devices that a process sees, and their properties. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "driver.h"
#include "tests/doubles/gpudirect.h"

static int visible[MAX_GPUS];
static int visible_count;

bool is_device(CUdevice device)
{
    return device >= 0 && device < visible_count;
}

int gpu_of_device(CUdevice device)
{
    return visible[device];
}

bool gpu_is_visible(int gpu)
{
    for (int device = 0; device < visible_count; device++)
        if (visible[device] == gpu)
            return true;
    return false;
}

/* An index, or a prefix of exactly one UUID. Returns -1 for anything else. */
static int gpu_named(const char *name, size_t length, const int *gpus, int count)
{
    char *end;
    long index = strtol(name, &end, 10);
    if (length > 0 && end == name + length)
        return index >= 0 && index < count ? gpus[index] : -1;

    int found = -1, matches = 0;
    for (int i = 0; i < count && length > strlen("GPU-"); i++) {
        char uuid[UUID_TEXT_BYTES];
        gpu_uuid_text(gpus[i], uuid);
        if (strncmp(uuid, name, length) == 0) {
            found = gpus[i];
            matches++;
        }
    }
    return matches == 1 ? found : -1;
}

int devices_discover(void)
{
    int working[MAX_GPUS], count = 0;
    for (int gpu = gpu_of_host(0); gpu < gpu_of_host(world.gpus_per_host); gpu++)
        if (!gpu_has(gpu, GPU_MISSING) && !gpu_is_lost(gpu))
            working[count++] = gpu;

    const char *list = getenv("CUDA_VISIBLE_DEVICES");
    visible_count = 0;
    for (; !list && visible_count < count; visible_count++)
        visible[visible_count] = working[visible_count];
    while (list && *list) {
        size_t length = strcspn(list, ",");
        int gpu = gpu_named(list, length, working, count);
        if (gpu < 0 || gpu_is_visible(gpu))
            break; /* an invalid entry hides all that follow it */
        visible[visible_count++] = gpu;
        list += length + (list[length] == ',');
    }
    return visible_count;
}

#define ENTER_WITH_DEVICE(device, output)                                                          \
    ENTER(NEED_INIT);                                                                              \
    REQUIRE(output, INVALID_VALUE);                                                                \
    REQUIRE(is_device(device), INVALID_DEVICE)

CUresult cuDeviceGetCount(int *count)
{
    ENTER(NEED_INIT);
    REQUIRE(count, INVALID_VALUE);
    *count = visible_count;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    ENTER_WITH_DEVICE(ordinal, device);
    *device = ordinal;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int len, CUdevice dev)
{
    ENTER_WITH_DEVICE(dev, name && len > 0);
    snprintf(name, len, "%s", world.gpu_name);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice dev)
{
    ENTER_WITH_DEVICE(dev, uuid);
    gpu_uuid(visible[dev], (unsigned char *)uuid->bytes);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetPCIBusId(char *pciBusId, int len, CUdevice dev)
{
    ENTER_WITH_DEVICE(dev, pciBusId && len > 0);
    snprintf(pciBusId, len, "0000:%02X:00.0", pci_bus_of(visible[dev]));
    return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice dev)
{
    ENTER_WITH_DEVICE(dev, bytes);
    *bytes = world.memory_bytes;
    return CUDA_SUCCESS;
}

CUresult cuDeviceCanAccessPeer(int *canAccessPeer, CUdevice dev, CUdevice peerDev)
{
    ENTER_WITH_DEVICE(dev, canAccessPeer);
    REQUIRE(is_device(peerDev), INVALID_DEVICE);
    *canAccessPeer = dev != peerDev;
    return CUDA_SUCCESS;
}

/* -1 for what is not modelled. */
static int attribute_of(int gpu, CUdevice_attribute attribute)
{
    switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT:
        return world.sms;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR:
        return SM_SHARED;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN:
        return MAX_BLOCK_SHARED;
    case CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK:
        return RESERVED_SHARED;
    case CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE:
        return world.memory_mhz * 1000;
    case CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH:
        return world.memory_bus_bits;
    case CU_DEVICE_ATTRIBUTE_MULTICAST_SUPPORTED:
        return gpu_has_multicast(gpu);
    case CU_DEVICE_ATTRIBUTE_HOST_NUMA_ID:
        return numa_node_of(gpu);
#if CUDA_VERSION >= 13000
    case CU_DEVICE_ATTRIBUTE_HOST_NUMA_MULTINODE_IPC_SUPPORTED:
        return gpu_has_egm(gpu);
#endif
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
        return MAX_BLOCK_THREADS;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR:
        return MAX_SM_THREADS;
    case CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE:
        return (int)world.l2_bytes;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
        return world.major;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR:
        return world.minor;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_MODE:
        return gpu_has(gpu, GPU_EXCLUSIVE) ? CU_COMPUTEMODE_EXCLUSIVE_PROCESS
                                           : CU_COMPUTEMODE_DEFAULT;
    case CU_DEVICE_ATTRIBUTE_PCI_BUS_ID:
        return pci_bus_of(gpu);
    case CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_FABRIC_SUPPORTED:
        return world.major >= 9; /* with or without an IMEX channel */
    case CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING:
    case CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY:
    case CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED:
        return 1;
    case CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID:
    case CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID:
        return 0;
    case CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_WITH_CUDA_VMM_SUPPORTED:
        return gpudirect_way() != nullptr;
#if CUDA_VERSION >= 11070
    case CU_DEVICE_ATTRIBUTE_DMA_BUF_SUPPORTED:
        return gpudirect_is("dma-buf");
#endif
    default:
        return -1;
    }
}

CUresult cuDeviceGetAttribute(int *pi, CUdevice_attribute attrib, CUdevice dev)
{
    ENTER_WITH_DEVICE(dev, pi);
    int modelled_value = attribute_of(visible[dev], attrib);
    REQUIRE(modelled_value >= 0, INVALID_VALUE);
    *pi = modelled_value;
    return CUDA_SUCCESS;
}
