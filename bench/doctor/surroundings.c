#include "bench/doctor/surroundings.h"

#include <arpa/inet.h>
#include <glob.h>
#include <ifaddrs.h>
#include <linux/capability.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "report/alloc.h"
#include "report/json_fields.h"
#include "transports/sysfs.h"

/* The kernel honours CAP_IPC_LOCK only in the first user namespace, which maps every user. */
static uint64_t lockable_bytes(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    struct rlimit limit;
    char users[64];
    sysfs_text("/proc/self", "uid_map", users, sizeof users);
    bool exempt = syscall(SYS_capget, &header, sets) == 0 &&
                  sets[CAP_TO_INDEX(CAP_IPC_LOCK)].effective & CAP_TO_MASK(CAP_IPC_LOCK) &&
                  (!*users || strstr(users, " 4294967295"));
    return exempt || getrlimit(RLIMIT_MEMLOCK, &limit) != 0 ? UINT64_MAX : limit.rlim_cur;
}

/* False for a name that is no interface. */
static bool read_interface(int socket_fd, const char *name, struct interface *out)
{
    struct ifreq flags = {0}, mtu;
    if (strlen(name) >= IF_NAMESIZE || strchr(name, ':'))
        return false;
    memcpy(flags.ifr_name, name, strlen(name));
    mtu = flags;
    if (ioctl(socket_fd, SIOCGIFFLAGS, &flags) != 0 || ioctl(socket_fd, SIOCGIFMTU, &mtu) != 0)
        return false;
    char folder[64];
    snprintf(folder, sizeof folder, "/sys/class/net/%s", name);
    *out = (struct interface){
        .up = flags.ifr_flags & IFF_RUNNING,
        .mtu = mtu.ifr_mtu,
        .gbit = (float)sysfs_number(folder, "speed") / 1000,
        .width = (float)sysfs_number(folder, "device/current_link_width"),
        .width_max = (float)sysfs_number(folder, "device/max_link_width"),
        .gt_per_s = (float)sysfs_number(folder, "device/current_link_speed"),
        .gt_per_s_max = (float)sysfs_number(folder, "device/max_link_speed"),
    };
    memcpy(out->name, flags.ifr_name, IF_NAMESIZE);
    return true;
}

static void read_interfaces(const char *nics, struct surroundings *out)
{
    int socket_fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (socket_fd < 0)
        return;
    char *names = copy_text(nics);
    for (char *rest = names; rest && out->interface_count < MAX_NICS;)
        out->interface_count +=
            read_interface(socket_fd, strsep(&rest, ","), &out->interfaces[out->interface_count]);
    free(names);
    close(socket_fd);
}

/* ---- The driver's descriptors. It has no use for the network but MPI's. ---- */

/* The RDMA device that an interface belongs to: by a RoCE GID, or as IPoIB by its PCI function. */
static void find_rdma_device(struct mpi_use *use)
{
    char pattern[96], name[IF_NAMESIZE + 1];
    glob_t found = {0};
    snprintf(pattern, sizeof pattern, "/sys/class/net/%s/device/infiniband/*", use->interface);
    if (glob(pattern, 0, nullptr, &found) == 0)
        snprintf(use->rdma_device, sizeof use->rdma_device, "%s", basename(found.gl_pathv[0]));
    globfree(&found);
    if (*use->rdma_device)
        return;
    glob("/sys/class/infiniband/*/ports/*/gid_attrs/ndevs/?", 0, nullptr, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        if (sysfs_text("", found.gl_pathv[i], name, sizeof name) && !strcmp(name, use->interface))
            sscanf(found.gl_pathv[i], "/sys/class/infiniband/%31[^/]", use->rdma_device);
    globfree(&found);
}

static void add_use(struct surroundings *out, struct mpi_use use)
{
    for (const struct mpi_use *known = out->mpi_uses; known < out->mpi_uses + out->mpi_use_count;
         known++)
        if (!strcmp(known->interface, use.interface) &&
            (*use.interface || !strcmp(known->rdma_device, use.rdma_device)))
            return;
    if (*use.interface)
        find_rdma_device(&use);
    if (out->mpi_use_count < MAX_MPI_USES)
        out->mpi_uses[out->mpi_use_count++] = use;
}

/* Adds the open RDMA devices, and gives `sockets` a key for each socket's inode. */
static bool read_descriptors(pid_t driver, json_t *sockets, struct surroundings *out)
{
    static const char VERBS[] = "/dev/infiniband/uverbs";
    char path[PATH_MAX + 32], inode[24];
    glob_t found = {0};
    bool seen = false;
    snprintf(path, sizeof path, "/proc/%d/fd/*", (int)driver);
    glob(path, GLOB_NOSORT, nullptr, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        char target[PATH_MAX] = "";
        seen |= readlink(found.gl_pathv[i], target, sizeof target - 1) > 0;
        if (sscanf(target, "socket:[%23[0-9]", inode) == 1)
            number_name(sockets, inode);
        if (strncmp(target, VERBS, strlen(VERBS)) != 0)
            continue;
        struct mpi_use use = {0};
        snprintf(path, sizeof path, "/sys/class/infiniband_verbs/%s", basename(target));
        if (sysfs_text(path, "ibdev", use.rdma_device, sizeof use.rdma_device))
            add_use(out, use);
    }
    globfree(&found);
    return seen;
}

/* The kernel prints an address as the 32-bit words of its memory. NULL if it is not this host's. */
static const struct ifaddrs *owner_of(const char *digits, const struct ifaddrs *all)
{
    struct in6_addr address = {.s6_addr32[2] = htonl(0xffff)};
    size_t words = strlen(digits) / 8;
    for (size_t i = 0; i < words; i++) {
        char word[9] = "";
        memcpy(word, digits + 8 * i, 8);
        address.s6_addr32[4 - words + i] = (uint32_t)strtoul(word, nullptr, 16);
    }
    for (const struct ifaddrs *at = all; at; at = at->ifa_next) {
        int family = at->ifa_addr ? at->ifa_addr->sa_family : AF_UNSPEC;
        const void *any = at->ifa_addr;
        if (IN6_IS_ADDR_V4MAPPED(&address)
                ? family == AF_INET &&
                      ((const struct sockaddr_in *)any)->sin_addr.s_addr == address.s6_addr32[3]
                : family == AF_INET6 &&
                      IN6_ARE_ADDR_EQUAL(&((const struct sockaddr_in6 *)any)->sin6_addr, &address))
            return at;
    }
    return nullptr;
}

static void read_connections(const char *table, const json_t *sockets, const struct ifaddrs *all,
                             struct surroundings *out)
{
    FILE *file = fopen(table, "re");
    if (!file)
        return;
    for (char line[256]; fgets(line, sizeof line, file);) {
        char local[33], remote[33], state[3], inode[24];
        if (sscanf(line, "%*s %32[0-9A-F]:%*s %32[0-9A-F]:%*s %2s %*s %*s %*s %*s %*s %23s", local,
                   remote, state, inode) != 4 ||
            strtol(state, nullptr, 16) != TCP_ESTABLISHED || !json_object_get(sockets, inode))
            continue;
        const struct ifaddrs *owner = owner_of(local, all);
        if (!owner || owner->ifa_flags & IFF_LOOPBACK || owner_of(remote, all))
            continue;
        struct mpi_use use = {0};
        /* An alias is named as in eth0:1. */
        snprintf(use.interface, sizeof use.interface, "%.*s", (int)strcspn(owner->ifa_name, ":"),
                 owner->ifa_name);
        add_use(out, use);
    }
    fclose(file);
}

/* The kernel takes some 10 ms to list its connections, and a host's ranks are all set up alike. */
static bool speaks_for_host(void)
{
    static const char *const variables[] = {"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID",
                                            "SLURM_LOCALID"};
    for (size_t i = 0; i < sizeof variables / sizeof *variables; i++) {
        const char *rank = getenv(variables[i]);
        if (rank)
            return !strcmp(rank, "0");
    }
    return true;
}

static bool read_mpi_uses(pid_t driver, struct surroundings *out)
{
    struct ifaddrs *all;
    if (!driver || !speaks_for_host() || getifaddrs(&all) != 0)
        return false;
    json_t *sockets = allocated(json_object());
    bool seen = read_descriptors(driver, sockets, out);
    read_connections("/proc/self/net/tcp", sockets, all, out);
    read_connections("/proc/self/net/tcp6", sockets, all, out);
    json_decref(sockets);
    freeifaddrs(all);
    return seen;
}

void surroundings_survey(const char *nics, pid_t driver, struct surroundings *out)
{
    memset(out, 0, sizeof *out);
    out->lockable_bytes = lockable_bytes();
    read_interfaces(nics, out);
    if (!read_mpi_uses(driver, out))
        out->mpi_use_count = -1;
}
