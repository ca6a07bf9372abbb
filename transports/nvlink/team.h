/* One GPU's part in a multicast object, which holds every member's send and receive buffers. */
#ifndef MESHBW_NVLINK_TEAM_H
#define MESHBW_NVLINK_TEAM_H

#include "transports/nvlink/peers.h"

/* Zeroed, but for the first two, when the GPU is in no team. */
struct team {
    const struct context *context;
    const struct buffer_pair *own;
    struct team_offer {
        uint64_t side_bytes[SIDE_COUNT];
        struct fabric_handle fabric;
    } offer;
    bool has_handle, has_fd;
    int fd;
    struct mapping mapping;
    int sides_bound;
    struct buffer_pair buffers; /* multicast addresses, once it is bound */
};

/* Whether this GPU's teams span hosts, and so are shared by fabric handle. */
static inline bool team_spans_hosts(CUresult fabric_probe)
{
    return fabric_probe == CUDA_SUCCESS;
}

/* As in multicast_ops. Every call needs the context to be current. */
bool team_found(struct team *team, int members, struct handshake *out, struct error *error);
bool team_join(struct team *team, const struct handshake *in, struct error *error);
bool team_bind(struct team *team, struct error *error);
/* The GPU must have no work left that uses the team's addresses. */
void team_leave(struct team *team);

#endif
