#include "transports/nvlink/wiring.h"

#include "transports/sysfs.h"

static const struct {
    double gigatransfers, payload_share; /* what the line code or the flit leaves */
} generations[MAX_PCIE_GENERATION + 1] = {
    [1] = {2.5, 0.8},         [2] = {5, 0.8},          [3] = {8, 128.0 / 130},
    [4] = {16, 128.0 / 130},  [5] = {32, 128.0 / 130}, [6] = {64, 242.0 / 256},
    [7] = {128, 242.0 / 256},
};

double pcie_rate(struct pcie_link link)
{
    return generations[link.generation].gigatransfers * generations[link.generation].payload_share *
           link.width / 8;
}

struct pcie_link wiring_narrowest(const char *folder, struct pcie_link link)
{
    char path[PATH_MAX];
    if (!realpath(folder, path))
        return link;
    /* A link runs at the lesser speed and the lesser width of its ends, which may differ. */
    for (char *slash; (slash = strrchr(path, '/'));) {
        *slash = '\0';
        double speed = sysfs_number(path, "max_link_speed");
        double width = sysfs_number(path, "max_link_width");
        while (speed > 0 && generations[link.generation].gigatransfers > speed)
            link.generation--;
        if (width > 0 && width < link.width)
            link.width = (unsigned)width;
    }
    return link;
}

/* A link that sleeps to save power is active. Before Hopper, only the older call answers. */
static void read_link_states(nvmlDevice_t gpu, struct wiring *out, bool active[MAX_LINKS])
{
    enum { LINK_NUMBERS = 18 }; /* a model that lacks some links may leave gaps */
    double count = nvml_field(gpu, NVML_FI_DEV_NVLINK_LINK_COUNT), states[MAX_LINKS];
    if (count < 1 || count > MAX_LINKS)
        return;
    int numbers = count > LINK_NUMBERS ? (int)count : LINK_NUMBERS, answers = 0, active_count = 0;
    nvml_link_fields(gpu, NVML_FI_DEV_NVLINK_GET_STATE, numbers, states);
    for (int link = 0; link < numbers; link++) {
        unsigned state = 0;
        if (states[link] < 0 && NVML_ANSWERS(nvmlDeviceGetNvLinkState, gpu, link, &state))
            states[link] = state;
        answers += states[link] >= 0;
        active[link] = states[link] > NVML_NVLINK_STATE_INACTIVE;
        active_count += active[link];
    }
    out->link_numbers = numbers;
    /* Too low a count would blame a link, and make a true rate look impossible. */
    if (answers >= count && active_count <= count) {
        out->links = (int)count;
        out->active_links = active_count;
    }
}

static double read_link_rate(nvmlDevice_t gpu, int numbers)
{
    double speeds[MAX_LINKS], best = nvml_field(gpu, NVML_FI_DEV_NVLINK_SPEED_MBPS_COMMON);
    nvml_link_fields(gpu, NVML_FI_DEV_NVLINK_GET_SPEED, numbers, speeds);
    for (int link = 0; link < numbers; link++)
        best = speeds[link] > best ? speeds[link] : best;
    return best > 0 ? best / 1000 : 0;
}

static void read_far_ends(nvmlDevice_t gpu, struct wiring *out, const bool active[MAX_LINKS])
{
    struct nvml_pci *ends = out->ends;
    int count = 0;
    out->switched = nvml_field(gpu, NVML_FI_DEV_NVSWITCH_CONNECTED_LINK_COUNT) > 0;
    for (int link = 0; link < out->link_numbers && !out->switched; link++) {
        unsigned type = 0;
        if (!active[link])
            continue;
        if (!NVML_ANSWERS(nvmlDeviceGetNvLinkRemoteDeviceType, gpu, link, &type))
            return;
        out->switched = type == NVML_NVLINK_DEVICE_TYPE_SWITCH;
        if (type == NVML_NVLINK_DEVICE_TYPE_GPU &&
            !NVML_ANSWERS(nvmlDeviceGetNvLinkRemotePciInfo_v2, gpu, link, &ends[count++]))
            return;
    }
    out->ends_known = true;
    out->end_count = count;
    for (int i = 0; i < count && !out->switched; i++) {
        int same = 0;
        for (int k = 0; k < count; k++)
            same += strcmp(ends[i].address, ends[k].address) == 0;
        if (i == 0 || same < out->fewest_to_peer)
            out->fewest_to_peer = same;
        if (same > out->most_to_peer)
            out->most_to_peer = same;
    }
}

static void read_c2c(nvmlDevice_t gpu, int count, struct wiring *out)
{
    double speeds[MAX_LINKS], best = 0;
    nvml_link_fields(gpu, NVML_FI_DEV_C2C_LINK_GET_MAX_BW, count, speeds);
    for (int link = 0; link < count; link++)
        best = speeds[link] > best ? speeds[link] : best;
    out->c2c_links = count;
    out->c2c_rate = count * best / 1000;
}

static void read_host_link(nvmlDevice_t gpu, const char *pci, bool bare_metal, struct wiring *out)
{
    enum {
        NARROWEST_FOR_DATA = 4
    }; /* a GPU with a coherent link keeps a lane or two for control */
    double c2c_links = nvml_field(gpu, NVML_FI_DEV_C2C_LINK_COUNT);
    if (c2c_links > 0) {
        read_c2c(gpu, c2c_links < MAX_LINKS ? (int)c2c_links : MAX_LINKS, out);
        return;
    }
    struct pcie_link link;
    if (!NVML_ANSWERS(nvmlDeviceGetMaxPcieLinkGeneration, gpu, &link.generation) ||
        !NVML_ANSWERS(nvmlDeviceGetMaxPcieLinkWidth, gpu, &link.width) ||
        link.generation > MAX_PCIE_GENERATION || link.width < NARROWEST_FOR_DATA)
        return;
    out->pcie = link;
    /* A virtual machine is not shown the switches above its GPU, which may be slower. */
    char folder[64];
    snprintf(folder, sizeof folder, "/sys/bus/pci/devices/%s", pci);
    if (bare_metal)
        out->host_way = wiring_narrowest(folder, link);
}

struct wiring wiring_read(nvmlDevice_t gpu, const char *pci)
{
    struct wiring out = {0};
    bool active[MAX_LINKS] = {0};
    read_link_states(gpu, &out, active);
    if (out.active_links) {
        out.link_rate = read_link_rate(gpu, out.link_numbers);
        read_far_ends(gpu, &out, active);
    }

    unsigned mode = 0;
    bool knows_mode = NVML_ANSWERS(nvmlDeviceGetVirtualizationMode, gpu, &mode);
    out.time_shared = knows_mode && mode == NVML_GPU_VIRTUALIZATION_MODE_VGPU;
    read_host_link(gpu, pci, knows_mode && mode == NVML_GPU_VIRTUALIZATION_MODE_NONE, &out);

    if (!NVML_ANSWERS(nvmlDeviceGetMaxClockInfo, gpu, NVML_CLOCK_SM, &out.sm_mhz))
        out.sm_mhz = 0;
    if (!NVML_ANSWERS(nvmlDeviceGetMaxClockInfo, gpu, NVML_CLOCK_MEM, &out.memory_mhz))
        out.memory_mhz = 0;
    if (!NVML_ANSWERS(nvmlDeviceGetNumGpuCores, gpu, &out.cores))
        out.cores = 0;
    if (!NVML_ANSWERS(nvmlDeviceGetMemoryBusWidth, gpu, &out.memory_bus_bits))
        out.memory_bus_bits = 0;
    return out;
}
