/* Maps peers' buffers into this process: by file descriptor within a host, else by fabric handle.
 */
#ifndef MESHBW_NVLINK_PEERS_H
#define MESHBW_NVLINK_PEERS_H

#include "transports/nvlink/host_buffers.h"

/* What one endpoint tells another of a buffer. `bytes` is 0 where it has none. */
struct offer {
    uint64_t bytes;
    uint64_t mapped_bytes;
    struct fabric_handle fabric;
};

/* A whole handshake. Host buffers always go by fabric handle. */
struct offers {
    struct offer device[SIDE_COUNT], host[SIDE_COUNT];
    int64_t numa_node;
};

/* A peer's `connection`. */
struct connection {
    struct buffer_pair buffers; /* the peer's, at this process's addresses */
    struct mapping mappings[SIDE_COUNT];
    struct mapping host_mappings[SIDE_COUNT]; /* each when a flow first needs it */
    struct offers offers;
    struct connection *next;
};

struct peers {
    const struct context *context;
    struct own_buffer {
        const struct mapping *mapping; /* NULL where there is no such buffer */
        struct offer offer;
        bool has_fd, has_fabric; /* each is exported once, when a peer first needs it */
        int fd;
    } own[SIDE_COUNT], own_host[SIDE_COUNT];
    int numa_node;
    struct connection *connections;
};

/* Every call needs the context to be current. */

void peers_open(struct peers *peers, const struct context *context, const struct buffer_pair *own,
                const struct host_buffers *host);
/* transport_ops.connect */
enum connect_result peers_connect(struct peers *peers, struct peer *peer, int step,
                                  const struct handshake *in, struct handshake *out,
                                  struct error *error);
/* One of a connected peer's host buffers, at this process's address. */
bool peers_host_buffer(const struct peers *peers, struct connection *connection, enum side side,
                       struct buffer *out, struct error *error);
/* The GPU must have no work left that uses a peer's memory. */
void peers_disconnect(struct peers *peers);
void peers_close(struct peers *peers);

#endif
