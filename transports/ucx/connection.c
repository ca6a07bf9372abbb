/* The handshake: a worker address, then each region's address and key. */
#include <stdlib.h>
#include <string.h>

#include "transports/ucx/ucx.h"

/* Starts the handshake's data. The worker address and the keys follow, in order. */
struct contents {
    size_t worker_bytes, key_bytes[REGION_COUNT];
    uint64_t addresses[REGION_COUNT];
};

static bool start_worker(struct ucx *ucx, int way, struct error *error)
{
    ucp_worker_params_t parameters = {
        .field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE | UCP_WORKER_PARAM_FIELD_EVENT_FD,
        .thread_mode = UCS_THREAD_MODE_SINGLE,
        .event_fd = ucx->wakeup_fd,
    };
    return ucx->workers[way] ||
           ucx_ok(ucp_worker_create(ucx->context, &parameters, &ucx->workers[way]),
                  "ucp_worker_create", error);
}

static bool append(struct handshake *out, const void *data, size_t bytes, struct error *error)
{
    if (bytes > HANDSHAKE_BYTES - out->bytes)
        return fail(error, ERROR_FAILED,
                    "UCX's addresses exceed %d bytes; name fewer NICs in --nic", HANDSHAKE_BYTES);
    memcpy(out->data + out->bytes, data, bytes);
    out->bytes += bytes;
    return true;
}

static bool introduce(const struct ucx *ucx, int way, bool same_host, struct handshake *out,
                      struct error *error)
{
    /* Containers of one machine are separate hosts, and must not meet in shared memory. */
    ucp_worker_attr_t worker = {
        .field_mask = UCP_WORKER_ATTR_FIELD_ADDRESS | UCP_WORKER_ATTR_FIELD_ADDRESS_FLAGS,
        .address_flags = same_host ? 0 : UCP_WORKER_ADDRESS_FLAG_NET_ONLY,
    };
    if (!ucx_ok(ucp_worker_query(ucx->workers[way], &worker), "ucp_worker_query", error))
        return false;
    struct contents contents = {.worker_bytes = worker.address_length};
    out->bytes = sizeof contents;
    bool packed = append(out, worker.address, worker.address_length, error);
    ucp_worker_release_address(ucx->workers[way], worker.address);

    for (int i = 0; packed && i < REGION_COUNT; i++) {
        void *key;
        if (!ucx->regions[i].address)
            continue;
        contents.addresses[i] = (uintptr_t)ucx->regions[i].address;
        if (!ucx_ok(
                ucp_rkey_pack(ucx->context, ucx->regions[i].handle, &key, &contents.key_bytes[i]),
                "ucp_rkey_pack", error))
            return false;
        packed = append(out, key, contents.key_bytes[i], error);
        ucp_rkey_buffer_release(key);
    }
    memcpy(out->data, &contents, sizeof contents);
    return packed;
}

static void on_peer_failure(void *connection, ucp_ep_h endpoint, ucs_status_t status)
{
    (void)endpoint;
    ((struct connection *)connection)->status = status;
}

static bool meet(struct ucx *ucx, int way, struct peer *peer, const struct handshake *in,
                 struct error *error)
{
    struct connection *connection = calloc(1, sizeof *connection);
    if (!connection)
        return ucx_ok(UCS_ERR_NO_MEMORY, "calloc", error);
    if (way)
        ((struct connection *)peer->connection)->other_way = connection;
    else
        peer->connection = connection;
    connection->worker = ucx->workers[way];
    connection->next = ucx->connections;
    ucx->connections = connection;

    struct contents contents;
    memcpy(&contents, in->data, sizeof contents);
    const unsigned char *next = in->data + sizeof contents;
    /* Asking to survive a peer's failure would rule out shared memory, which has no need to. */
    ucp_ep_params_t parameters = {
        .field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS | UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE |
                      UCP_EP_PARAM_FIELD_ERR_HANDLER,
        .address = (const ucp_address_t *)next,
        .err_mode = peer->same_host ? UCP_ERR_HANDLING_MODE_NONE : UCP_ERR_HANDLING_MODE_PEER,
        .err_handler = {on_peer_failure, connection},
    };
    if (!ucx_ok(ucp_ep_create(connection->worker, &parameters, &connection->endpoint),
                "ucp_ep_create", error))
        return false;
    next += contents.worker_bytes;
    for (int i = 0; i < REGION_COUNT; next += contents.key_bytes[i++]) {
        connection->addresses[i] = contents.addresses[i];
        if (contents.addresses[i] &&
            !ucx_ok(ucp_ep_rkey_unpack(connection->endpoint, next, &connection->keys[i]),
                    "ucp_ep_rkey_unpack", error))
            return false;
    }
    return true;
}

enum connect_result ucx_connect(void *transport, struct peer *peer, int step,
                                const struct handshake *in, struct handshake *out,
                                struct error *error)
{
    struct ucx *ucx = transport;
    /* Step n introduces the worker of way n, and meets the one of the step before. */
    if (step > 0 && !meet(ucx, step - 1, peer, in, error))
        return CONNECT_FAILED;
    if (step == (peer->both_ways ? 2 : 1))
        return CONNECT_DONE;
    return start_worker(ucx, step, error) && introduce(ucx, step, peer->same_host, out, error)
               ? CONNECT_AGAIN
               : CONNECT_FAILED;
}

/* Closing endpoints one by one needs live peers. Destroying the worker does not. */
void ucx_disconnect(void *transport)
{
    struct ucx *ucx = transport;
    for (struct connection *connection = ucx->connections; connection;
         connection = connection->next)
        for (int i = 0; i < REGION_COUNT; i++)
            if (connection->keys[i])
                ucp_rkey_destroy(connection->keys[i]);
    for (int way = 0; way < MAX_WAYS; way++) {
        if (ucx->workers[way])
            ucp_worker_destroy(ucx->workers[way]);
        ucx->workers[way] = nullptr;
    }
    while (ucx->connections) {
        struct connection *connection = ucx->connections;
        ucx->connections = connection->next;
        free(connection);
    }
}
