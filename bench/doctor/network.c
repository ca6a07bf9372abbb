/* The rules about the network between hosts. */
#include <string.h>

#include "bench/doctor/rules.h"
#include "report/down_ports.h"

/* A worker's buffers for a duplex test at default sizes take 48 MiB, and its queues a few more. */
enum { LEAST_LOCKED_KIB = 64 << 10 };

static const char NO_NETWORK[] = "no pair of this job uses a NIC";
static const char NO_RDMA[] = "no pair uses a transport that drives RDMA ports itself";

static const char *named_nics(const struct exam *exam)
{
    return text_at(json_object_get(exam->run->about, "options"), "nic");
}

static size_t count_up(const json_t *ports)
{
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(ports); i++)
        count += json_is_true(json_object_get(json_array_get(ports, i), "up"));
    return count;
}

static const char DOWN_FIX[] =
    "check its cable and its switch port, 'ip link' and 'rdma link', and "
    "on InfiniBand the subnet manager";

/* Returns whether it found one that a run would use. */
static bool report_down_ports(struct exam *exam, uint32_t endpoint, const json_t *ports)
{
    bool found = false;
    for (size_t i = 0; i < json_array_size(ports); i++) {
        const json_t *port = json_array_get(ports, i);
        if (json_is_true(json_object_get(port, "up")) || json_object_get(port, "unused"))
            continue;
        exam_report_at(exam, endpoint,
                       (struct symptom){SEVERITY_SPOILS, "a port is down", DOWN_FIX,
                                        .part = text_at(port, "nic"), .known = true},
                       "%s", "");
        found = true;
    }
    return found;
}

/* A port that is down on every host is most often one that was never cabled. */
static void report_down_rails(struct exam *exam)
{
    json_t *ports = down_ports_of(exam->run);
    for (size_t i = 0; i < json_array_size(ports); i++) {
        const json_t *port = json_array_get(ports, i);
        uint32_t endpoint = (uint32_t)number_at(port, "endpoint");
        struct symptom symptom = {SEVERITY_NOTE,
                                  "a port is down on every host, so a run would leave it out",
                                  DOWN_FIX, .part = text_at(port, "nic"), .known = true};
        if (*text_at(port, "wanted")) {
            symptom.severity = SEVERITY_SPOILS;
            symptom.cause = "a rail is down on every host";
            symptom.fix = "check its switch, and on InfiniBand the subnet manager; if it is meant "
                          "to be down, name the other ports with --nic";
        } else if (!count_up(exam_fact(exam, endpoint, "ports"))) {
            symptom.cause = "no RDMA port is up, so a run would use TCP";
        }
        exam_report_at(exam, endpoint, symptom, "%s", text_at(port, "wanted"));
    }
    json_decref(ports);
}

const char *check_ports(struct exam *exam)
{
    if (!exam->uses_network)
        return NO_NETWORK;
    json_t *usual = exam_usual(exam, "rdma_ports"), *explained = allocated(json_object());
    report_down_rails(exam);
    for (uint32_t i = 0; i < exam->run->endpoint_count; i++) {
        report_down_ports(exam, i, exam_fact(exam, i, "interfaces"));
        if (report_down_ports(exam, i, exam_fact(exam, i, "ports")))
            count_one(explained, exam->run->endpoints[i].host);
        double active = exam_number(exam, i, "rdma_ports");
        double like = number_at(usual, exam_text(exam, i, "model"));
        if (exam_fact(exam, i, "rdma_ports") && active < like &&
            !json_object_get(explained, exam->run->endpoints[i].host))
            exam_report_at(exam, i,
                           (struct symptom){SEVERITY_SPOILS,
                                            "a host has fewer active RDMA ports than its like",
                                            "compare 'rdma link' and lspci with a good host's",
                                            .part = "", .known = true},
                           "%.0f of %.0f", active, like);
    }
    bool any_rdma = exam_any(exam, "ports");
    for (uint32_t i = 0; i < exam->run->endpoint_count; i++)
        any_rdma |= exam_number(exam, i, "rdma_ports") > 0;
    json_decref(explained);
    json_decref(usual);
    return any_rdma || exam_any(exam, "interfaces")
               ? nullptr
               : "there is no RDMA port, and --nic names no interface";
}

const char *check_speed(struct exam *exam)
{
    if (!exam->uses_network)
        return NO_NETWORK;
    json_t *usual = exam_usual_by(exam, "rail", "nic_gigabits");
    for (uint32_t i = 0; i < exam->run->endpoint_count; i++) {
        float speed = (float)exam_number(exam, i, "nic_gigabits");
        double like = number_at(usual, exam_text(exam, i, "rail"));
        if (speed > 0 && speed < like)
            exam_report_at(exam, i,
                           (struct symptom){SEVERITY_SPOILS, "a port is slower than its rail",
                                            "reseat or swap its cable, and compare its speed "
                                            "setting and its switch port's with a good one's",
                                            .part = exam_text(exam, i, "nic"), .known = true},
                           "%g of %g Gb/s", speed, like);
    }
    json_decref(usual);
    return exam_any(exam, "nic_gigabits") ? nullptr : "no RDMA port in use states one";
}

static void vote_mtu(struct poll *poll, const char *group, const char *host, const json_t *nic)
{
    char mtu[32];
    snprintf(mtu, sizeof mtu, "%.0f", number_at(nic, "mtu"));
    if (number_at(nic, "mtu") > 0)
        poll_add(poll, group, mtu, host, text_at(nic, "nic"));
}

const char *check_mtu(struct exam *exam)
{
    if (!exam->uses_network)
        return NO_NETWORK;
    const struct run *run = exam->run;
    /* Hosts that have one interface each share a network, whatever they call it. */
    bool by_name = false;
    for (uint32_t i = 0; i < run->endpoint_count; i++)
        by_name |= json_array_size(exam_fact(exam, i, "interfaces")) > 1;
    struct poll ports = {0}, interfaces = {0};
    for (uint32_t i = 0; i < run->endpoint_count; i++) {
        const char *host = run->endpoints[i].host;
        vote_mtu(&ports, exam_text(exam, i, "rail"), host, run->endpoints[i].about);
        const json_t *named = exam_fact(exam, i, "interfaces");
        for (size_t k = 0; k < json_array_size(named); k++)
            vote_mtu(&interfaces, by_name ? text_at(json_array_get(named, k), "nic") : "", host,
                     json_array_get(named, k));
    }
    struct symptom symptom = {SEVERITY_SPOILS, "ports of one network have unequal MTUs",
                              .fix = "give the interfaces one MTU, with 'ip link set NAME mtu N', "
                                     "and let their switch ports carry it"};
    bool any = poll_close(&ports, exam, symptom);
    any |= poll_close(&interfaces, exam, symptom);
    return any ? nullptr : "no RDMA port states one, and --nic names no interface";
}

const char *check_gid(struct exam *exam)
{
    for (uint32_t i = 0; i < exam->run->endpoint_count; i++) {
        const char *type = exam_text(exam, i, "gid_type");
        if (strstr(type, "link-local") || strstr(type, "v1"))
            exam_report_at(exam, i,
                           (struct symptom){SEVERITY_NOTE,
                                            "--gid-index names a GID that no router forwards",
                                            "leave it out, unless the hosts share one subnet",
                                            .part = exam_text(exam, i, "nic")},
                           "%s", type);
    }
    if (report_refusals(exam, "GID"))
        return nullptr;
    for (uint32_t i = 0; i < exam->run->endpoint_count; i++)
        if (exam_fact(exam, i, "refusals"))
            return "a transport did not start everywhere";
    return exam_any(exam, "gid") ? nullptr : exam->uses_network ? NO_RDMA : NO_NETWORK;
}

const char *check_memlock(struct exam *exam)
{
    bool refused = report_refusals(exam, "locked-memory"), any_rdma = false;
    /* By then the buffers are registered. */
    for (uint32_t i = 0; i < exam->run->endpoint_count && !exam->before_run; i++) {
        if (!exam->uses_network || exam_number(exam, i, "rdma_ports") <= 0)
            continue;
        any_rdma = true;
        double limit = exam_number(exam, i, "memlock_kib");
        if (exam_fact(exam, i, "memlock_kib") && limit < LEAST_LOCKED_KIB && !exam->hindered[i])
            exam_report_at(exam, i,
                           (struct symptom){SEVERITY_STOPS,
                                            "the locked-memory limit is below the 64 MiB that a "
                                            "worker may register with its NIC",
                                            "set 'ulimit -l unlimited' for the job: memlock in "
                                            "limits.conf, LimitMEMLOCK for slurmd, or --ulimit "
                                            "memlock=-1 for a container",
                                            .part = ""},
                           "%.0f KiB", limit);
    }
    return refused || any_rdma ? nullptr : "no pair uses an RDMA port, which alone needs it";
}

const char *check_gpudirect(struct exam *exam)
{
    for (uint32_t i = 0; i < exam->run->endpoint_count; i++)
        if (!strcmp(exam_text(exam, i, "gpudirect"), "none"))
            exam_report_at(exam, i,
                           (struct symptom){SEVERITY_SPOILS,
                                            "there is no GPUDirect, so pairs between hosts would "
                                            "measure host memory",
                                            .fix = exam_text(exam, i, "gpudirect_fix")},
                           "%s", "");
    for (uint32_t i = 0; i < exam->run->endpoint_count; i++)
        if (*exam_text(exam, i, "data_direct_fix"))
            exam_report_at(exam, i,
                           (struct symptom){SEVERITY_SPOILS,
                                            "a NIC's Data Direct does not work, so its GPU's data "
                                            "would cross the CPU",
                                            .fix = exam_text(exam, i, "data_direct_fix")},
                           "%s", "");
    if (!exam->uses_network || !exam_any(exam, "model"))
        return "no device of this job sends through a NIC";
    if (exam_any(exam, "unopened") && exam_any(exam, "rail"))
        return NOT_OPENED;
    return exam_any(exam, "gpudirect") ? nullptr : NO_RDMA;
}

/* ---- MPI ---- */

/* Whether a comma-separated list has the device, or one of its ports. */
static bool lists(const char *names, const char *device)
{
    for (const char *at = names; *device && (at = strstr(at, device)); at++)
        if ((at == names || at[-1] == ',') && strcspn(at, ",:") == strlen(device))
            return true;
    return false;
}

/* `host` is the set-up that has the host's ports, if the transport lists them. */
static bool is_under_test(const struct exam *exam, uint32_t endpoint, const json_t *host,
                          const char *interface, const char *device)
{
    const json_t *ports = json_object_get(host, "ports");
    for (size_t i = 0; i < json_array_size(ports); i++)
        if (!json_object_get(json_array_get(ports, i), "unused") &&
            lists(text_at(json_array_get(ports, i), "nic"), device))
            return true;
    if (*named_nics(exam))
        return lists(named_nics(exam), interface) || lists(named_nics(exam), device);
    /* With no RDMA port, a run may send on any interface. */
    bool has_rdma = count_up(ports) || exam_number(exam, endpoint, "rdma_ports") > 0;
    return has_rdma ? *device && !ports : *interface;
}

static void report_mpi_use(struct exam *exam, uint32_t endpoint, const json_t *host,
                           const json_t *use)
{
    const char *interface = text_at(use, "interface"), *device = text_at(use, "rdma_device");
    if (!is_under_test(exam, endpoint, host, interface, device))
        return;
    /* Without --nic the user has not said that there is a network to spare. */
    struct symptom symptom = {
        *named_nics(exam) ? SEVERITY_SPOILS : SEVERITY_NOTE,
        "MPI has TCP connections on the fabric under test, so a fault there can end the run",
        "give MPI another network, as with Open MPI's --mca pml ob1 --mca btl self,vader,tcp "
        "--mca btl_tcp_if_include NAME --mca oob_tcp_if_include NAME, and name the fabric with "
        "--nic",
        .part = *interface ? interface : device};
    if (!*interface) {
        symptom.severity = SEVERITY_NOTE;
        symptom.cause = "MPI has opened an RDMA device under test; if it sends there, a fault of "
                        "the fabric can end the run";
    }
    exam_report_at(exam, endpoint, symptom, "%s", "");
}

const char *check_mpi(struct exam *exam)
{
    if (!exam->uses_network)
        return NO_NETWORK;
    if (!exam_any(exam, "mpi_uses"))
        return "the transport is MPI itself, or /proc does not show the ranks' descriptors";
    /* A host's ports are in the set-up of its first endpoint. */
    json_t *hosts = allocated(json_object());
    for (uint32_t i = 0; i < exam->run->endpoint_count; i++) {
        const char *host = exam->run->endpoints[i].host;
        if (!json_object_get(hosts, host))
            json_object_set_nocheck(hosts, host, json_array_get(exam->setups, i));
        const json_t *uses = exam_fact(exam, i, "mpi_uses");
        for (size_t k = 0; k < json_array_size(uses); k++)
            report_mpi_use(exam, i, json_object_get(hosts, host), json_array_get(uses, k));
    }
    json_decref(hosts);
    return nullptr;
}
