#include "transports/nvlink/inventory.h"

#include <ctype.h>
#include <string.h>

enum { UUID_PREFIX_LENGTH = sizeof "GPU-" - 1 };

char *inventory_format_uuid(char *text, const unsigned char bytes[NVML_GPU_FABRIC_UUID_LEN])
{
    for (size_t i = 0; i < NVML_GPU_FABRIC_UUID_LEN; i++) {
        bool starts_group = i == 4 || i == 6 || i == 8 || i == 10;
        text += snprintf(text, sizeof "-00", "%s%02x", starts_group ? "-" : "", bytes[i]);
    }
    return text;
}

static void format_uuid(struct visible_gpu *gpu)
{
    inventory_format_uuid(stpcpy(gpu->device.uuid, gpu->mig ? "MIG-" : "GPU-"),
                          (const unsigned char *)gpu->uuid.bytes);
}

int inventory_board(const char *pci, nvmlDevice_t *board,
                    char uuid[NVML_DEVICE_UUID_V2_BUFFER_SIZE])
{
    const struct nvml_api *nvml = nvml_load();
    int status =
        nvml ? nvml->nvmlDeviceGetHandleByPciBusId_v2(pci, board) : NVML_ERROR_FUNCTION_NOT_FOUND;
    return status == NVML_SUCCESS
               ? nvml->nvmlDeviceGetUUID(*board, uuid, NVML_DEVICE_UUID_V2_BUFFER_SIZE)
               : status;
}

/*
 * CUDA's ordinals follow CUDA_VISIBLE_DEVICES, so names come from NVML's index or the UUID.
 * False for a GPU that is lost.
 */
static bool identify(struct visible_gpu *gpu)
{
    struct device *device = &gpu->device;
    format_uuid(gpu);
    const char *digits = device->uuid + UUID_PREFIX_LENGTH;

    nvmlDevice_t board = nullptr;
    unsigned index = 0;
    char board_uuid[NVML_DEVICE_UUID_V2_BUFFER_SIZE];
    int status = inventory_board(device->pci, &board, board_uuid);
    if (status == NVML_ERROR_GPU_IS_LOST)
        return false;
    if (status != NVML_SUCCESS || nvml_load()->nvmlDeviceGetIndex(board, &index) != NVML_SUCCESS) {
        snprintf(device->name, sizeof device->name, "gpu-%.8s", digits);
    } else if (strcmp(board_uuid, device->uuid) != 0) {
        /* CUDA gives a MIG instance its own UUID, and the PCI address of the whole GPU. */
        gpu->mig = true;
        format_uuid(gpu);
        snprintf(device->name, sizeof device->name, "gpu%u-%.8s", index, digits);
    } else {
        gpu->nvml = board;
        snprintf(device->name, sizeof device->name, "gpu%u", index);
    }
    return true;
}

static bool read_driver_version(struct device *device, struct error *error)
{
    if (!CUDA_CALL(error, cuDriverGetVersion, &device->interface_version))
        return false;
    const struct nvml_api *nvml = nvml_load();
    char text[NVML_SYSTEM_DRIVER_VERSION_BUFFER_SIZE];
    if (nvml && nvml->nvmlSystemGetDriverVersion(text, sizeof text) == NVML_SUCCESS)
        snprintf(device->driver, sizeof device->driver, "%.31s", text);
    else
        snprintf(device->driver, sizeof device->driver, "CUDA %d.%d",
                 device->interface_version / 1000, device->interface_version % 1000 / 10);
    return true;
}

/* An eighth of the memory at most, which leaves room for every buffer and for a second rank. */
uint64_t inventory_default_buffer(uint64_t memory_bytes)
{
    uint64_t bytes = 512U << 20;
    while (bytes > memory_bytes / 8)
        bytes /= 2;
    return bytes;
}

static bool describe(int ordinal, struct visible_gpu *gpu, struct error *error)
{
    *gpu = (struct visible_gpu){.device = {.kind = MEMORY_CUDA, .ordinal = ordinal}};
    struct device *device = &gpu->device;
    size_t memory_bytes = 0;
    if (!CUDA_CALL(error, cuDeviceGet, &gpu->handle, ordinal) ||
        !CUDA_CALL(error, cuDeviceGetUuid, &gpu->uuid, gpu->handle) ||
        !CUDA_CALL(error, cuDeviceGetName, device->model, sizeof device->model - 1, gpu->handle) ||
        !CUDA_CALL(error, cuDeviceGetPCIBusId, device->pci, sizeof device->pci, gpu->handle) ||
        !CUDA_CALL(error, cuDeviceTotalMem, &memory_bytes, gpu->handle))
        return false;

    for (char *c = device->pci; *c; c++)
        *c = (char)tolower((unsigned char)*c); /* as sysfs has it */
    device->memory_bytes = memory_bytes;
    device->cache_bytes = cuda_attribute(gpu->handle, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
    device->processors = cuda_attribute(gpu->handle, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    device->default_buffer_bytes = inventory_default_buffer(memory_bytes);
    if (!identify(gpu))
        return fail(error, ERROR_FAILED, "the GPU at %s " LOST_GPU_TEXT, device->pci);
    return read_driver_version(device, error);
}

int inventory_list(struct visible_gpu out[MAX_DEVICES], int *broken, struct error *error)
{
    int count = 0;
    *broken = 0;
    if (!cuda_load(error) || !CUDA_CALL(error, cuDeviceGetCount, &count))
        return -1;
    if (count < 1) {
        fail(error, ERROR_UNSUPPORTED, "no NVIDIA GPU is visible");
        return -1;
    }
    if (count > MAX_DEVICES) {
        fail(error, ERROR_FAILED, "%d GPUs are visible; choose %d with CUDA_VISIBLE_DEVICES", count,
             MAX_DEVICES);
        return -1;
    }
    for (int i = 0; i < count; i++)
        *broken += !describe(i, &out[i - *broken], error);
    return *broken < count ? count - *broken : -1;
}

bool inventory_link(const struct visible_gpu *from, const struct visible_gpu *to, enum link *out,
                    struct error *error)
{
    int access = 0;
    if (!CUDA_CALL(error, cuDeviceCanAccessPeer, &access, from->handle, to->handle))
        return false;

    int status = 0;
    if (!access)
        *out = LINK_NONE;
    else if (!from->nvml || !to->nvml ||
             nvml_load()->nvmlDeviceGetP2PStatus(from->nvml, to->nvml, NVML_P2P_CAPS_INDEX_NVLINK,
                                                 &status) != NVML_SUCCESS)
        *out = LINK_UNNAMED;
    else
        *out = status == NVML_P2P_STATUS_OK ? LINK_NVLINK : LINK_PCIE;
    return true;
}

struct domain inventory_fabric(nvmlDevice_t board)
{
    struct nvml_fabric_info info = {.version = NVML_FABRIC_INFO_VERSION};
    int result = NVML_CALL(nvmlDeviceGetGpuFabricInfoV, board, &info);
    if (result != NVML_SUCCESS && result != NVML_ERROR_NOT_SUPPORTED)
        return (struct domain){.state = DOMAIN_UNKNOWN};
    if (result != NVML_SUCCESS || info.state == NVML_GPU_FABRIC_STATE_NOT_SUPPORTED)
        return (struct domain){.state = DOMAIN_NONE};
    if (info.state != NVML_GPU_FABRIC_STATE_COMPLETED || info.status != NVML_SUCCESS)
        return (struct domain){.state = DOMAIN_UNREGISTERED};

    /* Every board whose switches serve it alone reports the same UUID, of zeros. */
    struct domain domain = {.state = DOMAIN_NONE};
    if (memcmp(info.cluster_uuid, domain.cluster_uuid, sizeof domain.cluster_uuid) != 0) {
        domain = (struct domain){.state = DOMAIN_JOINED, .clique = info.clique};
        memcpy(domain.cluster_uuid, info.cluster_uuid, sizeof domain.cluster_uuid);
    }
    return domain;
}

struct domain inventory_domain(const struct visible_gpu *gpu)
{
    /* Only Hopper and later can have a fabric. */
    if (gpu->mig || cuda_attribute(gpu->handle, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) < 9)
        return (struct domain){.state = DOMAIN_NONE};
    return gpu->nvml ? inventory_fabric(gpu->nvml) : (struct domain){.state = DOMAIN_UNKNOWN};
}
