/* The NVML double. It sees every GPU of the host, whatever CUDA_VISIBLE_DEVICES says. */
#include "nvml.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    P2P_INDEX_NVLINK = 2,
    P2P_INDEX_UNKNOWN = 5,
    P2P_OK = 0,
    P2P_NOT_SUPPORTED = 5,
    FABRIC_IN_PROGRESS = 2,
    FABRIC_COMPLETED = 3,
    CLIQUE = 32766, /* the same in every domain */
};

struct fabric_info_v2 {
    unsigned version;
    unsigned char cluster_uuid[UUID_BYTES];
    enum status status;
    unsigned clique;
    unsigned char state;
    unsigned health_mask;
};

static struct device devices[MAX_GPUS]; /* by index on this host */
static int device_count;
static bool initialized;

#define ENTER_SYSTEM(arguments_are_valid)                                                          \
    if (!initialized)                                                                              \
        return UNINITIALIZED;                                                                      \
    if (!(arguments_are_valid))                                                                    \
    return INVALID_ARGUMENT

static bool is_device(const struct device *device)
{
    return (uintptr_t)device - (uintptr_t)devices < device_count * sizeof *devices;
}

enum status nvml_enter(const struct device *device, bool arguments_are_valid)
{
    ENTER_SYSTEM(is_device(device) && arguments_are_valid);
    return gpu_is_lost(device->gpu) ? GPU_IS_LOST : SUCCESS;
}

enum status give_text(const char *text, char *out, unsigned length)
{
    if (strlen(text) >= length)
        return INSUFFICIENT_SIZE;
    snprintf(out, length, "%s", text);
    return SUCCESS;
}

enum status nvmlInit_v2(void)
{
    if (!world_load())
        return DRIVER_NOT_LOADED;
    device_count = 0;
    for (int i = 0; i < world.gpus_per_host; i++)
        if (!gpu_has(gpu_of_host(i), GPU_MISSING))
            devices[device_count++].gpu = gpu_of_host(i);
    initialized = true;
    return SUCCESS;
}

enum status nvmlSystemGetDriverVersion(char *version, unsigned length)
{
    ENTER_SYSTEM(version);
    return give_text(host_has(GPU_OLD_DRIVER) ? "570.0-modelled" : "580.0-modelled", version,
                     length);
}

enum status nvmlDeviceGetHandleByPciBusId_v2(const char *pci, struct device **device)
{
    ENTER_SYSTEM(pci && device && strchr(pci, ':'));
    char *rest;
    unsigned long domain = strtoul(pci, &rest, 16);
    long bus = *rest == ':' ? strtol(rest + 1, &rest, 16) : -1;
    for (int i = 0; i < device_count; i++) {
        if (domain == 0 && bus == pci_bus_of(devices[i].gpu) && strcmp(rest, ":00.0") == 0) {
            *device = &devices[i];
            return gpu_is_lost(devices[i].gpu) ? GPU_IS_LOST : SUCCESS;
        }
    }
    return NOT_FOUND;
}

enum status nvmlDeviceGetCount_v2(unsigned *count)
{
    ENTER_SYSTEM(count);
    *count = device_count;
    return SUCCESS;
}

enum status nvmlDeviceGetHandleByIndex_v2(unsigned index, struct device **device)
{
    ENTER_SYSTEM(index < (unsigned)device_count && device);
    *device = &devices[index];
    return gpu_is_lost(devices[index].gpu) ? GPU_IS_LOST : SUCCESS;
}

enum status nvmlDeviceGetIndex(const struct device *device, unsigned *index)
{
    ENTER(device, index);
    *index = (unsigned)(device - devices);
    return SUCCESS;
}

/* On real hosts too, device files need not follow the index. */
enum status nvmlDeviceGetMinorNumber(const struct device *device, unsigned *minor)
{
    ENTER(device, minor);
    *minor = world.gpus_per_host - 1 - device->gpu % world.gpus_per_host;
    return SUCCESS;
}

enum status nvmlDeviceGetUUID(const struct device *device, char *uuid, unsigned length)
{
    ENTER(device, uuid);
    char text[UUID_TEXT_BYTES];
    gpu_uuid_text(device->gpu, text);
    return give_text(text, uuid, length);
}

enum status nvmlDeviceGetP2PStatus(const struct device *first, const struct device *second,
                                   unsigned capability, int *status)
{
    ENTER(second, true);
    ENTER(first, capability < P2P_INDEX_UNKNOWN && status);
    *status = capability == P2P_INDEX_NVLINK && !world.nvlinks ? P2P_NOT_SUPPORTED : P2P_OK;
    return SUCCESS;
}

enum status nvmlDeviceGetGpuFabricInfoV(const struct device *device, struct fabric_info_v2 *info)
{
    ENTER(device, info);
    if (info->version != (sizeof *info | 2U << 24))
        return ARGUMENT_VERSION_MISMATCH;
    if (!world.nvlinks || world.direct)
        return NOT_SUPPORTED;
    /* A board whose switches reach no other host registers too, with a UUID of zeroes. */
    *info = (struct fabric_info_v2){.version = info->version, .state = FABRIC_COMPLETED};
    if (gpu_has(device->gpu, GPU_UNREGISTERED)) {
        info->state = FABRIC_IN_PROGRESS;
    } else if (world.multinode) {
        memset(info->cluster_uuid, 0xc1, UUID_BYTES);
        info->cluster_uuid[UUID_BYTES - 1] = (unsigned char)world.gpu[device->gpu].domain;
        info->clique = gpu_has(device->gpu, GPU_OTHER_CLIQUE) ? 1 : CLIQUE;
    }
    return SUCCESS;
}
