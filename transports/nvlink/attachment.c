#include "transports/nvlink/attachment.h"

#include "transports/nvlink/inventory.h"
#include "transports/nvlink/wiring.h"

static_assert((int)MAX_LINKS <= (int)MAX_DEVICE_LINKS, "every link has a place in `peers`");

/* A model without NVLink gives a count of 0, or supports neither question. */
static bool has_no_nvlink(nvmlDevice_t gpu)
{
    double count = nvml_field(gpu, NVML_FI_DEV_NVLINK_LINK_COUNT);
    unsigned state = 0;
    return count == 0 || (count < 0 && NVML_CALL(nvmlDeviceGetNvLinkState, gpu, 0, &state) ==
                                           NVML_ERROR_NOT_SUPPORTED);
}

bool attachment_read(const struct device *device, struct attachment *out, struct error *error)
{
    nvmlDevice_t gpu = nullptr;
    char uuid[NVML_DEVICE_UUID_V2_BUFFER_SIZE];
    if (!nvml_load())
        return fail(error, ERROR_UNSUPPORTED, "libnvidia-ml.so.1 is missing, or does not start");
    int status = inventory_board(device->pci, &gpu, uuid);
    if (status != NVML_SUCCESS)
        return fail(error, ERROR_FAILED, "NVML gives error %d for %s", status, device->name);
    if (strcmp(uuid, device->uuid) != 0)
        return fail(error, ERROR_UNSUPPORTED, "%s is a MIG instance", device->name);

    unsigned minor = 0;
    if (NVML_ANSWERS(nvmlDeviceGetMinorNumber, gpu, &minor))
        snprintf(out->file, sizeof out->file, "/dev/nvidia%u", minor);
    if (has_no_nvlink(gpu))
        return true;
    struct wiring wiring = wiring_read(gpu, device->pci);
    if (!wiring.links || (wiring.active_links && !wiring.ends_known))
        return fail(error, ERROR_UNSUPPORTED, "NVML does not say where %s's links go",
                    device->name);
    out->switch_links = wiring.switched ? wiring.active_links : 0;
    out->peer_links = wiring.switched ? 0 : wiring.end_count;
    for (int i = 0; i < out->peer_links; i++)
        snprintf(out->peers[i], sizeof out->peers[i], "%04x:%02x:%02x.0", wiring.ends[i].domain,
                 wiring.ends[i].bus & 0xff, wiring.ends[i].device & 0x1f);
    return true;
}
