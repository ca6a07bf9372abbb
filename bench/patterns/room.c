#include "bench/patterns/room.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "report/alloc.h"

enum {
    LEAST_GIVEN_SHARE = 4 << 20, /* bytes: sharing makes a size from -b no smaller */
    LEAST_MESSAGE = 32 << 10,
    PAGE = 4096,
};
/*
 * Seconds. Beside a message this long the cost of starting one is lost, and a longer one's
 * handshake can wait behind the other way's data. A full queue of batches this long outlasts a
 * round trip through full switch buffers.
 */
static const double LONG_MESSAGE = 0.002, LONG_BATCH = 0.008;
/* Even below LEAST_MESSAGE, or a turn of many flows on a slow link sees only a few of each. */
static const double LONGEST_MESSAGE = 0.04;

/* Flows of different spans use different buffers, and a team has one. */
static size_t buffer_of(const struct attempt *flow, uint32_t endpoint)
{
    return (size_t)(span_has_team(flow->kind->span) ? 0 : endpoint) * SPAN_COUNT + flow->kind->span;
}

static bool takes_room(const struct attempt *flow)
{
    return flow->kind->quantity != QUANTITY_LATENCY;
}

uint32_t room_sharers(const struct attempt *flows, size_t count, uint32_t endpoint_count)
{
    uint32_t (*users)[SIDE_COUNT] = allocate((size_t)endpoint_count * SPAN_COUNT, sizeof *users);
    uint32_t most = 1;
    for (const struct attempt *flow = flows; flow < flows + count; flow++) {
        if (!takes_room(flow))
            continue;
        uint32_t sending = ++users[buffer_of(flow, flow->pair.src)][SIDE_SENDING];
        uint32_t receiving = ++users[buffer_of(flow, flow->pair.dst)][SIDE_RECEIVING];
        most = MAX(most, MAX(sending, receiving));
    }
    free(users);
    return most;
}

/* A flow needs its window and as much again for the load. Between peers half a buffer is ample. */
uint32_t room_receive_factor(const struct options *options, enum span span, uint32_t sharers)
{
    uint64_t given = options->message_bytes;
    if (!given)
        return span == SPAN_PEERS ? 1 : 2;
    return 2 * (uint32_t)howmany(sharers * MIN(given, LEAST_GIVEN_SHARE), given);
}

static uint64_t power_of_two_within(double bytes)
{
    return (uint64_t)exp2(floor(log2(fmax(bytes, 1))));
}

static uint64_t window_for(const struct session *session, enum span span, int class,
                           uint32_t sharers)
{
    uint64_t capacity = session->plan.capacity[class], share = capacity / sharers;
    if (!session->options.message_bytes)
        return power_of_two_within((double)share / (span == SPAN_PEERS ? 2 : 1));
    return sharers == 1 ? capacity : MAX(share - share % PAGE, MIN(capacity, LEAST_GIVEN_SHARE));
}

/* `rate` is the flow's fair share, in bytes a second. */
static uint64_t message_for(double rate)
{
    uint64_t least = MIN(MAX(power_of_two_within(rate * LONGEST_MESSAGE), PAGE), LEAST_MESSAGE);
    return MAX(power_of_two_within(rate * LONG_MESSAGE), least);
}

static void size_flow(const struct runner *runner, struct attempt *flow, uint32_t sharers)
{
    const struct session *session = runner->session;
    int class = runner_class_of(runner, flow);
    uint64_t window = takes_room(flow) ? window_for(session, flow->kind->span, class, sharers)
                                       : session->plan.capacity[class];
    double rate = takes_room(flow) ? runner->trial_rate[class] * 1e9 / sharers : 0;
    flow->share = (struct share){.sharers = sharers, .room = window, .message_bytes = window};
    if (rate > 0 && !session->options.message_bytes)
        flow->share.message_bytes = MIN(window, message_for(rate));
    flow->share.least_batch = (uint32_t)(rate * LONG_BATCH / (double)flow->share.message_bytes);
}

static int by_room(const void *left, const void *right)
{
    const struct attempt *a = left, *b = right;
    if (a->share.room != b->share.room)
        return a->share.room < b->share.room ? -1 : 1;
    return memcmp(&a->pair, &b->pair, sizeof a->pair);
}

void room_divide(const struct runner *runner, struct attempt *flows, size_t count)
{
    uint32_t endpoint_count = runner->map->endpoint_count;
    uint32_t sharers = room_sharers(flows, count, endpoint_count);
    for (struct attempt *flow = flows; flow < flows + count; flow++)
        size_flow(runner, flow, sharers);
    /* The small ones first, since their classes have the small buffers. */
    qsort(flows, count, sizeof *flows, by_room);
    uint64_t *used = allocate((size_t)endpoint_count * SPAN_COUNT, sizeof *used);
    for (struct attempt *flow = flows; flow < flows + count; flow++)
        if (takes_room(flow)) {
            uint64_t *next = &used[buffer_of(flow, flow->pair.dst)];
            flow->share.offset = *next;
            *next += 2 * flow->share.room;
        }
    free(used);
}
