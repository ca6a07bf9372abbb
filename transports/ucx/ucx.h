/* What the files of the ucx plugin share. */
#ifndef MESHBW_UCX_H
#define MESHBW_UCX_H

#include <ucp/api/ucp.h>

#include "transports/plugin.h"
#include "transports/regions.h"

struct region {
    char *address; /* NULL where there is none */
    ucp_mem_h handle;
};

struct connection {
    struct connection *next;
    struct connection *other_way; /* to the same peer, on the second worker */
    ucp_worker_h worker;
    ucp_ep_h endpoint;
    ucs_status_t status; /* the first failure */
    uint64_t addresses[REGION_COUNT];
    ucp_rkey_h keys[REGION_COUNT];
};

struct ucx {
    ucp_context_h context;
    char *nics;     /* as the user gave them, or NULL */
    int host_ports; /* RDMA ports that are up, as the core counted them; -1 if it did not */
    /*
     * By flow.way; NULL until needed. Two flows on one worker would share a TCP connection, where
     * each one's acknowledgements wait behind the other's data.
     */
    ucp_worker_h workers[MAX_WAYS];
    int wakeup_fd; /* an epoll set that both use */
    bool has_device, direct;
    struct region regions[REGION_COUNT];
    struct connection *connections;
    uint64_t last_ping, last_echo;
};

static inline bool ucx_ok(ucs_status_t status, const char *call, struct error *error)
{
    bool peer_is_gone = status == UCS_ERR_UNREACHABLE || status == UCS_ERR_ENDPOINT_TIMEOUT ||
                        status == UCS_ERR_CONNECTION_RESET || status == UCS_ERR_NOT_CONNECTED;
    return status == UCS_OK || fail(error, peer_is_gone ? ERROR_UNREACHABLE : ERROR_FAILED,
                                    "%s: %s", call, ucs_status_string(status));
}

/* connection.c */
enum connect_result ucx_connect(void *transport, struct peer *peer, int step,
                                const struct handshake *in, struct handshake *out,
                                struct error *error);
void ucx_disconnect(void *transport);

/* flow.c */
bool ucx_begin(void *transport, struct flow *flow, struct error *error);
bool ucx_post(void *transport, struct flow *flow, const struct batch *batch, struct error *error);
enum poll_result ucx_poll(void *transport, struct flow *flow, uint64_t *device_ns,
                          struct error *error);
void ucx_end(void *transport, struct flow *flow, struct route *out);

#endif
