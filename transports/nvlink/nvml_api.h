/*
 * The part of NVML that the plugin uses, loaded at run time. Many toolkit installations lack
 * nvml.h, so these are our own declarations of its binary interface.
 */
#ifndef MESHBW_NVLINK_NVML_API_H
#define MESHBW_NVLINK_NVML_API_H

#include <stdbool.h>

typedef struct nvmlDevice_st *nvmlDevice_t;

enum {
    NVML_SUCCESS = 0,
    NVML_ERROR_NOT_SUPPORTED = 3,
    NVML_P2P_CAPS_INDEX_NVLINK = 2,
    NVML_P2P_STATUS_OK = 0,
    NVML_GPU_FABRIC_STATE_NOT_SUPPORTED = 0,
    NVML_GPU_FABRIC_STATE_COMPLETED = 3,
    NVML_GPU_FABRIC_UUID_LEN = 16,
    NVML_DEVICE_UUID_V2_BUFFER_SIZE = 96,
    NVML_SYSTEM_DRIVER_VERSION_BUFFER_SIZE = 80,
};

/* nvmlGpuFabricInfo_v2_t */
struct nvml_fabric_info {
    unsigned version; /* NVML_FABRIC_INFO_VERSION */
    unsigned char cluster_uuid[NVML_GPU_FABRIC_UUID_LEN];
    int status; /* of the GPU's registration with the fabric, once `state` says completed */
    unsigned clique;
    unsigned char state;
    unsigned health_mask;
};

#define NVML_FABRIC_INFO_VERSION ((unsigned)sizeof(struct nvml_fabric_info) | 2U << 24)

/* X(function, required, parameters), from libnvidia-ml.so.1. Each returns an nvmlReturn_t. */
#define NVML_FUNCTIONS(X)                                                                          \
    X(nvmlInit_v2, true, (void))                                                                   \
    X(nvmlSystemGetDriverVersion, true, (char *version, unsigned length))                          \
    X(nvmlDeviceGetHandleByPciBusId_v2, true, (const char *pci, nvmlDevice_t *device))             \
    X(nvmlDeviceGetIndex, true, (nvmlDevice_t device, unsigned *index))                            \
    X(nvmlDeviceGetUUID, true, (nvmlDevice_t device, char *uuid, unsigned length))                 \
    X(nvmlDeviceGetP2PStatus, true, (nvmlDevice_t a, nvmlDevice_t b, int capability, int *status)) \
    X(nvmlDeviceGetGpuFabricInfoV, false, (nvmlDevice_t device, struct nvml_fabric_info * info))

struct nvml_api {
/* NOLINTNEXTLINE(bugprone-macro-parentheses): a parameter list takes no more of them */
#define X(function, required, parameters) int(*function) parameters;
    NVML_FUNCTIONS(X)
#undef X
};

/* Loads and starts NVML, once for the process. NULL where it is missing or does not start. */
const struct nvml_api *nvml_load(void);

#endif
