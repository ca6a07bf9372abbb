/* The rules about devices: their number, state, links, versions and cores. */
#include <string.h>

#include "bench/doctor/rules.h"
#include "report/pcie_link.h"
#include "report/verdict.h"
#include "report/verdict/domains.h"

/* The verdict knows what a host's like have, and how --expect counts. */
const char *check_counts(struct exam *exam)
{
    if (exam->before_run)
        return "the run's verdict does it";
    verdict_judge(exam->run);
    const json_t *findings = json_object_get(exam->run->verdict, "findings");
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);
        const json_t *first = json_array_get(json_object_get(finding, "endpoints"), 0);
        struct symptom symptom = {SEVERITY_SPOILS, text_at(finding, "message"),
                                  text_at(finding, "next"), .part = ""};
        if (strcmp(text_at(finding, "kind"), "missing") != 0)
            continue;
        if (!first || json_object_get(finding, "unlisted")) {
            exam_report(exam, symptom);
        } else if (json_object_get(finding, "expected")) {
            symptom.cause = "a host has fewer devices than its like";
            exam_report_at(exam, (uint32_t)json_integer_value(first), symptom, "%.0f of %.0f",
                           number_at(finding, "measured"), number_at(finding, "expected"));
        }
    }
    return nullptr;
}

const char *check_devices(struct exam *exam)
{
    for (uint32_t i = 0; i < exam->run->endpoint_count; i++) {
        const struct run_endpoint *endpoint = &exam->run->endpoints[i];
        struct symptom symptom = {exam_fact(exam, i, "stops") ? SEVERITY_STOPS : SEVERITY_SPOILS,
                                  .fix =
                                      "look for the driver's errors in dmesg, and reset the device",
                                  .host = endpoint->host, .known = true};
        if (*exam_text(exam, i, "device_error"))
            exam_report_error(exam, symptom, exam_text(exam, i, "device_error"));
        symptom.part = endpoint->device;
        if (*exam_text(exam, i, "open_error"))
            exam_report_error(exam, symptom, exam_text(exam, i, "open_error"));
        exam->hindered[i] |= exam_fact(exam, i, "open_error") || exam_fact(exam, i, "unopened");
    }
    if (exam_any(exam, "unopened"))
        return NOT_OPENED;
    return exam_any(exam, "model") || exam_any(exam, "device_error") ? nullptr
                                                                     : "there is no device";
}

/* For a fact that is absent from a healthy device. */
static const char *report_each(struct exam *exam, const char *key, struct symptom symptom)
{
    for (uint32_t i = 0; i < exam->run->endpoint_count; i++)
        if (*exam_text(exam, i, key))
            exam_report_at(exam, i, symptom, "%s", exam_text(exam, i, key));
    /* Any device that answers at all states its clock. */
    return exam_any(exam, "sm_mhz_max") || exam_any(exam, key) ? nullptr
                                                               : "no device reports its state";
}

const char *check_busy(struct exam *exam)
{
    return report_each(exam, "busy",
                       (struct symptom){SEVERITY_STOPS, "another job is using a device",
                                        "wait for it to end, or run with --force", .known = true});
}

const char *check_throttling(struct exam *exam)
{
    return report_each(exam, "throttling",
                       (struct symptom){SEVERITY_SPOILS, "a device is throttled",
                                        .fix = "check its cooling and its power supply"});
}

const char *check_links(struct exam *exam)
{
    json_t *usual = exam_usual(exam, "links_active");
    for (uint32_t i = 0; i < exam->run->endpoint_count; i++) {
        double active = exam_number(exam, i, "links_active");
        double like = number_at(usual, exam_text(exam, i, "model"));
        /* Without a switch `links` is absent, since healthy machines leave some unused. */
        double wanted = fmax(exam_number(exam, i, "links"), like);
        if (exam_fact(exam, i, "links_active") && active < wanted)
            exam_report_at(exam, i,
                           (struct symptom){SEVERITY_SPOILS, "NVLinks are inactive",
                                            "reset the GPU and check its switches; reseat or "
                                            "replace it if the links stay down",
                                            .known = active < like},
                           "%.0f of %.0f active", active, wanted);
    }
    json_decref(usual);
    return exam_any(exam, "links_active") ? nullptr : "no device reports NVLinks";
}

/* ---- NVLink domains ---- */

/* {domain: {host: count}} */
static json_t *hosts_by_domain(const struct exam *exam)
{
    json_t *domains = allocated(json_object());
    for (uint32_t i = 0; i < exam->run->endpoint_count; i++)
        if (*exam_text(exam, i, "domain"))
            count_one(object_at(domains, exam_text(exam, i, "domain")),
                      exam->run->endpoints[i].host);
    return domains;
}

static bool has_lesser_paths(const struct run *run)
{
    for (size_t i = 0; i < json_array_size(run->paths.classes); i++)
        if (*text_at(json_array_get(run->paths.classes, i), "offered"))
            return true;
    return false;
}

static void report_split(struct exam *exam, uint32_t endpoint, const struct domain_split *split)
{
    exam_report_at(exam, endpoint,
                   (struct symptom){split->stray ? SEVERITY_SPOILS : SEVERITY_NOTE,
                                    "an NVLink domain is split, so GPUs of one cluster reach each "
                                    "other only by the network",
                                    .fix = "unless that is meant, put them in one partition in the "
                                           "fabric manager, and reset them"},
                   "clique %s, where %zu GPUs have %s", split->clique, split->largest_size,
                   split->largest_clique);
}

const char *check_domains(struct exam *exam)
{
    struct domain_split *splits = domains_split(exam->run);
    struct symptom unregistered = {SEVERITY_SPOILS, "a GPU has not joined its NVLink fabric",
                                   "check the fabric manager's log, and reset the GPU",
                                   .known = has_lesser_paths(exam->run)};
    for (uint32_t i = 0; i < exam->run->endpoint_count; i++) {
        if (splits[i].clique)
            report_split(exam, i, &splits[i]);
        if (*exam_text(exam, i, "fabric")) {
            exam_report_at(exam, i, unregistered, "%s", exam_text(exam, i, "fabric"));
            exam->hindered[i] = true;
        }
    }
    free(splits);
    return exam_any(exam, "domain") || exam_any(exam, "fabric")
               ? nullptr
               : "no device is in an NVLink domain that can span hosts";
}

const char *check_imex(struct exam *exam)
{
    json_t *hosts = hosts_by_domain(exam);
    const char *why_not = "no NVLink domain spans two hosts of this job";
    bool any_unasked = false;
    for (uint32_t i = 0; i < exam->run->endpoint_count; i++) {
        if (json_object_size(json_object_get(hosts, exam_text(exam, i, "domain"))) < 2)
            continue;
        why_not = nullptr;
        any_unasked |= !exam_fact(exam, i, "imex");
        if (!exam_fact(exam, i, "imex_fix"))
            continue;
        exam_report_at(exam, i,
                       (struct symptom){SEVERITY_SPOILS, exam_text(exam, i, "imex"),
                                        exam_text(exam, i, "imex_fix"), .known = true},
                       "%s", "");
        exam->hindered[i] = true;
    }
    json_decref(hosts);
    if (any_unasked)
        return exam_any(exam, "unopened") ? NOT_OPENED : "not every GPU is opened for NVLink";
    return why_not;
}

/* ---- PCIe ---- */

static const char PCIE_FIX[] = "reseat the card and its riser, and check the slot's settings in "
                               "the BIOS";

static void check_device_pcie(struct exam *exam)
{
    json_t *widths = exam_usual(exam, "pcie_width");
    json_t *generations = exam_usual(exam, "pcie_generation");
    struct symptom symptom = {SEVERITY_SPOILS, "a device's PCIe link is narrow or slow",
                              .fix = PCIE_FIX};
    for (uint32_t i = 0; i < exam->run->endpoint_count; i++) {
        const char *model = exam_text(exam, i, "model");
        double width = exam_number(exam, i, "pcie_width"), like = number_at(widths, model);
        double wanted = fmax(like, exam_number(exam, i, "pcie_width_max"));
        symptom.known = true;
        if (width > 0 && width < wanted)
            exam_report_at(exam, i, symptom, "x%.0f of x%.0f", width, wanted);
        /* The best that the device and its slot allow: an idle link runs slower, by design. */
        double generation = exam_number(exam, i, "pcie_generation");
        symptom.known = false;
        if (generation > 0 && generation < number_at(generations, model))
            exam_report_at(exam, i, symptom, "generation %.0f, where its like have %.0f",
                           generation, number_at(generations, model));
    }
    json_decref(generations);
    json_decref(widths);
}

static bool check_nic_pcie(struct exam *exam, uint32_t endpoint, const json_t *nic)
{
    if (nic_link_is_below_card(nic))
        exam_report_at(
            exam, endpoint,
            nic_link_starves_port(nic)
                ? (struct symptom){SEVERITY_SPOILS,
                                   "a NIC's PCIe link is too narrow or slow for its port", PCIE_FIX,
                                   .part = text_at(nic, "nic"),
                                   .known = nic == exam->run->endpoints[endpoint].about}
                : (struct symptom){SEVERITY_NOTE,
                                   "a NIC's PCIe link is below the card's best, though "
                                   "enough for one port",
                                   PCIE_FIX, .part = text_at(nic, "nic")},
            "x%.0f at %g GT/s, of x%.0f at %g GT/s", number_at(nic, "nic_pcie_width"),
            number_at(nic, "nic_pcie_gt_per_s"), number_at(nic, "nic_pcie_width_max"),
            number_at(nic, "nic_pcie_gt_per_s_max"));
    return nic_link_is_known(nic);
}

const char *check_pcie(struct exam *exam)
{
    check_device_pcie(exam);
    bool any = exam_any(exam, "pcie_width");
    for (uint32_t i = 0; i < exam->run->endpoint_count && exam->uses_network; i++) {
        const json_t *interfaces = exam_fact(exam, i, "interfaces");
        /* A named interface of an RDMA port is the same card. */
        bool has_port = check_nic_pcie(exam, i, exam->run->endpoints[i].about);
        for (size_t k = 0; k < json_array_size(interfaces) && !has_port; k++)
            any |= check_nic_pcie(exam, i, json_array_get(interfaces, k));
        any |= has_port;
    }
    return any ? nullptr : "no device or NIC in use reports a PCIe link";
}

/* ---- Versions and cores ---- */

const char *check_versions(struct exam *exam)
{
    /* Ranks with another meshbw never get this far: see versions.c. */
    static const struct {
        const char *key, *among, *part, *cause;
    } kinds[] = {
        {"driver", "", "", "hosts have different drivers"},
        {"firmware", "model", nullptr, "devices of one model have different firmware"},
        {"nic_firmware", "rail", "nic", "NICs of one rail have different firmware"},
    };
    for (size_t k = 0; k < sizeof kinds / sizeof *kinds; k++) {
        struct poll poll = {0};
        for (uint32_t i = 0; i < exam->run->endpoint_count; i++) {
            const struct run_endpoint *endpoint = &exam->run->endpoints[i];
            poll_add(&poll, exam_text(exam, i, kinds[k].among), exam_text(exam, i, kinds[k].key),
                     endpoint->host,
                     kinds[k].part ? exam_text(exam, i, kinds[k].part) : endpoint->device);
        }
        poll_close(&poll, exam,
                   (struct symptom){SEVERITY_SPOILS, kinds[k].cause,
                                    .fix = "install one version everywhere, so that a difference "
                                           "in speed points to the hardware"});
    }
    return nullptr;
}

const char *check_binding(struct exam *exam)
{
    for (uint32_t i = 0; i < exam->run->endpoint_count; i++)
        if (json_is_true(exam_fact(exam, i, "far")))
            exam_report_at(exam, i,
                           (struct symptom){SEVERITY_SPOILS,
                                            "the launcher allows workers no core near their "
                                            "device, which can slow tests that use the host",
                                            .fix = "start with mpirun --bind-to none, or srun "
                                                   "--cpu-bind=none"},
                           "%s", "");
    return exam_any(exam, "far") ? nullptr
                                 : "no endpoint has a device whose nearest cores are known";
}
