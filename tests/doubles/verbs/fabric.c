#include "fabric.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#include "tests/doubles/description.h"

struct fabric fabric;

static void read_port(FILE *file, const char *folder, struct port *port)
{
    struct ibv_device *device = &port->device;
    *device = (struct ibv_device){.node_type = IBV_NODE_CA, .transport_type = IBV_TRANSPORT_IB};
    read_word(file, device->name);
    port->host = (int)number(file);
    port->leaf = (int)number(file);
    port->corrupts = (int)number(file);
    port->flags = (unsigned)number(file);
    port->send_gbit = number(file);
    port->receive_gbit = number(file);
    port->mtu = (enum ibv_mtu)number(file);
    if (snprintf(device->ibdev_path, sizeof device->ibdev_path, "%s/node%d/class/infiniband/%s",
                 folder, port->host, device->name) >= (int)sizeof device->ibdev_path)
        abort();
    for (int left = (int)number(file); left > 0; left--) {
        int index = (int)number(file);
        struct ibv_gid_entry *entry = &port->gids[index];
        *entry = (struct ibv_gid_entry){.gid_index = index, .port_num = 1};
        entry->gid_type = number(file) == 2 ? IBV_GID_TYPE_ROCE_V2 : IBV_GID_TYPE_ROCE_V1;
        char address[WORD_BYTES];
        read_word(file, address);
        inet_pton(AF_INET6, address, entry->gid.raw);
    }
}

static void load(void)
{
    FILE *file = open_description("ports", &fabric.host);
    if (!file)
        return;
    fabric.rails = (enum rails)number(file);
    fabric.cut_off_gpu = (int)number(file);
    fabric.port_count = (int)number(file);
    for (int i = 0; i < fabric.port_count; i++)
        read_port(file, world_folder(), &fabric.ports[i]);
    fclose(file);
    fabric.shared = map_shared("shared-ports", sizeof *fabric.shared);
}

bool fabric_load(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return fabric.shared != nullptr;
}

/* ---- Routes ---- */

const struct port *port_with(const union ibv_gid *gid)
{
    for (const struct port *port = fabric.ports; port < fabric.ports + fabric.port_count; port++)
        for (int i = 0; i < GID_TABLE; i++)
            if (port->gids[i].port_num && memcmp(&port->gids[i].gid, gid, sizeof *gid) == 0)
                return port;
    return nullptr;
}

static bool is_ipv4(const union ibv_gid *gid)
{
    return memcmp(gid->raw, (uint8_t[12]){[10] = 0xff, 0xff}, 12) == 0;
}

static bool is_link_local(const union ibv_gid *gid)
{
    return gid->raw[0] == 0xfe && gid->raw[1] == 0x80;
}

int route_error(const struct port *from, const struct ibv_gid_entry *own, const union ibv_gid *far)
{
    REQUIRE(is_ipv4(&own->gid) == is_ipv4(far), EINVAL);
    const struct port *to = port_with(far);
    REQUIRE(to, ETIMEDOUT);
    REQUIRE(fabric.rails != RAILS_UNROUTED || from->leaf == to->leaf, ENETUNREACH);
    return 0;
}

/* Each port is a subnet of its own, so all traffic between ports is routed. */
bool reaches(const struct port *from, const struct ibv_gid_entry *own, const struct port *to)
{
    if (from == to)
        return !(from->flags & PORT_DOWN);
    return own->gid_type == IBV_GID_TYPE_ROCE_V2 && !is_link_local(&own->gid) &&
           !((from->flags | to->flags) & (PORT_DOWN | PORT_DEAD)) &&
           (fabric.rails == RAILS_JOINED || from->leaf == to->leaf);
}

/* ---- Time and counters ---- */

uint64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

static uint64_t occupy(_Atomic uint64_t *until_ns, double ns)
{
    uint64_t now = now_ns(), before = *until_ns, after;
    do
        after = MAX(before, now) + (uint64_t)ns;
    while (!atomic_compare_exchange_weak(until_ns, &before, after));
    return after;
}

uint64_t reserve_wire(const struct port *from, const struct port *to, uint64_t bytes,
                      enum ibv_mtu mtu)
{
    uint64_t packets = howmany(bytes, 128U << mtu);
    double bits = 8 * (double)(bytes + packets * PACKET_OVERHEAD);
    uint64_t sent =
        occupy(&fabric.shared->ports[from - fabric.ports].sends_until_ns, bits / from->send_gbit);
    uint64_t received =
        occupy(&fabric.shared->ports[to - fabric.ports].receives_until_ns, bits / to->receive_gbit);
    return MAX(sent, received);
}

void count(const struct port *port, enum counter counter)
{
    static const char *const files[] = {"ports/1/counters/port_rcv_errors",
                                        "ethtool/rx_prio3_pause",
                                        "ports/1/hw_counters/local_ack_timeout_err"};
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", port->device.ibdev_path, files[counter]);
    /* The number only grows, so a reader never finds the file empty. */
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    if (fd < 0)
        abort();
    dprintf(fd, "%llu\n",
            (unsigned long long)++fabric.shared->ports[port - fabric.ports].counters[counter]);
    close(fd);
}

/* ---- Objects ---- */

void *claim_entry(void *table, size_t entry_bytes)
{
    for (int tries = 0; tries < MAX_OBJECTS; tries++) {
        uint32_t issued = ++fabric.shared->numbers_issued;
        struct claim *claim = (void *)((char *)table + issued % MAX_OBJECTS * entry_bytes);
        int pid = claim->pid;
        if ((!pid || kill(pid, 0) != 0) &&
            atomic_compare_exchange_strong(&claim->pid, &pid, getpid())) {
            claim->number = issued;
            return claim;
        }
    }
    abort();
}

void *new_object(size_t bytes)
{
    void *object = calloc(1, bytes);
    if (!object)
        abort();
    return object;
}

int refuse(int code, const char *function, const char *reason)
{
    if (getenv("MESHBW_DOUBLE_TRACE"))
        fprintf(stderr, "libibverbs double: %s: error %d: needs %s\n", function, code, reason);
    return errno = code;
}
