/* Ping-pong: each end watches a word of its own memory, which the other writes. */
#include "transports/roce/flow.h"

enum {
    SIGNAL_LOOKS = 4096,         /* at a ping or an echo, between looks at the clock: about 1 us */
    WATCH_NS = 50000,            /* longer than a round trip over several switches */
    SOFTWARE_WATCH_NS = 2000000, /* and than one through two kernels */
    ECHOES_PER_POLL = 1024,
};

static int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

/* On a software device, the CPU may be needed by the other end, or by this worker's load. */
static int64_t watch_ns(const struct flow *flow)
{
    if (!flow->stalls)
        return WATCH_NS;
    return flow->peer->same_host || flow->competes ? 0 : SOFTWARE_WATCH_NS;
}

/*
 * Waits a little for the word to differ from `last`, and returns it. After that the core yields the
 * CPU, which would add to a round trip.
 */
static uint64_t watch(const struct flow *flow, const volatile uint64_t *signal, uint64_t last)
{
    int64_t end = now_ns() + watch_ns(flow);
    uint64_t word = last;
    do
        for (int i = 0; i < SIGNAL_LOOKS && word == last; i++)
            word = *signal;
    while (word == last && now_ns() < end);
    return word;
}

static bool has_room(const struct connection *connection)
{
    return connection->queues[0].held < QUEUE_DEPTH;
}

/* Completions are taken while the word is on its way, where they cost no time. */
enum poll_result ping_echo(struct roce *roce, const struct flow *flow, struct error *error)
{
    struct connection *connection = flow->peer->connection;
    for (int i = 0; i < ECHOES_PER_POLL; i++) {
        if (queue_reap(roce, flow, error) < 0)
            return POLL_FAILED;
        uint64_t ping = watch(flow, &signals_of(roce)->ping, roce->last_ping);
        if (ping == roce->last_ping || !has_room(connection))
            return POLL_IDLE;
        roce->last_ping = ping;
        if (!queue_send_word(roce, connection, 0, offsetof(struct signals, echo), ping, error))
            return POLL_FAILED;
    }
    return POLL_BUSY;
}

enum poll_result ping_send(struct roce *roce, const struct flow *flow, struct error *error)
{
    struct connection *connection = flow->peer->connection;
    struct flow_state *state = flow->state;
    struct pingpong *game = &state->game;
    while (game->next < game->end) {
        if (!game->awaiting && has_room(connection) &&
            !queue_send_word(roce, connection, 0, offsetof(struct signals, ping),
                             pingpong_serve(game, flow), error))
            return POLL_FAILED;
        if (queue_reap(roce, flow, error) < 0)
            return POLL_FAILED;
        uint64_t echo = watch(flow, &signals_of(roce)->echo, roce->last_echo);
        if (!game->awaiting || echo == roce->last_echo || !pingpong_echo_is_final(game, flow, echo))
            return POLL_IDLE;
        roce->last_echo = echo;
        if (!pingpong_take_echo(game, flow, echo, error))
            return POLL_FAILED;
        if (game->next == game->end)
            return POLL_DELIVERED;
    }
    return POLL_IDLE;
}
