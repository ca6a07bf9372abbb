/*
 * The part of NVML that the plugin uses, loaded at run time. Many toolkit installations lack
 * nvml.h, so these are our own declarations of its binary interface.
 */
#ifndef MESHBW_NVLINK_NVML_API_H
#define MESHBW_NVLINK_NVML_API_H

typedef struct nvmlDevice_st *nvmlDevice_t;

enum {
    NVML_SUCCESS = 0,
    NVML_ERROR_NOT_SUPPORTED = 3,
    NVML_ERROR_INSUFFICIENT_SIZE = 7,
    NVML_ERROR_FUNCTION_NOT_FOUND = 13,
    NVML_ERROR_GPU_IS_LOST = 15,
    NVML_ERROR_RESET_REQUIRED = 16,
    NVML_ERROR_UNKNOWN = 999,
    NVML_CLOCK_SM = 1,
    NVML_CLOCK_MEM = 2,
    NVML_P2P_CAPS_INDEX_NVLINK = 2,
    NVML_P2P_STATUS_OK = 0,
    NVML_NVLINK_STATE_INACTIVE = 0,
    NVML_NVLINK_DEVICE_TYPE_GPU = 0,
    NVML_NVLINK_DEVICE_TYPE_SWITCH = 2,
    NVML_GPU_VIRTUALIZATION_MODE_NONE = 0,
    NVML_GPU_VIRTUALIZATION_MODE_VGPU = 2,
    NVML_GPU_FABRIC_STATE_NOT_SUPPORTED = 0,
    NVML_GPU_FABRIC_STATE_COMPLETED = 3,
    NVML_GPU_FABRIC_UUID_LEN = 16,
    NVML_DEVICE_PCI_BUS_ID_BUFFER_SIZE = 32,
    NVML_DEVICE_PCI_BUS_ID_BUFFER_V2_SIZE = 16,
    NVML_DEVICE_UUID_V2_BUFFER_SIZE = 96,
    NVML_SYSTEM_DRIVER_VERSION_BUFFER_SIZE = 80,
};

enum {
    nvmlClocksThrottleReasonHwSlowdown = 0x8,
    nvmlClocksEventReasonSwThermalSlowdown = 0x20,
    nvmlClocksThrottleReasonHwThermalSlowdown = 0x40,
    nvmlClocksThrottleReasonHwPowerBrakeSlowdown = 0x80,
};

enum nvml_field_id {
    NVML_FI_DEV_ECC_CURRENT = 1,
    NVML_FI_DEV_ECC_SBE_VOL_TOTAL = 3,
    NVML_FI_DEV_ECC_DBE_VOL_TOTAL = 4,
    NVML_FI_DEV_NVLINK_CRC_FLIT_ERROR_COUNT_TOTAL = 38,
    NVML_FI_DEV_NVLINK_REPLAY_ERROR_COUNT_TOTAL = 52,
    NVML_FI_DEV_NVLINK_RECOVERY_ERROR_COUNT_TOTAL = 59,
    NVML_FI_DEV_NVLINK_SPEED_MBPS_COMMON = 90,
    NVML_FI_DEV_NVLINK_LINK_COUNT = 91,
    NVML_FI_DEV_PCIE_REPLAY_COUNTER = 94,
    NVML_FI_DEV_NVSWITCH_CONNECTED_LINK_COUNT = 147,
    NVML_FI_DEV_C2C_LINK_COUNT = 170,
    /* These are of the one link that the scope names. */
    NVML_FI_DEV_NVLINK_ERROR_DL_REPLAY = 161,
    NVML_FI_DEV_NVLINK_ERROR_DL_RECOVERY = 162,
    NVML_FI_DEV_NVLINK_ERROR_DL_CRC = 163,
    NVML_FI_DEV_NVLINK_GET_SPEED = 164,
    NVML_FI_DEV_NVLINK_GET_STATE = 165,
    NVML_FI_DEV_C2C_LINK_GET_MAX_BW = 172,
    NVML_FI_DEV_NVLINK_COUNT_RCV_ERRORS = 208,
    NVML_FI_DEV_NVLINK_COUNT_LOCAL_LINK_INTEGRITY_ERRORS = 211,
    NVML_FI_DEV_NVLINK_COUNT_LINK_RECOVERY_EVENTS = 215,
    NVML_FI_DEV_NVLINK_COUNT_SYMBOL_ERRORS = 221,
};

enum nvml_value_type {
    NVML_VALUE_TYPE_UNSIGNED_INT = 1,
    NVML_VALUE_TYPE_UNSIGNED_LONG = 2,
    NVML_VALUE_TYPE_UNSIGNED_LONG_LONG = 3,
    NVML_VALUE_TYPE_SIGNED_LONG_LONG = 4,
    NVML_VALUE_TYPE_SIGNED_INT = 5,
    NVML_VALUE_TYPE_UNSIGNED_SHORT = 6,
};

/* nvmlFieldValue_t */
struct nvml_field {
    unsigned id, scope;
    long long timestamp, latency;
    enum nvml_value_type type;
    int status;
    union {
        unsigned short narrow;
        int plain;
        unsigned plain_unsigned;
        long long wide;
    } value;
};

/* nvmlProcessInfo_v2_t */
struct nvml_process {
    unsigned pid;
    unsigned long long memory_bytes;
    unsigned gpu_instance, compute_instance;
};

/* nvmlUtilization_t */
struct nvml_utilization {
    unsigned gpu_percent, memory_percent;
};

/* nvmlPciInfo_t */
struct nvml_pci {
    char short_address[NVML_DEVICE_PCI_BUS_ID_BUFFER_V2_SIZE];
    unsigned domain, bus, device, product, subsystem;
    char address[NVML_DEVICE_PCI_BUS_ID_BUFFER_SIZE];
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
    X(nvmlDeviceGetHandleByPciBusId_v2, true, (const char *pci, nvmlDevice_t *gpu))                \
    X(nvmlDeviceGetIndex, true, (nvmlDevice_t gpu, unsigned *index))                               \
    X(nvmlDeviceGetUUID, true, (nvmlDevice_t gpu, char *uuid, unsigned length))                    \
    X(nvmlDeviceGetP2PStatus, true, (nvmlDevice_t a, nvmlDevice_t b, int capability, int *status)) \
    X(nvmlDeviceGetCount_v2, false, (unsigned *count))                                             \
    X(nvmlDeviceGetHandleByIndex_v2, false, (unsigned index, nvmlDevice_t *gpu))                   \
    X(nvmlDeviceGetGpuFabricInfoV, false, (nvmlDevice_t gpu, struct nvml_fabric_info * info))      \
    X(nvmlDeviceGetFieldValues, false, (nvmlDevice_t gpu, int count, struct nvml_field *fields))   \
    X(nvmlDeviceGetMinorNumber, false, (nvmlDevice_t gpu, unsigned *minor))                        \
    X(nvmlDeviceGetSerial, false, (nvmlDevice_t gpu, char *text, unsigned length))                 \
    X(nvmlDeviceGetVbiosVersion, false, (nvmlDevice_t gpu, char *text, unsigned length))           \
    X(nvmlDeviceGetClockInfo, false, (nvmlDevice_t gpu, int clock, unsigned *mhz))                 \
    X(nvmlDeviceGetMaxClockInfo, false, (nvmlDevice_t gpu, int clock, unsigned *mhz))              \
    X(nvmlDeviceGetCurrentClocksEventReasons, false, (nvmlDevice_t gpu, unsigned long long *bits)) \
    X(nvmlDeviceGetCurrentClocksThrottleReasons, false,                                            \
      (nvmlDevice_t gpu, unsigned long long *bits))                                                \
    X(nvmlDeviceGetEnforcedPowerLimit, false, (nvmlDevice_t gpu, unsigned *milliwatts))            \
    X(nvmlDeviceGetNumGpuCores, false, (nvmlDevice_t gpu, unsigned *count))                        \
    X(nvmlDeviceGetMemoryBusWidth, false, (nvmlDevice_t gpu, unsigned *bits))                      \
    X(nvmlDeviceGetVirtualizationMode, false, (nvmlDevice_t gpu, unsigned *mode))                  \
    X(nvmlDeviceGetCurrPcieLinkGeneration, false, (nvmlDevice_t gpu, unsigned *generation))        \
    X(nvmlDeviceGetMaxPcieLinkGeneration, false, (nvmlDevice_t gpu, unsigned *generation))         \
    X(nvmlDeviceGetCurrPcieLinkWidth, false, (nvmlDevice_t gpu, unsigned *lanes))                  \
    X(nvmlDeviceGetMaxPcieLinkWidth, false, (nvmlDevice_t gpu, unsigned *lanes))                   \
    X(nvmlDeviceGetNvLinkState, false, (nvmlDevice_t gpu, unsigned link, unsigned *active))        \
    X(nvmlDeviceGetNvLinkRemoteDeviceType, false,                                                  \
      (nvmlDevice_t gpu, unsigned link, unsigned *type))                                           \
    X(nvmlDeviceGetNvLinkRemotePciInfo_v2, false,                                                  \
      (nvmlDevice_t gpu, unsigned link, struct nvml_pci *pci))                                     \
    X(nvmlDeviceGetUtilizationRates, false, (nvmlDevice_t gpu, struct nvml_utilization * use))     \
    X(nvmlDeviceGetComputeRunningProcesses_v3, false,                                              \
      (nvmlDevice_t gpu, unsigned *count, struct nvml_process *out))                               \
    X(nvmlDeviceGetMPSComputeRunningProcesses_v3, false,                                           \
      (nvmlDevice_t gpu, unsigned *count, struct nvml_process *out))

struct nvml_api {
/* NOLINTNEXTLINE(bugprone-macro-parentheses): a parameter list takes no more of them */
#define X(function, required, parameters) int(*function) parameters;
    NVML_FUNCTIONS(X)
#undef X
};

/* Loads and starts NVML, once for the process. NULL where it is missing or does not start. */
const struct nvml_api *nvml_load(void);

/* Calls a function that the library may lack. NVML has been loaded. */
#define NVML_CALL(function, ...)                                                                   \
    (nvml_load()->function ? nvml_load()->function(__VA_ARGS__) : NVML_ERROR_FUNCTION_NOT_FOUND)
#define NVML_ANSWERS(function, ...) (NVML_CALL(function, __VA_ARGS__) == NVML_SUCCESS)

/* NVML_NVLINK_MAX_LINKS is 18 so far. */
enum { MAX_LINKS = 64 };

/* A field's value, or -1 where NVML gives none. */
double nvml_field(nvmlDevice_t gpu, enum nvml_field_id id);
/* The same for the links numbered below `count`, which is at most MAX_LINKS. */
void nvml_link_fields(nvmlDevice_t gpu, enum nvml_field_id id, int count, double *out);

/* A GPU that has fallen off the bus often gives the unknown error. */
static inline bool nvml_says_lost(int status)
{
    return status == NVML_ERROR_GPU_IS_LOST || status == NVML_ERROR_RESET_REQUIRED ||
           status == NVML_ERROR_UNKNOWN;
}

#endif
