#include "transports/nvlink/lost.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "transports/nvlink/inventory.h"

static int most_visible(void)
{
    const char *list = getenv("CUDA_VISIBLE_DEVICES");
    if (!list)
        return MAX_DEVICES;
    /* As -1 and NoDevFiles do, any entry that is no index or UUID ends the list. */
    int count = 0;
    while (count < MAX_DEVICES && *list && strchr("0123456789GM", *list)) {
        count++;
        list += strcspn(list, ",");
        list += *list == ',';
    }
    return count;
}

static bool is_lost(unsigned index)
{
    nvmlDevice_t gpu = nullptr;
    char uuid[NVML_DEVICE_UUID_V2_BUFFER_SIZE];
    int status = NVML_CALL(nvmlDeviceGetHandleByIndex_v2, index, &gpu);
    if (status == NVML_SUCCESS)
        status = nvml_load()->nvmlDeviceGetUUID(gpu, uuid, sizeof uuid);
    return nvml_says_lost(status);
}

/* It no longer tells its UUID, yet devices are told apart by it. */
static struct device stand_in(unsigned index)
{
    struct device device = {.kind = MEMORY_CUDA, .ordinal = -1};
    device.default_buffer_bytes = inventory_default_buffer(UINT64_MAX); /* it limits no other */
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, HOST_NAME_MAX);
    snprintf(device.name, sizeof device.name, "gpu%u", index);
    snprintf(device.uuid, sizeof device.uuid, "unknown (%.13s of %.20s)", device.name, host);
    return device;
}

int lost_gpus_append(struct device devices[MAX_DEVICES], int count)
{
    int most = most_visible();
    unsigned boards = 0;
    if (count >= most || !nvml_load() || !NVML_ANSWERS(nvmlDeviceGetCount_v2, &boards))
        return count;
    for (unsigned index = 0; index < boards && count < most && (unsigned)count < boards; index++)
        if (is_lost(index))
            devices[count++] = stand_in(index);
    return count;
}
