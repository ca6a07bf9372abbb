#include "transports/hccs/wire.h"

#include <errno.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

#include "transports/names.h"

enum { PATIENCE_SECONDS = 5, BACKLOG = 8, NAMED_RANK = 5 };

/* ---- This host's address ---- */

static socklen_t size_of(const struct sockaddr *address)
{
    return address->sa_family == AF_INET ? sizeof(struct sockaddr_in) : sizeof(struct sockaddr_in6);
}

/* False for what is not an IP address, or holds on one link alone. */
static bool print_address(const struct sockaddr *address, char out[NI_MAXHOST])
{
    return address && (address->sa_family == AF_INET || address->sa_family == AF_INET6) &&
           !getnameinfo(address, size_of(address), out, NI_MAXHOST, nullptr, 0, NI_NUMERICHOST) &&
           !strchr(out, '%');
}

bool wire_is_own_address(const char *text)
{
    struct ifaddrs *all = nullptr;
    char own[NI_MAXHOST];
    bool found = false;
    getifaddrs(&all);
    for (const struct ifaddrs *one = all; one; one = one->ifa_next)
        found |= print_address(one->ifa_addr, own) && !strcmp(own, text);
    freeifaddrs(all);
    return found;
}

/* HCCL_SOCKET_IFNAME lists prefixes; after = whole names; and after ^ those to avoid. */
static bool hccl_allows(const char *name)
{
    const char *list = getenv("HCCL_SOCKET_IFNAME");
    if (!list || !*list)
        return true;
    bool avoid = *list == '^', whole = list[avoid] == '=';
    for (list += avoid + whole; *list;) {
        size_t length = strcspn(list, ",");
        if (length && !strncmp(name, list, length) && !(whole && name[length]))
            return !avoid;
        list += length + (list[length] == ',');
    }
    return avoid;
}

/* HCCL's own order, after --nic. Higher is better, and 0 will not do. */
static int merit(const struct ifaddrs *one, const char *nics, bool same_host)
{
    char text[NI_MAXHOST];
    if (!(one->ifa_flags & IFF_UP) || !print_address(one->ifa_addr, text))
        return 0;
    const char *wanted = getenv("HCCL_IF_IP");
    bool loopback = one->ifa_flags & IFF_LOOPBACK;
    int rank = loopback ? 1 : !strncmp(one->ifa_name, "docker", strlen("docker")) ? 2 : 3;
    if (same_host)
        rank = loopback;
    else if (nics && names_include(nics, one->ifa_name))
        rank = NAMED_RANK;
    else if (wanted && !strcmp(wanted, text))
        rank = 4;
    else if (!hccl_allows(one->ifa_name))
        rank = 0;
    return rank ? 2 * rank + (one->ifa_addr->sa_family == AF_INET) : 0;
}

/* Returns its merit. */
static int choose_address(const char *nics, bool same_host, struct sockaddr *out)
{
    struct ifaddrs *all = nullptr;
    const struct ifaddrs *best = nullptr;
    int best_merit = 0;
    getifaddrs(&all);
    for (const struct ifaddrs *one = all; one; one = one->ifa_next) {
        int score = merit(one, nics, same_host);
        if (score > best_merit ||
            (best && score == best_merit && strcmp(one->ifa_name, best->ifa_name) < 0))
            best = one, best_merit = score;
    }
    if (best)
        memcpy(out, best->ifa_addr, size_of(best->ifa_addr));
    freeifaddrs(all);
    return best_merit;
}

bool wire_named_address(const char *nics, char out[NI_MAXHOST])
{
    struct invitation own;
    return choose_address(nics, false, &own.address.any) >= 2 * NAMED_RANK &&
           print_address(&own.address.any, out);
}

/* ---- Connecting ---- */

static int give_up(int socket, const char *verb, const struct sockaddr *address,
                   struct error *error)
{
    const char *cause = strerror(errno == EINPROGRESS || errno == EAGAIN ? ETIMEDOUT : errno);
    char text[NI_MAXHOST] = "this host";
    print_address(address, text);
    fail(error, ERROR_FAILED,
         "cannot %s %s on the hosts' own network: %s; name an interface that joins the hosts in "
         "HCCL_SOCKET_IFNAME",
         verb, text, cause);
    if (socket >= 0)
        close(socket);
    return -1;
}

/* Accepted sockets inherit these settings. */
static int open_socket(const struct sockaddr *address)
{
    struct timeval patience = {.tv_sec = PATIENCE_SECONDS};
    int made = socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (made >= 0) {
        setsockopt(made, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
        setsockopt(made, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
        setsockopt(made, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    }
    return made;
}

int wire_listen(const char *nics, bool same_host, struct invitation *out, struct error *error)
{
    *out = (struct invitation){0};
    struct sockaddr *address = &out->address.any;
    errno = EADDRNOTAVAIL;
    int listener = choose_address(nics, same_host, address) ? open_socket(address) : -1;
    socklen_t size = size_of(address);
    if (listener < 0 || bind(listener, address, size) || listen(listener, BACKLOG) ||
        getsockname(listener, address, &size) ||
        getrandom(&out->token, sizeof out->token, 0) != sizeof out->token)
        return give_up(listener, "listen at", address, error);
    return listener;
}

int wire_call(const struct invitation *invitation, struct error *error)
{
    const struct sockaddr *address = &invitation->address.any;
    int wire = open_socket(address);
    if (wire < 0 || connect(wire, address, size_of(address)) ||
        !wire_send(wire, &invitation->token, sizeof invitation->token, error))
        return give_up(wire, "reach", address, error);
    return wire;
}

int wire_answer(int listener, const struct invitation *own, struct error *error)
{
    for (int wire; (wire = accept4(listener, nullptr, nullptr, SOCK_CLOEXEC)) >= 0; close(wire)) {
        uint64_t token;
        if (recv(wire, &token, sizeof token, MSG_WAITALL) == sizeof token && token == own->token)
            return wire;
    }
    return give_up(-1, "meet the peer at", &own->address.any, error);
}

/* ---- Messages ---- */

bool wire_send(int wire, const void *message, size_t bytes, struct error *error)
{
    return send(wire, message, bytes, MSG_NOSIGNAL) == (ssize_t)bytes ||
           fail(error, ERROR_FAILED, "the peer's worker cannot be told: %s", strerror(errno));
}

enum poll_result wire_receive(int wire, void *message, size_t bytes, struct error *error)
{
    if (poll(&(struct pollfd){wire, POLLIN, 0}, 1, 0) <= 0)
        return POLL_IDLE;
    if (recv(wire, message, bytes, MSG_WAITALL) == (ssize_t)bytes)
        return POLL_BUSY;
    fail(error, ERROR_FAILED, "the peer's worker has gone");
    return POLL_FAILED;
}
