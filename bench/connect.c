#include "bench/connect.h"

#include <stdlib.h>
#include <string.h>

#include "report/alloc.h"

static const double CONNECT_TIMEOUT = 30; /* seconds, for one step */
enum { MAX_STEPS = 8 };

/* An endpoint's side of a handshake. */
struct side {
    bool active, done;
    int peer, transport;
    struct handshake *out; /* from its last step; only as long as its data */
    struct error error;
};

static bool needs_connection(const struct fleet *fleet, const struct job *job)
{
    const struct fleet_worker *worker = &fleet->workers[job->pair.src];
    for (int i = 0; i < worker->peer_count; i++)
        if (worker->peers[i] == job->pair.dst)
            return false;
    return !job->report.failed && job->pair.src != job->pair.dst;
}

static size_t size_of(const struct handshake *handshake)
{
    return offsetof(struct handshake, data) + handshake->bytes;
}

static void send_step(struct fleet *fleet, const struct side *sides, int endpoint, int step)
{
    const struct side *side = &sides[endpoint];
    const struct site *sites = fleet->transports[side->transport].sites;
    /* Clearing the whole of a command would cost more than the rest of the step. */
    struct command command;
    memset(&command, 0, offsetof(struct command, connect.in.data));
    command.envelope.kind = COMMAND_CONNECT;
    command.timeout = CONNECT_TIMEOUT;
    struct connect_order *order = &command.connect;
    order->transport = side->transport;
    order->step = step;
    order->serial = fleet->serial;
    order->peer = sites[side->peer];
    order->same_host = order->peer.host == sites[endpoint].host;
    order->both_ways = fleet->both_ways;
    order->purpose = fleet->purpose;
    order->mailbox = fleet->workers[side->peer].opened.mailbox;
    if (sides[side->peer].out)
        memcpy(&command.connect.in, sides[side->peer].out, size_of(sides[side->peer].out));
    command.envelope.bytes = BYTES_BEFORE(&command, connect.in.data[command.connect.in.bytes]);
    fleet_send(fleet, endpoint, &command);
}

/* Returns whether any pair has steps left. */
static bool run_step(struct fleet *fleet, struct side *sides, int step)
{
    fleet->serial++;
    for (int i = 0; i < fleet->placement.endpoint_count; i++)
        if (sides[i].active)
            send_step(fleet, sides, i, step);
    for (const struct reply *reply; (reply = fleet_receive(fleet));) {
        struct side *side = &sides[reply->envelope.endpoint];
        if (reply->failed) {
            fleet_locate(fleet, reply->envelope.endpoint, &reply->error, &side->error);
            continue;
        }
        size_t bytes = size_of(&reply->connect.out);
        side->out = memcpy(reallocate(side->out, 1, bytes), &reply->connect.out, bytes);
        side->done = reply->connect.done;
        if (!side->done && step == MAX_STEPS)
            fail(&side->error, ERROR_FAILED, "the handshake took more than %d steps", MAX_STEPS);
    }
    bool more = false;
    for (struct side *side = sides; side < sides + fleet->placement.endpoint_count; side++) {
        side->active &= !side->done && !*side->error.text && !*sides[side->peer].error.text;
        more |= side->active;
    }
    return more && !fleet_is_broken(fleet);
}

/* Dropping all at once keeps both ends in step, and a tournament seldom returns to a peer. */
static void make_room(struct fleet *fleet, const struct job *jobs, int count)
{
    int *added = allocate(fleet->placement.endpoint_count, sizeof *added);
    bool is_full = false, both_ways = fleet->both_ways;
    for (const struct job *job = jobs; job < jobs + count; job++) {
        uint32_t src = job->pair.src, dst = job->pair.dst;
        both_ways |= job->flow.way;
        if (needs_connection(fleet, job))
            is_full |= fleet->workers[src].peer_count + ++added[src] > MAX_PEERS ||
                       fleet->workers[dst].peer_count + ++added[dst] > MAX_PEERS;
    }
    free(added);
    if (is_full || both_ways != fleet->both_ways)
        fleet_disconnect_all(fleet);
    fleet->both_ways = both_ways;
}

static void open_side(struct fleet *fleet, struct side *sides, uint32_t own, uint32_t peer,
                      int transport)
{
    fleet->workers[own].peers[fleet->workers[own].peer_count++] = (uint16_t)peer;
    sides[own].active = true;
    sides[own].peer = (int)peer;
    sides[own].transport = transport;
}

/* A worker that was lost takes its other jobs with it. Returns whether the job stands. */
static bool settle(const struct fleet *fleet, const struct side *sides, struct job *job)
{
    uint32_t ends[] = {job->pair.src, job->pair.dst};
    for (int i = 0; i < 2; i++) {
        const struct side *side = &sides[ends[i]];
        if (*side->error.text &&
            ((uint32_t)side->peer == ends[!i] || fleet->workers[ends[i]].state != WORKER_READY)) {
            job->report.failed = true;
            job->report.error = side->error;
            return false;
        }
    }
    return true;
}

/* Gives each endpoint one more peer at most. Returns whether any needed one. */
static bool connect_some(struct fleet *fleet, struct job *jobs, int count, bool *all_connected)
{
    struct side *sides = allocate(fleet->placement.endpoint_count, sizeof *sides);
    bool any = false;
    for (const struct job *job = jobs; job < jobs + count; job++)
        if (!sides[job->pair.src].active && !sides[job->pair.dst].active &&
            needs_connection(fleet, job)) {
            open_side(fleet, sides, job->pair.src, job->pair.dst, job->transport);
            open_side(fleet, sides, job->pair.dst, job->pair.src, job->transport);
            any = true;
        }
    for (int step = 0; any && run_step(fleet, sides, step);)
        step++;
    for (struct job *job = jobs; job < jobs + count; job++)
        *all_connected &= job->report.failed || settle(fleet, sides, job);
    for (int i = 0; i < fleet->placement.endpoint_count; i++)
        free(sides[i].out);
    free(sides);
    return any;
}

bool connect_jobs(struct fleet *fleet, struct job *jobs, int count)
{
    make_room(fleet, jobs, count);
    bool all_connected = true;
    while (connect_some(fleet, jobs, count, &all_connected) && !fleet_is_broken(fleet))
        continue;
    return all_connected;
}
