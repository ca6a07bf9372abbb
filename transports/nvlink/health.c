#include "transports/nvlink/health.h"

#include <unistd.h>

#include "transports/nvlink/inventory.h"
#include "transports/nvlink/rating.h"
#include "transports/nvlink/users.h"

static void add_text(struct inspection *out, const char *name, const char *text)
{
    if (*text)
        inspection_add(out, name, FACT_TEXT, 0, text);
}

static void add_number(struct inspection *out, const char *name, double number)
{
    if (number > 0)
        inspection_add(out, name, FACT_NUMBER, number, nullptr);
}

static void add_identity(nvmlDevice_t gpu, struct inspection *out)
{
    char text[sizeof out->facts->text];
    if (NVML_ANSWERS(nvmlDeviceGetSerial, gpu, text, sizeof text))
        add_text(out, "serial", text);
    if (NVML_ANSWERS(nvmlDeviceGetVbiosVersion, gpu, text, sizeof text))
        add_text(out, "firmware", text);
    double ecc = nvml_field(gpu, NVML_FI_DEV_ECC_CURRENT);
    if (ecc >= 0)
        add_text(out, "ecc", ecc > 0 ? "on" : "off");

    struct domain domain = inventory_fabric(gpu);
    if (domain.state == DOMAIN_UNREGISTERED)
        add_text(out, "fabric", "not registered");
    if (domain.state == DOMAIN_JOINED) {
        char *end = inventory_format_uuid(text, domain.cluster_uuid);
        add_text(out, "cluster", text);
        snprintf(end, sizeof text - (end - text), ".%u", domain.clique);
        add_text(out, "domain", text);
    }
}

static void add_clocks(nvmlDevice_t gpu, const struct wiring *wiring, struct inspection *out)
{
    unsigned value = 0;
    if (NVML_ANSWERS(nvmlDeviceGetClockInfo, gpu, NVML_CLOCK_SM, &value))
        add_number(out, "sm_mhz", value);
    add_number(out, "sm_mhz_max", wiring->sm_mhz);
    if (NVML_ANSWERS(nvmlDeviceGetClockInfo, gpu, NVML_CLOCK_MEM, &value))
        add_number(out, "memory_mhz", value);
    add_number(out, "memory_mhz_max", wiring->memory_mhz);
    if (NVML_ANSWERS(nvmlDeviceGetEnforcedPowerLimit, gpu, &value))
        add_number(out, "power_limit_watts", value / 1000.0);
}

static unsigned long long clock_reasons(nvmlDevice_t gpu)
{
    unsigned long long bits = 0;
    return NVML_ANSWERS(nvmlDeviceGetCurrentClocksEventReasons, gpu, &bits) ||
                   NVML_ANSWERS(nvmlDeviceGetCurrentClocksThrottleReasons, gpu, &bits)
               ? bits
               : 0;
}

/* Idling, set clocks and the power cap are how a healthy GPU is run. */
static void add_throttling(nvmlDevice_t gpu, struct inspection *out)
{
    enum { CLOCK_CHANGE_MICROSECONDS = 50000 };
    static const struct {
        unsigned bits;
        const char *name;
    } harmful[] = {
        {nvmlClocksEventReasonSwThermalSlowdown | nvmlClocksThrottleReasonHwThermalSlowdown,
         "thermal"},
        {nvmlClocksThrottleReasonHwPowerBrakeSlowdown, "power brake"},
        {nvmlClocksThrottleReasonHwSlowdown, "hardware slowdown"},
    };
    unsigned long long bits = clock_reasons(gpu);
    /* A mere change of clock can set this one for a moment. */
    if (bits & nvmlClocksThrottleReasonHwSlowdown) {
        usleep(CLOCK_CHANGE_MICROSECONDS);
        bits &= clock_reasons(gpu);
    }
    char text[sizeof out->facts->text] = "";
    for (size_t i = 0, used = 0; i < sizeof harmful / sizeof *harmful; i++)
        if (bits & harmful[i].bits)
            used += snprintf(text + used, sizeof text - used, "%s%s", used ? ", " : "",
                             harmful[i].name);
    add_text(out, "throttling", text);
}

static void add_links(nvmlDevice_t gpu, const char *model, const struct wiring *wiring,
                      struct inspection *out)
{
    /* Without a switch, healthy machines leave links unused, as a card with no bridge does. */
    /* The A800 and H800 are sold with fewer links than their chips have. */
    if (wiring->switched && !strstr(model, "A800") && !strstr(model, "H800"))
        add_number(out, "links", wiring->links);
    if (wiring->links)
        inspection_add(out, "links_active", FACT_NUMBER, wiring->active_links, nullptr);
    add_number(out, "link_gb_per_s", wiring->link_rate);
    add_number(out, "c2c_links", wiring->c2c_links);
    if (!wiring->pcie.width)
        return;

    unsigned value = 0;
    add_number(out, "pcie_generation", wiring->pcie.generation);
    if (NVML_ANSWERS(nvmlDeviceGetCurrPcieLinkGeneration, gpu, &value))
        add_number(out, "pcie_generation_now", value); /* an idle link drops it */
    if (NVML_ANSWERS(nvmlDeviceGetCurrPcieLinkWidth, gpu, &value))
        add_number(out, "pcie_width", value);
    add_number(out, "pcie_width_max", wiring->pcie.width);
}

/* -1 if no link has the field. */
static double sum_over_links(nvmlDevice_t gpu, const struct wiring *wiring, enum nvml_field_id id)
{
    double values[MAX_LINKS], sum = -1;
    if (wiring->link_numbers)
        nvml_link_fields(gpu, id, wiring->link_numbers, values);
    for (int link = 0; link < wiring->link_numbers; link++)
        if (values[link] >= 0)
            sum = (sum < 0 ? 0 : sum) + values[link];
    return sum;
}

/* Each generation of NVLink has its own fields, so the first that answers is taken. */
static void add_counters(nvmlDevice_t gpu, const struct wiring *wiring, struct inspection *out)
{
    static const struct counter {
        const char *name;
        enum fact_kind kind;
        enum nvml_field_id of_link[2], total; /* 0 for none */
    } counters[] = {
        {"ecc_uncorrected", FACT_ERRORS, {0}, NVML_FI_DEV_ECC_DBE_VOL_TOTAL},
        {"ecc_corrected", FACT_COUNTER, {0}, NVML_FI_DEV_ECC_SBE_VOL_TOTAL},
        {"pcie_replays", FACT_COUNTER, {0}, NVML_FI_DEV_PCIE_REPLAY_COUNTER},
        {"nvlink_recoveries",
         FACT_ERRORS,
         {NVML_FI_DEV_NVLINK_COUNT_LINK_RECOVERY_EVENTS, NVML_FI_DEV_NVLINK_ERROR_DL_RECOVERY},
         NVML_FI_DEV_NVLINK_RECOVERY_ERROR_COUNT_TOTAL},
        {"nvlink_replays",
         FACT_ERRORS,
         {NVML_FI_DEV_NVLINK_ERROR_DL_REPLAY},
         NVML_FI_DEV_NVLINK_REPLAY_ERROR_COUNT_TOTAL},
        {"nvlink_crc_errors",
         FACT_COUNTER,
         {NVML_FI_DEV_NVLINK_ERROR_DL_CRC},
         NVML_FI_DEV_NVLINK_CRC_FLIT_ERROR_COUNT_TOTAL},
        {"nvlink_receive_errors", FACT_ERRORS, {NVML_FI_DEV_NVLINK_COUNT_RCV_ERRORS}, 0},
        {"nvlink_integrity_errors",
         FACT_ERRORS,
         {NVML_FI_DEV_NVLINK_COUNT_LOCAL_LINK_INTEGRITY_ERRORS},
         0},
        {"nvlink_symbol_errors", FACT_COUNTER, {NVML_FI_DEV_NVLINK_COUNT_SYMBOL_ERRORS}, 0},
    };
    for (size_t i = 0; i < sizeof counters / sizeof *counters; i++) {
        const struct counter *counter = &counters[i];
        double count = -1;
        for (int k = 0; k < 2 && counter->of_link[k] && count < 0; k++)
            count = sum_over_links(gpu, wiring, counter->of_link[k]);
        if (count < 0 && counter->total)
            count = nvml_field(gpu, counter->total);
        if (count >= 0)
            inspection_add(out, counter->name, counter->kind, count, nullptr);
    }
}

void health_inspect(const struct device *device, struct inspection *out)
{
    nvmlDevice_t gpu = nullptr;
    char uuid[NVML_DEVICE_UUID_V2_BUFFER_SIZE];
    int status = *device->pci ? inventory_board(device->pci, &gpu, uuid) : NVML_ERROR_GPU_IS_LOST;
    if (nvml_says_lost(status))
        add_text(out, "state", "lost");
    /* What holds for a whole GPU does not hold for its MIG instance, whose UUID differs. */
    if (status != NVML_SUCCESS || strcmp(uuid, device->uuid) != 0)
        return;

    struct wiring wiring = wiring_read(gpu, device->pci);
    users_describe(gpu, out->busy, sizeof out->busy);
    add_identity(gpu, out);
    add_clocks(gpu, &wiring, out);
    add_throttling(gpu, out);
    add_links(gpu, device->model, &wiring, out);
    add_counters(gpu, &wiring, out);
    rate_paths(&wiring, out);
}
