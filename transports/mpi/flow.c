/*
 * The driving end announces each batch in a header, so the serving end needs to know nothing in
 * advance. After a write the receiver acknowledges: a finished send proves only a full buffer.
 */
#include <limits.h>
#include <mpi.h>
#include <stdlib.h>

#include "transports/mpi/mpi_transport.h"
#include "transports/pingpong.h"

enum tag_kind { TAG_HEADER, TAG_DATA, TAG_ACKNOWLEDGEMENT, TAG_PING, TAG_KINDS };
enum { SPINS = 64, ECHOES_PER_POLL = 1024 };

/* 32767 is the highest tag that every MPI accepts. */
_Static_assert(MAX_DEVICES *MAX_DEVICES *TAG_KINDS <= 32767, "tags must fit");

struct pending {
    struct batch header;
    int count;
    MPI_Request requests[MPI_MAX_BATCH + 2];
};

struct flow_state {
    const struct mpi_card *own, *peer;
    struct buffer_pair buffers;
    uint64_t posted, delivered;
    struct pending batches[MAX_BATCHES];
    MPI_Request incoming; /* a header, a ping or an echo */
    struct batch header;
    uint64_t word;
    struct pingpong game;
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

/* This end's sends or receives for a batch. */
static struct pending *start_batch(const struct flow *flow, const struct batch *batch)
{
    struct flow_state *state = flow->state;
    struct pending *pending = &state->batches[state->posted++ % MAX_BATCHES];
    pending->header = *batch;
    pending->count = 0;
    if (flow->drives)
        start_send(state, &pending->header, sizeof pending->header, TAG_HEADER,
                   &pending->requests[pending->count++]);
    bool sends = flow->drives == (flow->operation == OPERATION_WRITE);
    for (uint64_t i = batch->first; i < batch->first + batch->count; i++) {
        size_t offset = i * flow->message_bytes % flow->window_bytes;
        MPI_Request *request = &pending->requests[pending->count++];
        if (sends)
            start_send(state, (char *)state->buffers.send.address + offset, flow->message_bytes,
                       TAG_DATA, request);
        else
            start_receive(state,
                          (char *)state->buffers.receive.address + batch->receive_base + offset,
                          flow->message_bytes, TAG_DATA, request);
    }
    return pending;
}

bool mpi_post(void *transport, struct flow *flow, const struct batch *batch, struct error *error)
{
    (void)transport, (void)error;
    struct flow_state *state = flow->state;
    if (flow->operation == OPERATION_PINGPONG) {
        pingpong_start(&state->game, batch);
        return true;
    }
    struct pending *pending = start_batch(flow, batch);
    if (flow->operation == OPERATION_WRITE)
        start_receive(state, NULL, 0, TAG_ACKNOWLEDGEMENT, &pending->requests[pending->count++]);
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

enum poll_result mpi_poll(void *transport, struct flow *flow, uint64_t *device_ns,
                          struct error *error)
{
    (void)transport, (void)device_ns;
    struct flow_state *state = flow->state;
    if (flow->operation == OPERATION_PINGPONG)
        return poll_pingpong(flow, error);
    bool announced = !flow->drives && state->posted - state->delivered < MAX_BATCHES &&
                     await(state, &state->header, sizeof state->header, TAG_HEADER, 1);
    if (announced)
        start_batch(flow, &state->header);

    struct pending *oldest = &state->batches[state->delivered % MAX_BATCHES];
    int finished = 0;
    if (state->delivered < state->posted)
        MPI_Testall(oldest->count, oldest->requests, &finished, MPI_STATUSES_IGNORE);
    state->delivered += finished;
    if (finished && flow->drives)
        return POLL_DELIVERED;
    if (finished && flow->operation == OPERATION_WRITE)
        send_now(state, NULL, 0, TAG_ACKNOWLEDGEMENT);
    return announced || finished ? POLL_BUSY : POLL_IDLE;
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
    for (; state->delivered < state->posted; state->delivered++) {
        struct pending *pending = &state->batches[state->delivered % MAX_BATCHES];
        MPI_Waitall(pending->count, pending->requests, MPI_STATUSES_IGNORE);
    }
    snprintf(out->path, sizeof out->path, "library");
    route_remark(out, flow->peer->same_host ? "MPI chose the path within the host"
                                            : "MPI chose the path between hosts");
    route_remark(out, flow->operation == OPERATION_READ ? "send and receive, on request"
                                                        : "send and receive");
    if (mpi->device.send.address && !flow->through_host && flow->operation == OPERATION_PINGPONG)
        route_remark(out, "through host memory");
    free(state);
}
