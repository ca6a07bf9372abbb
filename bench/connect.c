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
    struct command command = {
        .envelope.kind = COMMAND_CONNECT,
        .timeout = CONNECT_TIMEOUT,
        .connect = {.transport = side->transport,
                    .step = step,
                    .serial = fleet->serial,
                    .peer = sites[side->peer],
                    .same_host = sites[side->peer].host == sites[endpoint].host,
                    .both_ways = fleet->buffers.with_scratch,
                    .mailbox = fleet->workers[side->peer].opened.mailbox},
    };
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
    for (const struct job *job = jobs; job < jobs + count; job++)
        if (needs_connection(fleet, job) &&
            (fleet->workers[job->pair.src].peer_count == MAX_PEERS ||
             fleet->workers[job->pair.dst].peer_count == MAX_PEERS))
            fleet_disconnect_all(fleet);
}

static void open_side(struct fleet *fleet, struct side *sides, uint32_t own, uint32_t peer,
                      int transport)
{
    fleet->workers[own].peers[fleet->workers[own].peer_count++] = (uint16_t)peer;
    sides[own].active = true;
    sides[own].peer = (int)peer;
    sides[own].transport = transport;
}

bool connect_jobs(struct fleet *fleet, struct job *jobs, int count)
{
    make_room(fleet, jobs, count);
    struct side *sides = allocate(fleet->placement.endpoint_count, sizeof *sides);
    for (const struct job *job = jobs; job < jobs + count; job++)
        if (needs_connection(fleet, job)) {
            open_side(fleet, sides, job->pair.src, job->pair.dst, job->transport);
            open_side(fleet, sides, job->pair.dst, job->pair.src, job->transport);
        }
    for (int step = 0; run_step(fleet, sides, step);)
        step++;

    bool all_connected = true;
    for (struct job *job = jobs; job < jobs + count; job++) {
        const struct error *error = &sides[job->pair.src].error;
        if (!*error->text)
            error = &sides[job->pair.dst].error;
        if (*error->text && !job->report.failed) {
            job->report.failed = true;
            job->report.error = *error;
            all_connected = false;
        }
    }
    for (int i = 0; i < fleet->placement.endpoint_count; i++)
        free(sides[i].out);
    free(sides);
    return all_connected;
}
