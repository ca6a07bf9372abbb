#include "transports/nvlink/peers.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static_assert((int)SIDE_COUNT <= (int)HANDSHAKE_FDS, "a handshake carries both buffers");

static struct own_buffer own_buffer(const struct buffer *buffer)
{
    if (!buffer->allocation)
        return (struct own_buffer){0};
    const struct mapping *mapping = buffer->allocation;
    return (struct own_buffer){
        .mapping = mapping,
        .offer = {.bytes = buffer->bytes, .mapped_bytes = mapping->bytes},
    };
}

void peers_open(struct peers *peers, const struct context *context, const struct buffer_pair *own,
                const struct host_buffers *host)
{
    *peers = (struct peers){
        .context = context,
        .own = {[SIDE_SEND] = own_buffer(&own->send), [SIDE_RECEIVE] = own_buffer(&own->receive)},
        .own_host = {[SIDE_SEND] = own_buffer(&host->buffers.send),
                     [SIDE_RECEIVE] = own_buffer(&host->buffers.receive)},
        .numa_node = host->numa_node,
    };
}

static bool export_once(struct own_buffer *own, bool same_host, struct error *error)
{
    if (same_host) {
        own->has_fd = own->has_fd || mapping_export_fd(own->mapping, &own->fd, error);
        return own->has_fd;
    }
    own->has_fabric =
        own->has_fabric || mapping_export_fabric(own->mapping, &own->offer.fabric, error);
    return own->has_fabric;
}

static bool make_offers(struct peers *peers, bool same_host, struct handshake *out,
                        struct error *error)
{
    if (!same_host && peers->context->fabric_probe != CUDA_SUCCESS)
        return fail(error, ERROR_UNSUPPORTED, "this GPU cannot share memory with another host");

    struct offers offers = {.numa_node = peers->numa_node};
    out->fd_count = 0;
    for (int side = 0; side < SIDE_COUNT; side++) {
        struct own_buffer *own = &peers->own[side], *own_host = &peers->own_host[side];
        if ((own->mapping && !export_once(own, same_host, error)) ||
            (own_host->mapping && !export_once(own_host, false, error)))
            return false;
        if (own->mapping && same_host)
            out->fds[out->fd_count++] = own->fd;
        offers.device[side] = own->offer;
        offers.host[side] = own_host->offer;
    }
    memcpy(out->data, &offers, sizeof offers);
    out->bytes = sizeof offers;
    return true;
}

static bool take_offers(struct peers *peers, struct peer *peer, const struct handshake *in,
                        struct error *error)
{
    struct offers offers;
    memcpy(&offers, in->data, sizeof offers);
    int buffer_count =
        (offers.device[SIDE_SEND].bytes > 0) + (offers.device[SIDE_RECEIVE].bytes > 0);
    if (in->bytes != sizeof offers || in->fd_count != (peer->same_host ? buffer_count : 0))
        return fail(error, ERROR_FAILED,
                    "the peer's handshake is incomplete; check the limit on open files");

    struct connection *connection = calloc(1, sizeof *connection);
    if (!connection)
        return fail(error, ERROR_FAILED, "out of host memory");
    connection->offers = offers;
    connection->next = peers->connections;
    peers->connections = connection;

    CUdevice device = peers->context->gpu->handle;
    const int *fd = in->fds;
    for (int side = 0; side < SIDE_COUNT; side++) {
        const struct offer *offer = &offers.device[side];
        struct mapping *mapping = &connection->mappings[side];
        if (!offer->bytes)
            continue;
        if (peer->same_host ? !mapping_import_fd(device, *fd++, offer->mapped_bytes, mapping, error)
                            : !mapping_import_fabric(device, offer->fabric, offer->mapped_bytes,
                                                     mapping, error))
            return false;
        *buffer_of_side(&connection->buffers, side) =
            (struct buffer){cuda_pointer(mapping->address), offer->bytes, mapping};
    }
    peer->connection = connection;
    return true;
}

enum connect_result peers_connect(struct peers *peers, struct peer *peer, int step,
                                  const struct handshake *in, struct handshake *out,
                                  struct error *error)
{
    if (step == 0)
        return make_offers(peers, peer->same_host, out, error) ? CONNECT_AGAIN : CONNECT_FAILED;
    return take_offers(peers, peer, in, error) ? CONNECT_DONE : CONNECT_FAILED;
}

bool peers_host_buffer(const struct peers *peers, struct connection *connection, enum side side,
                       struct buffer *out, struct error *error)
{
    const struct offer *offer = &connection->offers.host[side];
    struct mapping *mapping = &connection->host_mappings[side];
    if (!offer->bytes)
        return fail(error, ERROR_UNSUPPORTED, "the peer cannot share its host memory (EGM)");
    if (!mapping->address && !mapping_import_fabric(peers->context->gpu->handle, offer->fabric,
                                                    offer->mapped_bytes, mapping, error))
        return false;
    *out = (struct buffer){cuda_pointer(mapping->address), offer->bytes, mapping};
    return true;
}

void peers_disconnect(struct peers *peers)
{
    while (peers->connections) {
        struct connection *connection = peers->connections;
        peers->connections = connection->next;
        for (int side = 0; side < SIDE_COUNT; side++) {
            mapping_destroy(&connection->mappings[side]);
            mapping_destroy(&connection->host_mappings[side]);
        }
        free(connection);
    }
}

void peers_close(struct peers *peers)
{
    peers_disconnect(peers);
    for (int side = 0; side < SIDE_COUNT; side++)
        if (peers->own[side].has_fd)
            close(peers->own[side].fd);
}
