#include "bench/multicast/teams.h"

#include <inttypes.h>
#include <stdlib.h>

#include "kernels/pattern.h"
#include "report/alloc.h"
#include "transports/cause_words.h"

static const double STEP_TIMEOUT = 30; /* seconds */
enum { WEIGHTS = 127 };                /* of members' numbers in a sum, which so stays exact */

struct team {
    struct team *next;
    struct fleet *fleet;
    int transport;
    int size, job_count;
    int *members;
    struct job **jobs;
    const struct job *first_sum; /* that was armed */
    struct team_answer answer;   /* the last one */
};

/* ---- Talking to members ---- */

static void tell(const struct team *team, int member, struct command *command)
{
    command->envelope.kind = COMMAND_TEAM;
    command->envelope.bytes =
        BYTES_BEFORE(command, team.invitation.data[command->team.invitation.bytes]);
    command->timeout = STEP_TIMEOUT;
    command->team.transport = team->transport;
    command->team.size = team->size;
    fleet_send(team->fleet, member, command);
}

static void tell_all(const struct team *team, struct command *command)
{
    for (int i = 0; i < team->size; i++)
        tell(team, team->members[i], command);
}

/* Takes every reply. A member's wrong data is an error too; the lowest member's is kept. */
static bool hear(struct team *team, struct error *error)
{
    int first = INT32_MAX, spoiled = 0;
    for (const struct reply *reply; (reply = fleet_receive(team->fleet));) {
        struct error cause = reply->error;
        if (!reply->failed) {
            memcpy(&team->answer, &reply->team,
                   reply->envelope.bytes - offsetof(struct reply, team));
            const struct mismatch *wrong = &reply->team.mismatch;
            if (!wrong->words)
                continue;
            spoiled++;
            fail(&cause, ERROR_CORRUPT,
                 "%" PRIu64 " words are wrong, the first at " WORDS_OFFSET "%" PRIu64, wrong->words,
                 wrong->first_offset);
        }
        if (reply->envelope.endpoint < first) {
            first = reply->envelope.endpoint;
            fleet_locate(team->fleet, first, &cause, error);
        }
    }
    if (spoiled > 1) {
        struct error one = *error;
        fail(error, one.kind, "%d of %d members got wrong data; %s", spoiled, team->size, one.text);
    }
    if (first == INT32_MAX && fleet_is_broken(team->fleet))
        return fail(error, ERROR_FAILED, "the run is ending");
    return first == INT32_MAX;
}

static bool ask_all(struct team *team, enum team_step step, struct team_data data,
                    struct error *error)
{
    tell_all(team, &(struct command){.team = {.step = step, .data = data}});
    return hear(team, error);
}

static bool ask_sender(struct team *team, const struct job *job, enum team_step step,
                       struct team_data data, struct error *error)
{
    tell(team, (int)job->pair.src, &(struct command){.team = {.step = step, .data = data}});
    return hear(team, error);
}

static void fail_jobs(const struct team *team, const struct error *error, bool as_bystanders)
{
    for (int i = 0; i < team->job_count; i++) {
        struct job *job = team->jobs[i];
        if (job->report.failed)
            continue;
        job->report.failed = true;
        job->report.error = *error;
        job->bystander = as_bystanders;
    }
}

/* ---- Forming ---- */

/* False for an endpoint that can be in no team. */
static bool team_name(const struct fleet *fleet, const struct job *job, int endpoint,
                      struct resource *out)
{
    const struct fleet_transport *transport = &fleet->transports[job->transport];
    const struct site *site = &transport->sites[endpoint];
    struct path path = {0};
    struct error unused;
    if (fleet->workers[endpoint].state != WORKER_READY || *transport->refusals[endpoint].text ||
        transport->plugin->transport->path(site, site, job->flow.span, &path, &unused) !=
            PATH_FOUND)
        return false;
    *out = path.resources[0];
    return true;
}

static struct team *team_of(struct fleet *fleet, const struct job *job, int most_jobs)
{
    struct team *team = allocate(1, sizeof *team);
    team->fleet = fleet;
    team->transport = job->transport;
    team->members = allocate(fleet->placement.endpoint_count, sizeof *team->members);
    team->jobs = allocate(most_jobs, sizeof(struct job *));
    struct resource own = {0}, other;
    team_name(fleet, job, (int)job->pair.src, &own);
    for (int i = 0; i < fleet->placement.endpoint_count; i++)
        if (team_name(fleet, job, i, &other) && memcmp(&own, &other, sizeof own) == 0)
            team->members[team->size++] = i;
    return team;
}

static bool has_member(const struct team *team, uint32_t endpoint)
{
    for (int i = 0; i < team->size; i++)
        if ((uint32_t)team->members[i] == endpoint)
            return true;
    return false;
}

static bool can_form(const struct team *team, struct error *error)
{
    if (team->size < 2)
        return fail(error, ERROR_UNSUPPORTED, "multicast reaches no other device of this job");
    const struct endpoint *endpoints = team->fleet->placement.endpoints;
    for (int i = 0; i < team->size; i++)
        for (int k = 0; k < i; k++)
            if (strcmp(endpoints[team->members[i]].device.uuid,
                       endpoints[team->members[k]].device.uuid) == 0)
                return fail(error, ERROR_UNSUPPORTED, "ranks that share a device cannot multicast");
    return true;
}

/* A worker that was replaced is in no team, and one that has died leaves the others in a larger. */
static bool is_formed(struct team *team)
{
    tell_all(team, &(struct command){.team.step = TEAM_ASK});
    int bound = 0;
    for (const struct reply *reply; (reply = fleet_receive(team->fleet));)
        bound += !reply->failed && reply->team.size == team->size;
    return bound == team->size;
}

/* Once, or once for each member where descriptors have to reach it. */
static bool invite(struct team *team, uint64_t serial, struct error *error)
{
    for (int i = 0; i == 0 || (i < team->size && team->answer.invitation.fd_count); i++) {
        struct mailbox_address mailbox = team->fleet->workers[team->members[i]].opened.mailbox;
        tell(team, team->members[0],
             &(struct command){.team = {.step = TEAM_FOUND, .mailbox = mailbox, .serial = serial}});
        if (!hear(team, error))
            return false;
    }
    return true;
}

static bool form(struct team *team, struct error *error)
{
    uint64_t serial = ++team->fleet->serial;
    if (!ask_all(team, TEAM_LEAVE, (struct team_data){0}, error) || !invite(team, serial, error))
        return false;
    tell_all(team, &(struct command){.team = {.step = TEAM_JOIN,
                                              .serial = serial,
                                              .invitation = team->answer.invitation}});
    return hear(team, error) && ask_all(team, TEAM_BIND, (struct team_data){0}, error);
}

/* Nothing may be sent to a worker that was killed, and no flow of its team can be checked. */
static bool is_whole(const struct team *team)
{
    struct error cause;
    for (int i = 0; i < team->size; i++)
        if (team->fleet->workers[team->members[i]].state != WORKER_READY) {
            fail(&cause, ERROR_FAILED, "endpoint %d, of its multicast team, failed",
                 team->members[i]);
            fail_jobs(team, &cause, true);
            return false;
        }
    return !fleet_is_broken(team->fleet);
}

struct team *teams_gather(struct fleet *fleet, struct job *jobs, int count)
{
    struct team *teams = nullptr;
    for (struct job *job = jobs; job < jobs + count; job++) {
        if (job->report.failed || !span_has_team(job->flow.span))
            continue;
        struct team *team = teams;
        while (team && !has_member(team, job->pair.src))
            team = team->next;
        if (!team) {
            team = team_of(fleet, job, count);
            team->next = teams;
            teams = team;
        }
        team->jobs[team->job_count++] = job;
    }
    struct error error;
    for (struct team *team = teams; team; team = team->next)
        if (!can_form(team, &error) || (!is_formed(team) && is_whole(team) && !form(team, &error)))
            fail_jobs(team, &error, false);
    return teams;
}

/* ---- Data ---- */

static bool is_sum(const struct job *job)
{
    return job->flow.operation == OPERATION_READ;
}

/* Members differ, so that a sum shows one that is missed even if another counts twice. */
static uint32_t weight_of(int place)
{
    return 1 + place % WEIGHTS;
}

static struct team_data destination_of(const struct job *job)
{
    return (struct team_data){.as_numbers = job->flow.span == SPAN_REDUCTION,
                              .offset = job->flow.receive_offset,
                              .bytes = job->flow.window_bytes,
                              .key = job->flow.key};
}

/* Numbers are spoiled by being 0. Flows that read share the members' send buffers, and one key. */
static bool arm(struct team *team, const struct job *job, struct error *error)
{
    struct team_data spoiled = destination_of(job), source = spoiled;
    spoiled.key = ~spoiled.key;
    source.in_send = true;
    source.offset = 0;
    source.times = 1;
    if (!is_sum(job))
        return ask_sender(team, job, TEAM_FILL, source, error) &&
               ask_all(team, TEAM_FILL, spoiled, error);
    if (!team->first_sum)
        team->first_sum = job;
    for (int i = 0; job == team->first_sum && i < team->size; i++) {
        source.times = weight_of(i);
        tell(team, team->members[i],
             &(struct command){.team = {.step = TEAM_FILL, .data = source}});
    }
    return hear(team, error) && ask_sender(team, job, TEAM_FILL, spoiled, error);
}

static bool check(struct team *team, const struct job *job, struct error *error)
{
    struct team_data expected = destination_of(job);
    uint64_t moved = job->report.messages * job->flow.message_bytes;
    uint64_t laps = (moved + expected.bytes - 1) / expected.bytes;
    /* Where the last lap stopped short, what lies beyond has had one addition fewer. */
    if (moved % expected.bytes && (laps == 1 || expected.as_numbers))
        expected.bytes = moved % expected.bytes;
    if (is_sum(job)) {
        expected.key = team->first_sum->flow.key;
        for (int i = 0; i < team->size; i++)
            expected.times += weight_of(i);
        return ask_sender(team, job, TEAM_CHECK, expected, error);
    }
    if (expected.as_numbers && laps > PATTERN_MOST_TIMES)
        return fail(error, ERROR_UNSUPPORTED,
                    "more than %d additions cannot be checked; give a larger -b, or fewer repeats",
                    PATTERN_MOST_TIMES);
    expected.times = (uint32_t)laps;
    return ask_all(team, TEAM_CHECK, expected, error);
}

static void for_each_job(struct team *teams,
                         bool (*act)(struct team *team, const struct job *job, struct error *error))
{
    for (struct team *team = teams; team; team = team->next)
        for (int i = 0; i < team->job_count && is_whole(team); i++) {
            struct flow_report *report = &team->jobs[i]->report;
            report->failed = report->failed || !act(team, team->jobs[i], &report->error);
        }
}

void teams_arm(struct team *teams)
{
    for_each_job(teams, arm);
}

void teams_check(struct team *teams)
{
    for_each_job(teams, check);
    while (teams) {
        struct team *team = teams;
        teams = team->next;
        free(team->jobs);
        free(team->members);
        free(team);
    }
}
