#include "bench/round.h"

#include <math.h>
#include <stdlib.h>

#include "bench/connect.h"
#include "bench/multicast/teams.h"
#include "report/alloc.h"

/* For filling or checking: seconds, and bytes a second. The first touch of a page is slow. */
static const double PAYLOAD_TIMEOUT = 10, LEAST_PAYLOAD_RATE = 50e6;

/* An endpoint's part in the round. */
struct part {
    int count;
    struct job **jobs;
    float crowding;
    bool abandoned; /* its worker was killed */
};

struct round {
    struct fleet *fleet;
    struct part *parts; /* by endpoint */
    int *members;       /* the endpoints that have a part */
    int member_count;
};

static bool drives(const struct job *job, int endpoint)
{
    enum operation operation = job->flow.operation;
    bool from_source = operation == OPERATION_WRITE || operation == OPERATION_PINGPONG;
    return (uint32_t)endpoint == (from_source ? job->pair.src : job->pair.dst);
}

static void join(struct round *round, uint32_t endpoint, struct job *job)
{
    struct part *part = &round->parts[endpoint];
    if (!part->count)
        round->members[round->member_count++] = (int)endpoint;
    part->jobs = reallocate(part->jobs, part->count + 1, sizeof(struct job *));
    part->jobs[part->count++] = job;
}

static void find_crowding(struct round *round)
{
    const struct placement *placement = &round->fleet->placement;
    int *on_machine = allocate(placement->machine_count, sizeof *on_machine);
    int *in_rank = allocate(control_rank_count(round->fleet->control), sizeof *in_rank);
    for (int i = 0; i < round->member_count; i++) {
        on_machine[placement->endpoints[round->members[i]].machine]++;
        in_rank[placement->endpoints[round->members[i]].rank]++;
    }
    for (int i = 0; i < round->member_count; i++) {
        const struct endpoint *at = &placement->endpoints[round->members[i]];
        round->parts[round->members[i]].crowding =
            fmaxf((float)on_machine[at->machine] / (float)placement->machines[at->machine].cores,
                  (float)in_rank[at->rank] / (float)CPU_COUNT(&at->survey->host.cpus));
    }
    free(in_rank);
    free(on_machine);
}

/* Ends that would have nothing to do are spared the message. */
static bool takes_part(const struct part *part, int endpoint, enum command_kind kind)
{
    bool any_driven = false, any_loaded = false, any_competes = false;
    for (int i = 0; i < part->count; i++) {
        any_driven |= drives(part->jobs[i], endpoint);
        any_loaded |= part->jobs[i]->under_load;
        any_competes |= part->jobs[i]->flow.competes;
    }
    if (kind == COMMAND_TALLY)
        return any_driven && any_competes;
    if (kind == COMMAND_LOAD || kind == COMMAND_UNLOAD)
        return any_driven && any_loaded;
    return any_driven || (kind != COMMAND_TIME && kind != COMMAND_TIME_ON);
}

static void send_phase(const struct round *round, int endpoint, enum command_kind kind)
{
    const struct part *part = &round->parts[endpoint];
    const struct endpoint *endpoints = round->fleet->placement.endpoints;
    /* Clearing the room for all MAX_FLOWS would cost more than the rest of the message. */
    struct command command;
    memset(&command, 0, offsetof(struct command, round.flows));
    command.envelope.kind = kind;
    command.round.count = part->count;
    command.envelope.bytes = BYTES_BEFORE(&command, round.flows[part->count]);
    double payload_bytes = 0;
    for (int i = 0; i < part->count; i++) {
        const struct job *job = part->jobs[i];
        struct flow_order *order = &command.round.flows[i];
        /* A flow that waits for its rivals waits for their workers' turns on the core too. */
        bool stretches = job->flow.competes && round->fleet->options->timeout == 0;
        double stretch = stretches ? overcrowding(part->crowding) : 1;
        *order = (struct flow_order){
            .transport = job->transport,
            .flow = job->flow,
            .is_source = job->pair.src == (uint32_t)endpoint,
            .is_destination = job->pair.dst == (uint32_t)endpoint,
            .under_load = job->under_load,
            .burst = job->burst,
            .patience = job->patience * stretch,
            .crowding = part->crowding,
            .same_machine = endpoints[job->pair.src].machine == endpoints[job->pair.dst].machine,
            .least_batch = job->least_batch,
            .repeats = job->repeats,
            .budget = fmin(job->budget, job->timeout / 2),
            .messages = job->report.messages,
        };
        order->flow.drives = drives(job, endpoint);
        order->peer = job->pair.src == job->pair.dst
                          ? -1
                          : (int)(order->is_source ? job->pair.dst : job->pair.src);
        command.timeout = fmax(command.timeout, job->timeout * stretch);
        payload_bytes += (double)job->flow.window_bytes;
    }
    if (kind == COMMAND_ARM || kind == COMMAND_FINISH)
        command.timeout =
            fmax(command.timeout, PAYLOAD_TIMEOUT + payload_bytes / LEAST_PAYLOAD_RATE);
    fleet_send(round->fleet, endpoint, &command);
}

/* After any other failure a transfer may still be in flight, or the device poisoned. */
static bool leaves_workers_sound(const struct error *error)
{
    return error->kind == ERROR_CORRUPT || error->kind == ERROR_UNSUPPORTED;
}

/* The first cause is kept: later ones tend to be its effects. */
static void record_failure(const struct round *round, struct job *job, int endpoint,
                           const struct error *error)
{
    if (!job->report.failed && error->kind == ERROR_FAILED)
        fleet_locate(round->fleet, endpoint, error, &job->report.error);
    else if (!job->report.failed)
        job->report.error = *error;
    job->report.failed = true;
}

/* Returns the job whose failure, if any, means that the endpoint's worker has to be replaced. */
static const struct job *absorb(const struct round *round, const struct reply *reply)
{
    int endpoint = reply->envelope.endpoint;
    const struct part *part = &round->parts[endpoint];
    const struct job *ruin = nullptr;
    for (int i = 0; i < part->count; i++) {
        struct job *job = part->jobs[i];
        const struct flow_report *report = &reply->flows[i];
        if (reply->failed || report->failed) {
            const struct error *error = reply->failed ? &reply->error : &report->error;
            job->report.silent |= !job->report.failed && !reply->failed && report->silent;
            record_failure(round, job, endpoint, error);
            ruin = leaves_workers_sound(error) ? ruin : job;
        }
        if (reply->failed || !drives(job, endpoint))
            continue;
        job->report.unfinished = report->unfinished;
        job->report.messages = report->messages;
        job->report.start_seconds = report->start_seconds;
        job->report.waited = report->waited;
        job->report.estimate = report->estimate;
        job->report.p99 = report->p99;
        job->report.maximum = report->maximum;
        job->report.route = report->route;
    }
    return ruin;
}

static const char *host_name(const struct round *round, uint32_t endpoint)
{
    const struct placement *placement = &round->fleet->placement;
    return placement->hosts[placement->endpoints[endpoint].host].name;
}

/* Adds to `ruined` the endpoint and all that flows join it to, since those still use its memory. */
static void abandon(struct round *round, uint32_t endpoint, int *ruined, int *count)
{
    round->parts[endpoint].abandoned = true;
    ruined[(*count)++] = (int)endpoint;
    for (int next = *count - 1; next < *count; next++) {
        const struct part *part = &round->parts[ruined[next]];
        for (int i = 0; i < part->count; i++) {
            struct pair pair = part->jobs[i]->pair;
            uint32_t peer = pair.src == (uint32_t)ruined[next] ? pair.dst : pair.src;
            if (!round->parts[peer].abandoned)
                ruined[(*count)++] = (int)peer;
            round->parts[peer].abandoned = true;
        }
    }
}

static void run_phase(struct round *round, enum command_kind kind)
{
    for (int i = 0; i < round->member_count; i++) {
        int endpoint = round->members[i];
        if (!round->parts[endpoint].abandoned &&
            takes_part(&round->parts[endpoint], endpoint, kind))
            send_phase(round, endpoint, kind);
    }
    int *ruined = allocate(round->member_count + 1, sizeof *ruined), ruined_count = 0;
    struct error cause = {0};
    for (const struct reply *reply; (reply = fleet_receive(round->fleet));) {
        const struct job *ruin = absorb(round, reply);
        if (!ruin || round->parts[ruin->pair.src].abandoned)
            continue;
        struct pair pair = ruin->pair;
        fail(&cause, ruin->report.error.kind, "from endpoint %u (%s) to %u (%s): %s", pair.src,
             host_name(round, pair.src), pair.dst, host_name(round, pair.dst),
             ruin->report.error.text);
        abandon(round, pair.src, ruined, &ruined_count);
    }
    fleet_kill(round->fleet, ruined, ruined_count, &cause);
    free(ruined);
}

static bool any_unfinished(const struct round *round, const struct job *jobs, int count)
{
    for (const struct job *job = jobs; job < jobs + count; job++)
        if (job->report.unfinished && !job->report.failed && !round->parts[job->pair.src].abandoned)
            return !fleet_is_broken(round->fleet);
    return false;
}

static void run_phases(struct fleet *fleet, struct job *jobs, int count)
{
    struct team *teams = teams_gather(fleet, jobs, count);
    struct round round = {
        .fleet = fleet,
        .parts = allocate(fleet->placement.endpoint_count, sizeof *round.parts),
        .members = allocate(fleet->placement.endpoint_count, sizeof *round.members),
    };
    for (struct job *job = jobs; job < jobs + count; job++) {
        if (job->report.failed)
            continue;
        fleet->flows_run++;
        join(&round, job->pair.src, job);
        if (job->pair.dst != job->pair.src)
            join(&round, job->pair.dst, job);
    }
    find_crowding(&round);
    for (int kind = COMMAND_BEGIN; kind <= COMMAND_FINISH && !fleet_is_broken(fleet); kind++) {
        if (kind != COMMAND_TIME_ON)
            run_phase(&round, kind);
        while (kind == COMMAND_TIME_ON && any_unfinished(&round, jobs, count))
            run_phase(&round, kind);
        if (kind == COMMAND_ARM)
            teams_arm(teams);
    }
    teams_check(teams);

    for (struct job *job = jobs; job < jobs + count; job++)
        if (round.parts[job->pair.src].abandoned && !job->report.failed) {
            job->report.failed = job->bystander = true;
            fail(&job->report.error, ERROR_FAILED, "%s",
                 job->flow.competes ? "another flow of its turn failed"
                                    : "the flow the other way failed");
        }
    for (int i = 0; i < round.member_count; i++)
        free(round.parts[round.members[i]].jobs);
    free(round.members);
    free(round.parts);
}

void round_run(struct fleet *fleet, struct job *jobs, int count)
{
    fleet_revive(fleet);
    for (struct job *job = jobs; job < jobs + count; job++)
        job->report.failed =
            job->report.failed || fleet_has_lost(fleet, job->pair, &job->report.error);
    bool all_connected = connect_jobs(fleet, jobs, count);
    run_phases(fleet, jobs, count);
    if (!all_connected && !fleet_is_broken(fleet))
        fleet_disconnect_all(fleet);
    /* A rank that is going away makes its peers' flows fail, through no fault of the links. */
    for (struct job *job = jobs; job < jobs + count; job++)
        job->complete =
            !fleet_is_broken(fleet) || (job->report.failed && !control_ending(fleet->control));
}
