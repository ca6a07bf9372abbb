/*
 * Preloaded, for what meshbw asks the kernel about NICs other than through a verbs device's own
 * folder: /sys/class/infiniband, and the statistics of `ethtool -S`.
 */
#include <dlfcn.h>
#include <glob.h>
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

static const char *redirect(const char *name, char room[PATH_MAX])
{
    static const char devices[] = "/sys/class/infiniband/";
    const char *rest = name + strspn(name, "/") - (*name == '/');
    if (strncmp(rest, devices, strlen(devices)) != 0)
        return name;
    in_host_tree("class/infiniband/", rest + strlen(devices), room);
    return room;
}

int access(const char *name, int type)
{
    char room[PATH_MAX];
    return (int)syscall(SYS_faccessat, AT_FDCWD, redirect(name, room), type);
}

FILE *fopen64(const char *filename, const char *modes)
{
    typeof(fopen64) *next;
    *(void **)&next = dlsym(RTLD_NEXT, "fopen64");
    char room[PATH_MAX];
    return next(redirect(filename, room), modes);
}

int glob64(const char *pattern, int flags, int (*errfunc)(const char *, int), glob64_t *pglob)
{
    typeof(glob64) *next;
    *(void **)&next = dlsym(RTLD_NEXT, "glob64");
    char room[PATH_MAX];
    const char *searched = redirect(pattern, room);
    int result = next(searched, flags, errfunc, pglob);
    /* The caller gets its own prefix back, which is the shorter. */
    for (size_t i = 0; searched != pattern && result == 0 && i < pglob->gl_pathc; i++) {
        snprintf(room, sizeof room, "/sys%s", strstr(pglob->gl_pathv[i], "/class/infiniband/"));
        memcpy(pglob->gl_pathv[i], room, strlen(room) + 1);
    }
    return result;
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
