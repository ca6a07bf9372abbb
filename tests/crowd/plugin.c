/*
 * A plugin for tests of size: every host has MAX_DEVICES tiny devices, whose workers copy straight
 * into each other's memory. Its times are modelled. It is never installed.
 */
#include <sched.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <unistd.h>

#include "kernels/cpu.h"
#include "transports/plugin.h"

enum { BUFFER_BYTES = 4096, NS_PER_BYTE = 1000, SLOW_DEVICE = 7 };

struct unit {
    alignas(MESSAGE_ALIGNMENT) char space[3 * BUFFER_BYTES];
    size_t used;
    bool slow;
    struct buffer_pair buffers;
    uint64_t pending_ns;
};

/* A handshake's data, and then a connection. */
struct address {
    pid_t process;
    char *receive;
};

static int list(struct device out[MAX_DEVICES], struct error *error)
{
    (void)error;
    char host[32] = "";
    gethostname(host, sizeof host - 1);
    for (int i = 0; i < MAX_DEVICES; i++) {
        out[i] = (struct device){
            .kind = MEMORY_CUDA, .ordinal = i, .default_buffer_bytes = BUFFER_BYTES};
        snprintf(out[i].name, sizeof out[i].name, "unit%d", i);
        snprintf(out[i].uuid, sizeof out[i].uuid, "%s-%d", host, i);
    }
    return MAX_DEVICES;
}

/* The planted fault: one device of the host called node1 sends at half rate. */
static void *open_unit(const struct device *device, struct error *error)
{
    static struct unit unit;
    (void)error;
    /* Thousands of workers on a few cores would starve their drivers. */
    sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){0});
    unit.slow = device->ordinal == SLOW_DEVICE && strncmp(device->uuid, "node1-", 6) == 0;
    return &unit;
}

static bool alloc(void *memory, size_t bytes, struct buffer *out, struct error *error)
{
    struct unit *unit = memory;
    *out = (struct buffer){.address = unit->space + unit->used, .bytes = bytes};
    unit->used += bytes;
    return unit->used <= sizeof unit->space || fail(error, ERROR_UNSUPPORTED, "out of memory");
}

static bool fill(void *memory, void *address, size_t bytes, uint64_t key, struct error *error)
{
    (void)memory, (void)error;
    cpu_fill(address, bytes, key);
    return true;
}

static bool check(void *memory, const void *address, size_t bytes, uint64_t key,
                  struct mismatch *out, struct error *error)
{
    (void)memory, (void)error;
    out->words = cpu_check(address, bytes, key, &out->first_offset);
    return true;
}

static bool copy(void *memory, void *to, const void *from, size_t bytes, struct error *error)
{
    (void)memory, (void)error;
    memcpy(to, from, bytes);
    return true;
}

static void forget(void *instance)
{
    (void)instance;
}

static void *open_transport(const struct transport_setup *setup, struct card *out,
                            struct error *error)
{
    (void)out, (void)error;
    return setup->memory;
}

static enum path_answer path(const struct site *src, const struct site *dst, enum span span,
                             struct path *out, struct error *why)
{
    (void)span, (void)why;
    out->class_name = src->host == dst->host ? "near" : "far";
    /* Between hosts, each end has a port of its own. */
    const struct site *ends[] = {src, dst};
    for (int i = 0; i < 2 && src->host != dst->host; i++) {
        struct resource *port = &out->resources[out->resource_count++];
        port->host = ends[i]->host;
        memcpy(port->name, ends[i]->device.name, sizeof port->name - 1);
    }
    return PATH_FOUND;
}

static bool attach(void *transport, const struct buffer_pair *device, struct buffer_pair *host,
                   struct error *error)
{
    (void)host, (void)error;
    ((struct unit *)transport)->buffers = *device;
    return true;
}

static enum connect_result connect_peer(void *transport, struct peer *peer, int step,
                                        const struct handshake *in, struct handshake *out,
                                        struct error *error)
{
    static struct address addresses[MAX_PEERS];
    static unsigned next;
    (void)error;
    struct address own = {getpid(), ((struct unit *)transport)->buffers.receive.address};
    memcpy(out->data, &own, out->bytes = sizeof own);
    if (step)
        peer->connection = memcpy(&addresses[next++ % MAX_PEERS], in->data, sizeof own);
    return step ? CONNECT_DONE : CONNECT_AGAIN;
}

static bool begin(void *transport, struct flow *flow, struct error *error)
{
    (void)transport;
    return flow->operation == OPERATION_WRITE || fail(error, ERROR_UNSUPPORTED, "it only writes");
}

static bool post(void *transport, struct flow *flow, const struct batch *batch, struct error *error)
{
    struct unit *unit = transport;
    const struct address *peer = flow->peer->connection;
    size_t offset = batch->first * flow->message_bytes % flow->window_bytes;
    struct iovec from = {(char *)unit->buffers.send.address + offset, flow->message_bytes};
    struct iovec to = {peer->receive + batch->receive_base + offset, flow->message_bytes};
    unit->pending_ns = flow->message_bytes * NS_PER_BYTE * (unit->slow ? 2 : 1);
    return process_vm_writev(peer->process, &from, 1, &to, 1, 0) >= 0 ||
           fail(error, ERROR_FAILED, "process_vm_writev: %m");
}

static enum poll_result poll_flow(void *transport, struct flow *flow, uint64_t *device_ns,
                                  struct error *error)
{
    (void)flow, (void)error;
    *device_ns = ((struct unit *)transport)->pending_ns;
    ((struct unit *)transport)->pending_ns = 0;
    return *device_ns ? POLL_DELIVERED : POLL_IDLE;
}

static void end(void *transport, struct flow *flow, struct route *out)
{
    (void)transport, (void)flow;
    route_remark(out, "modelled");
}

const struct plugin meshbw_plugin = {
    .abi = PLUGIN_ABI,
    .name = "crowd",
    .summary = "many tiny devices",
    .memory = &(const struct memory_ops){.list = list,
                                         .open = open_unit,
                                         .alloc = alloc,
                                         .fill = fill,
                                         .check = check,
                                         .copy = copy,
                                         .close = forget},
    .transport = &(const struct transport_ops){.latency = OPERATION_CHASE,
                                               .device_clock = true,
                                               .depth = 1,
                                               .max_batch = 1,
                                               .open = open_transport,
                                               .path = path,
                                               .attach = attach,
                                               .connect = connect_peer,
                                               .disconnect = forget,
                                               .begin = begin,
                                               .post = post,
                                               .poll = poll_flow,
                                               .end = end,
                                               .close = forget},
};
