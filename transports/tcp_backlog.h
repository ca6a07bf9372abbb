/*
 * A TCP socket takes megabytes that it cannot yet send. A library's acknowledgements then wait
 * behind them, and a flow the other way starves. Neither UCX nor MPI has a setting for this.
 */
#ifndef MESHBW_TCP_BACKLOG_H
#define MESHBW_TCP_BACKLOG_H

#include <dirent.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>

/*
 * Bounds the unsent bytes of this process's TCP sockets, or restores the system's default, if that
 * is a change. Libraries connect on first use, so limit it after the warm-up.
 */
static inline void tcp_limit_backlog(bool *is_limited, bool limited)
{
    if (*is_limited == limited)
        return;
    *is_limited = limited;
    int bytes = limited ? 64 << 10 : 0;
    DIR *descriptors = opendir("/proc/self/fd");
    if (!descriptors)
        return;
    /* On anything but a TCP socket the call fails, and does nothing. */
    for (const struct dirent *entry; (entry = readdir(descriptors));)
        setsockopt((int)strtol(entry->d_name, nullptr, 10), IPPROTO_TCP, TCP_NOTSENT_LOWAT, &bytes,
                   sizeof bytes);
    closedir(descriptors);
}

#endif
