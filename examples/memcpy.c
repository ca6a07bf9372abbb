/*
 * A whole plugin. Each endpoint keeps its buffers in a memory file, which its peers on the host
 * map, and a message is one memcpy(). To try it with meshbw installed in PREFIX:
 *
 *     export PKG_CONFIG_PATH=PREFIX/lib/pkgconfig
 *     cc -std=c23 -O2 -shared -fPIC $(pkg-config --cflags meshbw) memcpy.c \
 *         -o "$(pkg-config --variable=plugindir meshbw)/memcpy.so"
 *     mpirun -n 2 meshbw --transport memcpy -t mesh_write mesh_read
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#include <meshbw/plugin.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* An endpoint's file: its send buffer, then its receive buffer. */
struct region {
    char *start;
    size_t send_bytes, bytes;
};

struct endpoint {
    int file;
    struct region own, peers[MAX_PEERS];
    int peer_count;
};

static bool map(struct region *region, int file, struct error *error)
{
    void *start = mmap(nullptr, region->bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    region->start = start == MAP_FAILED ? nullptr : start;
    return region->start || fail(error, ERROR_UNSUPPORTED, "mmap: %m");
}

static void *open_endpoint(const struct transport_setup *setup, struct card *out,
                           struct error *error)
{
    (void)setup, (void)out;
    struct endpoint *endpoint = calloc(1, sizeof *endpoint);
    if (endpoint && (endpoint->file = memfd_create("buffers", MFD_CLOEXEC)) >= 0)
        return endpoint;
    fail(error, ERROR_UNSUPPORTED, "cannot make a memory file: %m");
    free(endpoint);
    return nullptr;
}

static enum path_answer path(const struct site *src, const struct site *dst, enum span span,
                             struct path *out, struct error *why)
{
    if (span != SPAN_PEERS || src->host != dst->host || src->device.kind != MEMORY_HOST) {
        fail(why, ERROR_UNSUPPORTED, "memcpy joins the host memory of ranks on one host");
        return PATH_NONE;
    }
    *out = (struct path){.class_name = "shm",
                         .cached = true,
                         .resource_count = 1,
                         .resources = {{src->host, "memory"}}};
    return PATH_FOUND;
}

static bool attach(void *transport, const struct buffer_pair *device, struct buffer_pair *host,
                   struct error *error)
{
    (void)device;
    struct endpoint *endpoint = transport;
    struct region *own = &endpoint->own;
    *own = (struct region){nullptr, host->send.bytes, host->send.bytes + host->receive.bytes};
    if (ftruncate(endpoint->file, (off_t)own->bytes) != 0)
        return fail(error, ERROR_UNSUPPORTED, "ftruncate: %m");
    if (!map(own, endpoint->file, error))
        return false;
    host->send.address = own->start;
    host->receive.address = own->start + own->send_bytes;
    return true;
}

/* Step 0 hands over the file and its sizes, and step 1 maps the peer's. */
static enum connect_result connect_peer(void *transport, struct peer *peer, int step,
                                        const struct handshake *in, struct handshake *out,
                                        struct error *error)
{
    struct endpoint *endpoint = transport;
    if (peer->purpose == PURPOSE_PROBE)
        return CONNECT_DONE;
    if (step == 0) {
        out->fds[out->fd_count++] = endpoint->file;
        memcpy(out->data, &endpoint->own, out->bytes = sizeof endpoint->own);
        return CONNECT_AGAIN;
    }
    peer->connection = memcpy(&endpoint->peers[endpoint->peer_count], in->data, in->bytes);
    if (!map(peer->connection, in->fds[0], error))
        return CONNECT_FAILED;
    endpoint->peer_count++;
    return CONNECT_DONE;
}

static void disconnect(void *transport)
{
    struct endpoint *endpoint = transport;
    while (endpoint->peer_count) {
        const struct region *peer = &endpoint->peers[--endpoint->peer_count];
        munmap(peer->start, peer->bytes);
    }
}

static bool begin(void *transport, struct flow *flow, struct error *error)
{
    (void)transport;
    flow->state = nullptr;
    return flow->operation != OPERATION_PINGPONG ||
           fail(error, ERROR_UNSUPPORTED, "memcpy measures no latency");
}

/* The copy is over when this returns. flow->state tells poll() so. */
static bool post(void *transport, struct flow *flow, const struct batch *batch, struct error *error)
{
    (void)error;
    const struct region *own = &((struct endpoint *)transport)->own, *peer = flow->peer->connection;
    const struct region *from = flow->operation == OPERATION_WRITE ? own : peer;
    const struct region *to = flow->operation == OPERATION_WRITE ? peer : own;
    for (uint64_t i = batch->first; i < batch->first + batch->count; i++) {
        size_t offset = i * flow->message_bytes % flow->window_bytes;
        memcpy(to->start + to->send_bytes + batch->receive_base + offset, from->start + offset,
               flow->message_bytes);
    }
    atomic_thread_fence(memory_order_seq_cst); /* delivered means visible to the peer */
    flow->state = flow;
    return true;
}

static enum poll_result poll_flow(void *transport, struct flow *flow, uint64_t *device_ns,
                                  struct error *error)
{
    (void)transport, (void)device_ns, (void)error;
    bool copied = flow->state;
    flow->state = nullptr;
    return copied ? POLL_DELIVERED : POLL_IDLE;
}

static void end(void *transport, struct flow *flow, struct route *out)
{
    (void)transport, (void)flow, (void)out;
}

static void close_endpoint(void *transport)
{
    struct endpoint *endpoint = transport;
    if (endpoint->own.start)
        munmap(endpoint->own.start, endpoint->own.bytes);
    close(endpoint->file);
    free(endpoint);
}

static const struct transport_ops transport_ops = {
    .latency = OPERATION_PINGPONG,
    .depth = 1,
    .max_batch = 1 << 16,
    .open = open_endpoint,
    .path = path,
    .attach = attach,
    .connect = connect_peer,
    .disconnect = disconnect,
    .begin = begin,
    .post = post,
    .poll = poll_flow,
    .end = end,
    .close = close_endpoint,
};

const struct plugin meshbw_plugin = {
    .abi = PLUGIN_ABI,
    .name = "memcpy",
    .summary = "memcpy() between the ranks of a host",
    .transport = &transport_ops,
};
