/* The NVML double: a GPU's identity, clocks, PCIe link and users. */
#include <stdio.h>

#include "nvml.h"

enum { CLOCK_SM = 1, CLOCK_MEMORY = 2, CLOCK_COUNT = 4, IDLE_MHZ = 345 };
enum { REASON_IDLE = 0x1, REASON_HARDWARE = 0x8, REASON_HARDWARE_THERMAL = 0x40 };

/* Above the kernel's highest, so that no real process has it. */
static const unsigned OTHER_JOB_PID = (1U << 22) + 1;

struct process {
    unsigned pid;
    unsigned long long memory_bytes;
    unsigned gpu_instance, compute_instance;
};

struct utilization {
    unsigned gpu, memory;
};

#define GIVES(function, value)                                                                     \
    enum status function(const struct device *device, unsigned *out)                               \
    {                                                                                              \
        ENTER(device, out);                                                                        \
        *out = (value);                                                                            \
        return SUCCESS;                                                                            \
    }

/* The host's link is idle whenever the plugin asks, and with C2C it has a single lane. */
GIVES(nvmlDeviceGetCurrPcieLinkGeneration, 1)
GIVES(nvmlDeviceGetMaxPcieLinkGeneration,
      world.pcie_generation - gpu_has(device->gpu, GPU_SLOW_SLOT))
GIVES(nvmlDeviceGetCurrPcieLinkWidth, world.c2c_links ? 1 : world.gpu[device->gpu].pcie_width)
GIVES(nvmlDeviceGetMaxPcieLinkWidth, 16)
GIVES(nvmlDeviceGetEnforcedPowerLimit, 700000)
GIVES(nvmlDeviceGetNumGpuCores, world.cores)
GIVES(nvmlDeviceGetMemoryBusWidth, world.memory_bus_bits)
GIVES(nvmlDeviceGetVirtualizationMode, 0)

enum status nvmlDeviceGetSerial(const struct device *device, char *out, unsigned length)
{
    ENTER(device, out);
    char text[32];
    snprintf(text, sizeof text, "1650000000%03d", device->gpu);
    return give_text(text, out, length);
}

enum status nvmlDeviceGetVbiosVersion(const struct device *device, char *out, unsigned length)
{
    ENTER(device, out);
    bool old = gpu_has(device->gpu, GPU_OLD_FIRMWARE);
    return give_text(old ? "96.00.00.00.00" : "96.00.00.00.01", out, length);
}

enum status nvmlDeviceGetMaxClockInfo(const struct device *device, unsigned clock, unsigned *mhz)
{
    ENTER(device, clock < CLOCK_COUNT && mhz);
    *mhz = clock == CLOCK_MEMORY ? world.memory_mhz : world.sm_mhz;
    return clock == CLOCK_MEMORY || clock == CLOCK_SM ? SUCCESS : NOT_SUPPORTED;
}

static bool is_idle(int gpu)
{
    int pids[MAX_TENANTS];
    return gpu_tenants(gpu, pids) == 0;
}

enum status nvmlDeviceGetClockInfo(const struct device *device, unsigned clock, unsigned *mhz)
{
    enum status status = nvmlDeviceGetMaxClockInfo(device, clock, mhz);
    if (status == SUCCESS && clock == CLOCK_SM &&
        (is_idle(device->gpu) || gpu_has(device->gpu, GPU_THROTTLED)))
        *mhz = IDLE_MHZ;
    return status;
}

enum status nvmlDeviceGetCurrentClocksEventReasons(const struct device *device,
                                                   unsigned long long *bits)
{
    ENTER(device, bits);
    *bits = is_idle(device->gpu) ? REASON_IDLE : 0;
    if (gpu_has(device->gpu, GPU_THROTTLED))
        *bits |= REASON_HARDWARE | REASON_HARDWARE_THERMAL;
    return SUCCESS;
}

enum status nvmlDeviceGetComputeRunningProcesses_v3(const struct device *device, unsigned *count,
                                                    struct process *out)
{
    ENTER(device, count && (out || *count == 0));
    int pids[MAX_TENANTS + 1];
    unsigned room = *count;
    *count = gpu_tenants(device->gpu, pids);
    if (gpu_is_busy(device->gpu) && !gpu_has(device->gpu, GPU_HIDDEN_USERS))
        pids[(*count)++] = (int)OTHER_JOB_PID;
    if (*count > room)
        return INSUFFICIENT_SIZE;
    for (unsigned i = 0; i < *count; i++)
        out[i] = (struct process){pids[i], 1 << 30, UINT32_MAX, UINT32_MAX};
    return SUCCESS;
}

enum status nvmlDeviceGetUtilizationRates(const struct device *device, struct utilization *out)
{
    ENTER(device, out);
    *out = (struct utilization){.gpu = gpu_is_busy(device->gpu) ? 100 : 0};
    return SUCCESS;
}
