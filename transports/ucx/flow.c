/* Moving batches. */
#include <stdlib.h>

#include "transports/pingpong.h"
#include "transports/tcp_backlog.h"
#include "transports/ucx/route.h"
#include "transports/ucx/ucx.h"

enum {
    SHARED_MEMORY_LOOKS = 32, /* at a signal, between calls for progress */
    PROGRESS_TURNS = 32,      /* before poll() gives the core a turn */
    ECHOES_PER_POLL = 1024,
};

struct pending {
    struct connection *connection;
    unsigned operations; /* unfinished */
};

struct flow_state {
    uint64_t posted, delivered;
    struct pending batches[MAX_BATCHES];
    struct pingpong game;
    bool backlog_limited;
    uint64_t word; /* the source of a ping or an echo, which is read until the put completes */
};

static struct connection *connection_of(const struct flow *flow)
{
    struct connection *connection = flow->peer->connection;
    return flow->way ? connection->other_way : connection;
}

bool ucx_begin(void *transport, struct flow *flow, struct error *error)
{
    (void)transport;
    flow->state = calloc(1, sizeof(struct flow_state));
    return ucx_ok(flow->state ? UCS_OK : UCS_ERR_NO_MEMORY, "calloc", error);
}

static void on_complete(void *request, ucs_status_t status, void *batch)
{
    struct pending *pending = batch;
    if (pending->connection->status == UCS_OK)
        pending->connection->status = status;
    pending->operations--;
    ucp_request_free(request);
}

static bool track(struct pending *pending, ucs_status_ptr_t request, const char *call,
                  struct error *error)
{
    pending->operations += UCS_PTR_IS_PTR(request);
    return !UCS_PTR_IS_ERR(request) || ucx_ok(UCS_PTR_STATUS(request), call, error);
}

static bool uses_device(const struct ucx *ucx, const struct flow *flow)
{
    return ucx->has_device && !flow->through_host;
}

static bool post_transfers(const struct ucx *ucx, const struct flow *flow,
                           const struct batch *batch, struct pending *pending, struct error *error)
{
    const struct connection *connection = pending->connection;
    bool puts = flow->operation == OPERATION_WRITE;
    bool peer_uses_device = flow->peer->site.device.kind != MEMORY_HOST && !flow->through_host;
    enum region_kind own = payload_region(uses_device(ucx, flow), !puts);
    enum region_kind remote = payload_region(peer_uses_device, puts);
    char *local = ucx->regions[own].address + (puts ? 0 : batch->receive_base);
    uint64_t far = connection->addresses[remote] + (puts ? batch->receive_base : 0);
    ucp_request_param_t parameters = {
        .op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA,
        .cb.send = on_complete,
        .user_data = pending,
    };
    for (uint64_t i = batch->first; i < batch->first + batch->count; i++) {
        size_t offset = i * flow->message_bytes % flow->window_bytes;
        ucs_status_ptr_t request =
            puts ? ucp_put_nbx(connection->endpoint, local + offset, flow->message_bytes,
                               far + offset, connection->keys[remote], &parameters)
                 : ucp_get_nbx(connection->endpoint, local + offset, flow->message_bytes,
                               far + offset, connection->keys[remote], &parameters);
        if (!track(pending, request, puts ? "ucp_put_nbx" : "ucp_get_nbx", error))
            return false;
    }
    /* A put completes when its source may be reused. Only a flush says that it has arrived. */
    return !puts || track(pending, ucp_ep_flush_nbx(connection->endpoint, &parameters),
                          "ucp_ep_flush_nbx", error);
}

bool ucx_post(void *transport, struct flow *flow, const struct batch *batch, struct error *error)
{
    struct flow_state *state = flow->state;
    if (flow->operation == OPERATION_PINGPONG) {
        pingpong_start(&state->game, batch);
        return true;
    }
    if (batch_is_load(flow, batch))
        tcp_limit_backlog(&state->backlog_limited, true);
    struct pending *pending = &state->batches[state->posted++ % MAX_BATCHES];
    *pending = (struct pending){.connection = connection_of(flow)};
    return post_transfers(transport, flow, batch, pending, error);
}

/* The next word is sent only after this one was answered, so one source word is enough. */
static bool signal_peer(const struct flow *flow, size_t offset, uint64_t word, struct error *error)
{
    struct flow_state *state = flow->state;
    const struct connection *connection = connection_of(flow);
    static const ucp_request_param_t parameters = {.op_attr_mask = UCP_OP_ATTR_FIELD_MEMORY_TYPE,
                                                   .memory_type = UCS_MEMORY_TYPE_HOST};
    state->word = word;
    ucs_status_ptr_t request = ucp_put_nbx(connection->endpoint, &state->word, sizeof state->word,
                                           connection->addresses[REGION_SIGNALS] + offset,
                                           connection->keys[REGION_SIGNALS], &parameters);
    if (UCS_PTR_IS_PTR(request))
        ucp_request_free(request);
    return !UCS_PTR_IS_ERR(request) || ucx_ok(UCS_PTR_STATUS(request), "ucp_put_nbx", error);
}

/* Waits a little for the word to differ from `last`, and then updates that. */
static bool await_signal(const struct flow *flow, const volatile uint64_t *signal, uint64_t *last)
{
    /* A put through shared memory needs no progress here, and progress costs a system call. */
    int looks = flow->peer->same_host ? SHARED_MEMORY_LOOKS : 1;
    for (int turn = 0; turn < PROGRESS_TURNS; turn++) {
        for (int i = 0; i < looks; i++) {
            uint64_t word = *signal;
            if (word != *last) {
                *last = word;
                return true;
            }
#ifdef __x86_64__
            /* A tighter loop keeps taking the cache line back from the writer. */
            __builtin_ia32_pause();
#endif
        }
        ucp_worker_progress(connection_of(flow)->worker);
    }
    return false;
}

static enum poll_result poll_pingpong(struct ucx *ucx, struct flow *flow, struct error *error)
{
    struct signals *signals = (struct signals *)ucx->regions[REGION_SIGNALS].address;
    for (int i = 0; !flow->drives; i++) {
        if (i == ECHOES_PER_POLL)
            return POLL_BUSY;
        if (!await_signal(flow, &signals->ping, &ucx->last_ping))
            return POLL_IDLE;
        if (!signal_peer(flow, offsetof(struct signals, echo), ucx->last_ping, error))
            return POLL_FAILED;
    }
    struct pingpong *game = &((struct flow_state *)flow->state)->game;
    while (game->next < game->end) {
        if (!game->awaiting &&
            !signal_peer(flow, offsetof(struct signals, ping), pingpong_serve(game, flow), error))
            return POLL_FAILED;
        uint64_t echo = ucx->last_echo;
        if (!await_signal(flow, &signals->echo, &echo) || !pingpong_echo_is_final(game, flow, echo))
            return POLL_IDLE;
        ucx->last_echo = echo;
        if (!pingpong_take_echo(game, flow, echo, error))
            return POLL_FAILED;
        if (game->next == game->end)
            return POLL_DELIVERED;
    }
    return POLL_IDLE;
}

enum poll_result ucx_poll(void *transport, struct flow *flow, uint64_t *device_ns,
                          struct error *error)
{
    (void)device_ns;
    struct ucx *ucx = transport;
    struct flow_state *state = flow->state;
    const struct connection *connection = connection_of(flow);
    bool moved = flow->operation != OPERATION_PINGPONG && ucp_worker_progress(connection->worker);
    if (!ucx_ok(connection->status, "the UCX connection failed", error))
        return POLL_FAILED;
    if (flow->operation == OPERATION_PINGPONG)
        return poll_pingpong(ucx, flow, error);
    if (state->delivered == state->posted ||
        state->batches[state->delivered % MAX_BATCHES].operations)
        return moved ? POLL_BUSY : POLL_IDLE;
    state->delivered++;
    return POLL_DELIVERED;
}

void ucx_end(void *transport, struct flow *flow, struct route *out)
{
    const struct ucx *ucx = transport;
    const struct connection *connection = connection_of(flow);
    bool is_pingpong = flow->operation == OPERATION_PINGPONG;
    char *info = nullptr;
    size_t bytes;
    FILE *stream =
        flow->drives && connection->status == UCS_OK ? open_memstream(&info, &bytes) : nullptr;
    if (stream) {
        ucp_ep_print_info(connection->endpoint, stream);
        fclose(stream);
        ucx_read_route(info, uses_device(ucx, flow) && !is_pingpong, out);
        free(info);
    }
    if (uses_device(ucx, flow) && is_pingpong)
        route_remark(out, "through host memory");
    tcp_limit_backlog(&((struct flow_state *)flow->state)->backlog_limited, false);
    free(flow->state);
}
