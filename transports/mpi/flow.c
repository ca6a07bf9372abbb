/*
 * The driving end announces each batch in a header, so the serving end needs to know nothing in
 * advance. After a write the receiver acknowledges: a finished send proves only a full buffer.
 */
#include <limits.h>
#include <mpi.h>
#include <stdlib.h>

#include "transports/cause_words.h"
#include "transports/mpi/mpi_transport.h"
#include "transports/pingpong.h"
#include "transports/tcp_backlog.h"

enum tag_kind { TAG_HEADER, TAG_DATA, TAG_ACKNOWLEDGEMENT, TAG_PING, TAG_KINDS };
enum { SPINS = 64, ECHOES_PER_POLL = 1024 };

/* 32767 is the highest tag that every MPI accepts. */
static_assert(MAX_DEVICES * MAX_DEVICES * TAG_KINDS <= 32767, "tags must fit");

/*
 * Batches whose sends the library may hold. It sends in order, so any more would only delay the
 * headers and acknowledgements of a flow the other way.
 */
enum { SEND_AHEAD = 4 };

struct pending {
    struct batch header;
    MPI_Request control[2]; /* at the driving end: the header, and a write's acknowledgement */
    MPI_Request data[MPI_MAX_BATCH];
};

struct flow_state {
    const struct mpi_card *own, *peer;
    struct buffer_pair buffers;
    /* Batches that are known, whose data was handed to the library, was moved, and is done with. */
    uint64_t known, started, moved, delivered;
    struct pending batches[MAX_BATCHES];
    MPI_Request incoming; /* a header, a ping or an echo */
    struct batch header;
    uint64_t word;
    struct pingpong game;
    bool backlog_limited;
};

static int tag(const struct mpi_card *from, const struct mpi_card *to, enum tag_kind kind)
{
    return (from->slot * MAX_DEVICES + to->slot) * TAG_KINDS + (int)kind;
}

/* Sizes are in 8-byte words, so that an int counts up to 16 GiB. */
static void start_send(const struct flow_state *state, const void *data, size_t bytes,
                       enum tag_kind kind, MPI_Request *request)
{
    MPI_Isend(data, (int)(bytes / 8), MPI_UINT64_T, state->peer->rank,
              tag(state->own, state->peer, kind), MPI_COMM_WORLD, request);
}

static void start_receive(const struct flow_state *state, void *data, size_t bytes,
                          enum tag_kind kind, MPI_Request *request)
{
    MPI_Irecv(data, (int)(bytes / 8), MPI_UINT64_T, state->peer->rank,
              tag(state->peer, state->own, kind), MPI_COMM_WORLD, request);
}

/* A message this short is sent without waiting for the receiver. */
static void send_now(const struct flow_state *state, const void *data, size_t bytes,
                     enum tag_kind kind)
{
    MPI_Send(data, (int)(bytes / 8), MPI_UINT64_T, state->peer->rank,
             tag(state->own, state->peer, kind), MPI_COMM_WORLD);
}

bool mpi_begin(void *transport, struct flow *flow, struct error *error)
{
    const struct mpi_transport *mpi = transport;
    if (flow->operation != OPERATION_PINGPONG && flow->message_bytes / 8 > INT_MAX)
        return fail(error, ERROR_UNSUPPORTED, "an MPI message is under 16 GiB; give a smaller -b");
    struct flow_state *state = flow->state = calloc(1, sizeof *state);
    if (!state)
        return fail(error, ERROR_FAILED, "out of memory");
    state->own = &mpi->card;
    state->peer = mpi_card_of(&flow->peer->site);
    state->buffers = mpi->device.send.address && !flow->through_host ? mpi->device : mpi->host;
    state->incoming = MPI_REQUEST_NULL;
    return true;
}

static struct pending *batch_at(const struct flow *flow, uint64_t number)
{
    return &((struct flow_state *)flow->state)->batches[number % MAX_BATCHES];
}

static struct pending *add_batch(const struct flow *flow, const struct batch *batch)
{
    struct pending *pending = batch_at(flow, ((struct flow_state *)flow->state)->known++);
    pending->header = *batch;
    pending->control[0] = pending->control[1] = MPI_REQUEST_NULL;
    return pending;
}

static bool is_sender(const struct flow *flow)
{
    return flow->drives == (flow->operation == OPERATION_WRITE);
}

static void start_data(const struct flow *flow, struct pending *pending)
{
    struct flow_state *state = flow->state;
    const struct batch *batch = &pending->header;
    if (batch_is_load(flow, batch))
        tcp_limit_backlog(&state->backlog_limited, true);
    if (flow->drives && is_sender(flow))
        start_send(state, batch, sizeof *batch, TAG_HEADER, &pending->control[0]);
    char *from = state->buffers.send.address;
    char *to = (char *)state->buffers.receive.address + batch->receive_base;
    for (uint32_t i = 0; i < batch->count; i++) {
        size_t offset = (batch->first + i) * flow->message_bytes % flow->window_bytes;
        if (is_sender(flow))
            start_send(state, from + offset, flow->message_bytes, TAG_DATA, &pending->data[i]);
        else
            start_receive(state, to + offset, flow->message_bytes, TAG_DATA, &pending->data[i]);
    }
}

bool mpi_post(void *transport, struct flow *flow, const struct batch *batch, struct error *error)
{
    (void)transport, (void)error;
    struct flow_state *state = flow->state;
    if (flow->operation == OPERATION_PINGPONG) {
        pingpong_start(&state->game, batch);
        return true;
    }
    struct pending *pending = add_batch(flow, batch);
    if (is_sender(flow))
        start_receive(state, nullptr, 0, TAG_ACKNOWLEDGEMENT, &pending->control[1]);
    else
        start_send(state, &pending->header, sizeof pending->header, TAG_HEADER,
                   &pending->control[0]);
    return true;
}

static bool await(struct flow_state *state, void *data, size_t bytes, enum tag_kind kind, int spins)
{
    if (state->incoming == MPI_REQUEST_NULL)
        start_receive(state, data, bytes, kind, &state->incoming);
    int arrived = 0;
    for (int i = 0; i < spins && !arrived; i++)
        MPI_Test(&state->incoming, &arrived, MPI_STATUS_IGNORE);
    return arrived;
}

static enum poll_result poll_pingpong(struct flow *flow, struct error *error)
{
    struct flow_state *state = flow->state;
    for (int i = 0; !flow->drives; i++) {
        if (i == ECHOES_PER_POLL)
            return POLL_BUSY;
        if (!await(state, &state->word, sizeof state->word, TAG_PING, SPINS))
            return POLL_IDLE;
        send_now(state, &state->word, sizeof state->word, TAG_PING);
    }
    struct pingpong *game = &state->game;
    while (game->next < game->end) {
        if (!game->awaiting)
            send_now(state, &(uint64_t){pingpong_serve(game, flow)}, sizeof(uint64_t), TAG_PING);
        if (!await(state, &state->word, sizeof state->word, TAG_PING, SPINS))
            return POLL_IDLE;
        if (!pingpong_take_echo(game, flow, state->word, error))
            return POLL_FAILED;
        if (game->next == game->end)
            return POLL_DELIVERED;
    }
    return POLL_IDLE;
}

/* Waiting for this behind a flow the other way would leave that flow unfed. */
static void acknowledge(const struct flow_state *state)
{
    MPI_Request request;
    start_send(state, nullptr, 0, TAG_ACKNOWLEDGEMENT, &request);
    MPI_Request_free(&request);
}

static bool are_finished(MPI_Request *requests, uint32_t count)
{
    int finished;
    MPI_Status unused[MPI_MAX_BATCH]; /* GCC warns of MPICH's MPI_STATUSES_IGNORE */
    MPI_Testall((int)count, requests, &finished, unused);
    return finished;
}

enum poll_result mpi_poll(void *transport, struct flow *flow, uint64_t *device_ns,
                          struct error *error)
{
    (void)transport, (void)device_ns;
    struct flow_state *state = flow->state;
    if (flow->operation == OPERATION_PINGPONG)
        return poll_pingpong(flow, error);
    uint64_t steps = state->known + state->started + state->moved;
    if (!flow->drives && state->known - state->moved < MAX_BATCHES &&
        await(state, &state->header, sizeof state->header, TAG_HEADER, 1))
        add_batch(flow, &state->header);
    while (state->started < state->known &&
           (!is_sender(flow) || state->started - state->moved < SEND_AHEAD))
        start_data(flow, batch_at(flow, state->started++));

    struct pending *moving = batch_at(flow, state->moved);
    if (state->moved < state->started && are_finished(moving->data, moving->header.count)) {
        state->moved++;
        if (!flow->drives && !is_sender(flow))
            acknowledge(state);
    }
    if (flow->drives && state->delivered < state->moved &&
        are_finished(batch_at(flow, state->delivered)->control, 2)) {
        state->delivered++;
        return POLL_DELIVERED;
    }
    return state->known + state->started + state->moved > steps ? POLL_BUSY : POLL_IDLE;
}

void mpi_end(void *transport, struct flow *flow, struct route *out)
{
    const struct mpi_transport *mpi = transport;
    struct flow_state *state = flow->state;
    if (state->incoming != MPI_REQUEST_NULL) {
        MPI_Cancel(&state->incoming);
        MPI_Wait(&state->incoming, MPI_STATUS_IGNORE);
    }
    /* Sends whose data has arrived, though this end has not yet heard so. */
    for (; state->moved < state->started; state->moved++) {
        struct pending *pending = batch_at(flow, state->moved);
        for (uint32_t i = 0; i < pending->header.count; i++)
            MPI_Wait(&pending->data[i], MPI_STATUS_IGNORE);
    }
    tcp_limit_backlog(&state->backlog_limited, false);
    snprintf(out->path, sizeof out->path, "library");
    route_remark(out, flow->peer->same_host ? "MPI chose the path within the host"
                                            : "MPI chose the path between hosts");
    route_remark(out, flow->operation == OPERATION_READ ? WORDS_TWO_SIDED ", on request"
                                                        : WORDS_TWO_SIDED);
    if (mpi->device.send.address && !flow->through_host)
        route_remark(out, flow->operation == OPERATION_PINGPONG
                              ? "through host memory"
                              : "MPI may stage it in host memory");
    free(state);
}
