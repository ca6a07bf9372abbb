/* The paths of a transport whose library joins any two endpoints by memory or by the network. */
#ifndef MESHBW_HOST_PATH_H
#define MESHBW_HOST_PATH_H

#include "transports/plugin.h"

/* `direct`: the library moves the memory of both ends as it is. */
static inline enum path_answer host_path(const struct site *src, const struct site *dst,
                                         enum span span, bool direct, struct path *out,
                                         struct error *why)
{
    if (span != SPAN_PEERS) {
        fail(why, ERROR_UNSUPPORTED, "it needs a GPU and the nvlink transport");
        return PATH_NONE;
    }
    if (src->host == dst->host && src->device.is_port && dst->device.is_port) {
        fail(why, ERROR_UNSUPPORTED, "it would join two ports of a host by shared memory");
        return PATH_NONE;
    }
    out->through_host = !direct;
    out->cached = src->host == dst->host;
    if (src->host == dst->host) {
        out->class_name = "shm";
        out->resources[out->resource_count++] = (struct resource){src->host, "memory"};
    } else {
        /* The library picks among a host's NICs, so any flow may use any of them. */
        out->class_name = "network";
        out->resources[out->resource_count++] = (struct resource){src->host, "nics"};
        out->resources[out->resource_count++] = (struct resource){dst->host, "nics"};
    }
    return PATH_FOUND;
}

#endif
