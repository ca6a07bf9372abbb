#include "bench/doctor/rules.h"

#include <string.h>

#include "bench/doctor/probes.h"

/* `transports` and `paths` come last: they report what no earlier check has explained. */
static const struct {
    const char *name;
    rule *apply;
    const char *when_passed;
} checks[] = {
    {"counts", check_counts, "no host or device is known to be missing"},
    {"devices", check_devices, "every device opens"},
    {"busy", check_busy, "no other job uses a device"},
    {"throttling", check_throttling, "no device is throttled"},
    {"links", check_links, "every NVLink is active"},
    {"domains", check_domains, "no NVLink domain is split"},
    {"imex", check_imex, "every GPU can export its memory to other hosts"},
    {"pcie", check_pcie, "no PCIe link is known to be narrow or slow"},
    {"versions", check_versions, "meshbw, drivers and firmware agree"},
    {"binding", check_binding, "every worker has a core near its device"},
    {"ports", check_ports, "every port in use is up"},
    {"speed", check_speed, "the ports of a rail have one speed"},
    {"mtu", check_mtu, "like ports have equal MTUs"},
    {"gid", check_gid, "every RDMA port in use has a usable GID"},
    {"memlock", check_memlock, "the locked-memory limit is high enough"},
    {"gpudirect", check_gpudirect, "every NIC can register its GPU's memory"},
    {"mpi", check_mpi, "MPI has no TCP connection and no open RDMA device on the fabric"},
    {"routes", check_routes, "sampled pairs that can be probed reach each other"},
    {"transports", check_transports, "no transport fails to start"},
    {"paths", check_paths, "sampled pairs get the best path that their hardware offers"},
};
enum { CHECK_COUNT = sizeof checks / sizeof *checks };

void rules_apply(struct exam *exam)
{
    for (int i = 0; i < CHECK_COUNT; i++) {
        size_t before = exam->problem_count;
        exam->check = checks[i].name;
        const char *why_not = checks[i].apply(exam);
        if (why_not)
            json_object_set_new(exam->not_checked, checks[i].name, json_string(why_not));
        else if (exam->problem_count == before)
            json_object_set_new(exam->passed, checks[i].name, json_string(checks[i].when_passed));
    }
}

void rules_forgo(struct exam *exam, const char *why)
{
    for (int i = 0; i < CHECK_COUNT; i++)
        if (strcmp(checks[i].name, exam->check) != 0)
            json_object_set_new(exam->not_checked, checks[i].name, json_string(why));
}
