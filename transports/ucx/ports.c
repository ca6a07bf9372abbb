#include "transports/ucx/ports.h"

#include "transports/rdma_sysfs.h"

/* The ports of one kind that are up. */
struct ports {
    int count;
    char first[64];
    double gigabits;
    bool unrated; /* one of them states no true rate */
};

static const struct {
    const char *name, *file;
    enum fact_kind kind;
} counters[] = {
    {"nic_crc_errors", "statistics/rx_crc_errors", FACT_ERRORS},
    {"nic_link_changes", "carrier_changes", FACT_ERRORS},
    /* On many NICs these include what a busy host had no room for. */
    {"nic_receive_errors", "statistics/rx_errors", FACT_COUNTER},
    {"nic_receive_drops", "statistics/rx_dropped", FACT_COUNTER},
    {"nic_send_errors", "statistics/tx_errors", FACT_COUNTER},
};
enum { COUNTER_COUNT = sizeof counters / sizeof *counters };

/*
 * Only a PCIe function with a link of its own is bound by the rate that it states. A virtual
 * function has none, and may be switched inside its NIC.
 */
static bool is_physical(const char *folder)
{
    static const char EMULATED[] = "e1000e,igb,vmxnet3"; /* by hypervisors, link and all */
    char path[PATH_MAX], driver[PATH_MAX];
    snprintf(path, sizeof path, "%s/device/driver", folder);
    return sysfs_number(folder, "device/current_link_width") > 0 &&
           !sysfs_has(folder, "device/physfn") && realpath(path, driver) &&
           !names_include(EMULATED, basename(driver));
}

/* 0 or less if it states no true rate. */
static double own_gigabits(const char *folder)
{
    return is_physical(folder) ? sysfs_number(folder, "speed") / 1000 : 0;
}

/* A bond states the rate of the members that it sends on; any of them may take over. */
static double interface_gigabits(const char *folder)
{
    if (!sysfs_has(folder, "bonding"))
        return own_gigabits(folder);
    glob_t members = sysfs_find(folder, "lower_*");
    double sum = 0;
    for (size_t i = 0; i < members.gl_pathc && sum >= 0; i++) {
        double member = own_gigabits(members.gl_pathv[i]);
        sum = member > 0 ? sum + member : -1;
    }
    globfree(&members);
    return sum;
}

static void add_port(struct ports *ports, const char *name, double gigabits)
{
    if (ports->count++ == 0)
        snprintf(ports->first, sizeof ports->first, "%s", name);
    ports->gigabits += gigabits;
    ports->unrated |= gigabits <= 0;
}

/* Down or not, so that the sums before and after a run are over the same interfaces. */
static void add_counts(const char *folder, double counts[COUNTER_COUNT])
{
    for (int i = 0; i < COUNTER_COUNT; i++) {
        double count = sysfs_number(folder, counters[i].file);
        if (count >= 0)
            counts[i] = (counts[i] < 0 ? 0 : counts[i]) + count;
    }
}

static struct ports read_interfaces(const char *classes, const char *nics, struct inspection *out)
{
    struct ports ports = {0};
    double counts[COUNTER_COUNT];
    for (int i = 0; i < COUNTER_COUNT; i++)
        counts[i] = -1;
    glob_t found = sysfs_find(classes, "net/*");
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *folder = found.gl_pathv[i], *name = basename(folder);
        if (nics && !names_include(nics, name))
            continue;
        /* Other containers' interfaces come and go, so only real or named ones are counted. */
        if (nics || sysfs_has(folder, "device"))
            add_counts(folder, counts);
        bool carries = nics || (strcmp(name, "lo") != 0 && !sysfs_has(folder, "bonding_slave"));
        if (carries && sysfs_number(folder, "carrier") > 0)
            add_port(&ports, name, interface_gigabits(folder));
    }
    globfree(&found);
    for (int i = 0; i < COUNTER_COUNT; i++)
        if (counts[i] >= 0)
            inspection_add(out, counters[i].name, counters[i].kind, counts[i], nullptr);
    return ports;
}

static void read_rdma_device(const char *folder, const char *nics, struct ports *ports)
{
    enum { CHANNEL_ADAPTER = 1, PORT_ACTIVE = 4 }; /* UCX does not drive iWARP */
    const char *device = basename(folder);
    glob_t found = sysfs_find(folder, "ports/*");
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *port = found.gl_pathv[i];
        char name[sizeof ports->first];
        snprintf(name, sizeof name, "%s:%s", device, basename(port));
        /* A device's name alone stands for its first port. */
        bool allowed = nics ? names_include(nics, name) ||
                                  (names_include(nics, device) && strcmp(basename(port), "1") == 0)
                            : !rdma_manages_nvswitches(folder, port);
        if (allowed && sysfs_number(folder, "node_type") == CHANNEL_ADAPTER &&
            sysfs_number(port, "state") == PORT_ACTIVE)
            add_port(ports, name, is_physical(folder) ? rdma_gigabits(folder, port) : 0);
    }
    globfree(&found);
}

/* UCX may spread a flow over several ports, and need not fill even one: so a limit, and no floor.
 */
static void rate(const char *path, const struct ports *ports, struct inspection *out)
{
    if (!ports->count || ports->unrated)
        return;
    struct rating rating = {.limit = ports->gigabits / 8};
    snprintf(rating.path, sizeof rating.path, "%s", path);
    if (ports->count == 1)
        snprintf(rating.basis, sizeof rating.basis, "%.32s at %g Gb/s", ports->first,
                 ports->gigabits);
    else
        snprintf(rating.basis, sizeof rating.basis, "%d ports of %g Gb/s in all", ports->count,
                 ports->gigabits);
    inspection_rate(out, &rating);
}

void ports_inspect(const char *classes, const char *nics, int host_ports, struct inspection *out)
{
    struct ports interfaces = read_interfaces(classes, nics, out), rdma = {0};
    glob_t found = sysfs_find(classes, "infiniband/*");
    for (size_t i = 0; i < found.gl_pathc; i++)
        read_rdma_device(found.gl_pathv[i], nics, &rdma);
    globfree(&found);

    inspection_add(out, "rdma_ports", FACT_NUMBER, host_ports < 0 ? rdma.count : host_ports,
                   nullptr);
    /* Among several the library chooses, and each cell names its choice. */
    const struct ports *preferred = rdma.count ? &rdma : &interfaces;
    if (preferred->count == 1)
        inspection_add(out, "nic", FACT_TEXT, 0, preferred->first);
    rate("tcp", &interfaces, out);
    rate("rdma", &rdma, out);
}
