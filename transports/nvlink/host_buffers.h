/* An endpoint's buffers in host memory: pinned, and on request open to the NVLink fabric (EGM). */
#ifndef MESHBW_NVLINK_HOST_BUFFERS_H
#define MESHBW_NVLINK_HOST_BUFFERS_H

#include "transports/nvlink/context.h"
#include "transports/nvlink/mapping.h"

enum side { SIDE_SEND, SIDE_RECEIVE, SIDE_COUNT };

struct host_buffers {
    struct buffer_pair buffers; /* a shared one's `allocation` is its mapping */
    struct mapping mappings[SIDE_COUNT];
    int numa_node;         /* of shared ones */
    struct error unshared; /* why they are not */
};

/* Every call needs the context to be current. */

/* Allocates those of `asked` that have a size. Where they cannot be shared, they are only pinned.
 */
bool host_buffers_open(struct host_buffers *host, const struct context *context, bool shared,
                       struct buffer_pair *asked, struct error *error);
void host_buffers_close(struct host_buffers *host);

static inline struct buffer *buffer_of_side(struct buffer_pair *pair, enum side side)
{
    return side == SIDE_SEND ? &pair->send : &pair->receive;
}

#endif
