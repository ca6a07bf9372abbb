/* The memory that an endpoint of a one-sided transport opens to its peers. */
#ifndef MESHBW_REGIONS_H
#define MESHBW_REGIONS_H

#include <stdint.h>

enum region_kind {
    REGION_HOST_SEND,
    REGION_HOST_RECEIVE,
    REGION_DEVICE_SEND,
    REGION_DEVICE_RECEIVE,
    REGION_SIGNALS,
    REGION_COUNT,
};

static inline enum region_kind payload_region(bool on_device, bool receives)
{
    if (on_device)
        return receives ? REGION_DEVICE_RECEIVE : REGION_DEVICE_SEND;
    return receives ? REGION_HOST_RECEIVE : REGION_HOST_SEND;
}

/* Single words, far enough apart not to be prefetched together. */
struct signals {
    alignas(128) volatile uint64_t ping;
    alignas(128) volatile uint64_t echo;
    alignas(128) uint64_t probe;    /* written only to see that a short packet passes */
    alignas(128) uint64_t outgoing; /* for a transport that sends from registered memory alone */
};

#endif
