/*
 * Preloaded, for the two things that meshbw asks the kernel about a NIC and not through a device's
 * own folder: whether a name exists, and the statistics of `ethtool -S`.
 */
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <stdarg.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "tests/doubles/description.h"
#include "transports/sysfs.h"

static const char *const statistics[] = {"rx_packets_phy", "rx_prio0_pause", "rx_prio3_pause"};
enum { STATISTICS = sizeof statistics / sizeof *statistics };

static void in_host_tree(const char *first, const char *second, char out[PATH_MAX])
{
    const char *host = getenv("MESHBW_DOUBLE_HOST");
    snprintf(out, PATH_MAX, "%s/node%s/%s%s", world_folder(), host ? host : "", first, second);
}

int access(const char *name, int type)
{
    static const char devices[] = "/sys/class/infiniband/";
    char path[PATH_MAX];
    if (strncmp(name, devices, strlen(devices)) == 0) {
        in_host_tree("class/infiniband/", name + strlen(devices), path);
        name = path;
    }
    return (int)syscall(SYS_faccessat, AT_FDCWD, name, type);
}

static bool answer_ethtool(const struct ifreq *request)
{
    char folder[PATH_MAX];
    in_host_tree("ethtool/", request->ifr_name, folder);
    if (access(folder, F_OK) != 0)
        return false;
    void *data = request->ifr_data;
    struct ethtool_gstrings *names = data;
    struct ethtool_stats *values = data;
    switch (names->cmd) {
    case ETHTOOL_GDRVINFO:
        ((struct ethtool_drvinfo *)data)->n_stats = STATISTICS;
        return true;
    case ETHTOOL_GSTRINGS:
        names->len = STATISTICS;
        for (size_t i = 0; i < STATISTICS; i++)
            snprintf((char *)names->data + i * ETH_GSTRING_LEN, ETH_GSTRING_LEN, "%s",
                     statistics[i]);
        return names->string_set == ETH_SS_STATS;
    case ETHTOOL_GSTATS:
        values->n_stats = STATISTICS;
        for (size_t i = 0; i < STATISTICS; i++)
            values->data[i] = (uint64_t)sysfs_number(folder, statistics[i]);
        return true;
    default:
        return false;
    }
}

int ioctl(int fd, unsigned long request, ...)
{
    va_list arguments;
    va_start(arguments, request);
    void *argument = va_arg(arguments, void *);
    va_end(arguments);
    if (request == SIOCETHTOOL && answer_ethtool(argument))
        return 0;
    return (int)syscall(SYS_ioctl, fd, request, argument);
}
