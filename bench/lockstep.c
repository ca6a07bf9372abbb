#include "bench/lockstep.h"

#include <math.h>
#include <stdlib.h>

#include "bench/clock.h"
#include "report/alloc.h"
#include "report/hop_words.h"

/* Seconds: to compile, to load or to get going, and for one run of a program. */
static const double COMPILE_TIMEOUT = 1800, START_TIMEOUT = 120, RUN_PATIENCE = 20;
/* Bytes a second, of all that one flow moves to be filled, sampled and checked. */
static const double LEAST_RATE = 20e6;
enum { TRANSPORT = 0, HOPELESS_STEPS = 2, HOPELESS_START = 16 };

struct entry {
    struct job *job;
    unsigned hops, step;
    bool whole_step;
    bool with_previous;
    bool alone;          /* it was among others when a worker hung */
    bool was_unprepared; /* its program has once failed to compile or to load */
};

struct lockstep {
    struct fleet *fleet;
    const struct progress *progress;
    const char *test;
    int count;
    struct entry *entries;
    /* The exchange in hand. */
    int chosen_count;
    struct entry *chosen[MAX_EXCHANGE_FLOWS];
    bool crosses;         /* from one group to another, so that all wait for each other */
    bool needs_compiling; /* in some group */
    struct command command;
};

static struct path path_of(const struct fleet *fleet, struct pair pair, enum span span)
{
    const struct fleet_transport *transport = &fleet->transports[TRANSPORT];
    struct path path = {0};
    struct error unused; /* the plan has found every path */
    transport->plugin->transport->path(&transport->sites[pair.src], &transport->sites[pair.dst],
                                       span, &path, &unused);
    return path;
}

static bool is_due(const struct entry *entry)
{
    return !entry->job->complete;
}

static void give_up(const struct entry *entry, const struct error *error)
{
    struct job *job = entry->job;
    job->complete = job->report.failed = true;
    job->report.error = *error;
    if (entry->hops && error->kind != ERROR_UNSUPPORTED)
        fail(&job->report.error, error->kind, "over %s: %s", hops_in_words(entry->hops).text,
             error->text);
}

/* ---- What is not worth trying: each failure costs a wait, a new worker and a compilation ---- */

static unsigned hops_between(const struct fleet *fleet, uint32_t src, uint32_t dst)
{
    return src == dst ? 0 : path_of(fleet, (struct pair){src, dst}, SPAN_PEERS).hops;
}

/* One that lies on a shortest route of the flow, or NULL. A link itself is always tried. */
static const struct pair *dead_link_of(const struct fleet *fleet, const struct entry *entry)
{
    const struct breakdowns *known = &fleet->breakdowns;
    struct pair pair = entry->job->pair;
    bool returns = entry->job->flow.operation == OPERATION_PINGPONG;
    for (int i = 0; entry->hops > 1 && i < known->link_count * (1 + returns); i++) {
        const struct pair *link = &known->links[i % known->link_count];
        struct pair way = i < known->link_count ? pair : pair_reversed(pair);
        if (hops_between(fleet, way.src, link->src) + 1 + hops_between(fleet, link->dst, way.dst) ==
            entry->hops)
            return link;
    }
    return nullptr;
}

static void note_link(struct breakdowns *known, struct pair pair, bool is_dead)
{
    for (int i = 0; i < known->link_count; i++)
        if (known->links[i].src == pair.src && known->links[i].dst == pair.dst)
            known->links[i] = known->links[--known->link_count];
    if (is_dead && known->link_count < MAX_DEAD_LINKS)
        known->links[known->link_count++] = pair;
}

static void write_off(const struct fleet *fleet, const struct entry *entry)
{
    struct job *job = entry->job;
    const struct pair *link = entry->whole_step ? nullptr : dead_link_of(fleet, entry);
    const struct endpoint *endpoints = fleet->placement.endpoints;
    bool failed = fleet_has_lost(fleet, job->pair, &job->report.error);
    if (!failed && link)
        failed =
            !fail(&job->report.error, ERROR_UNREACHABLE,
                  WORDS_NOT_TRIED ": a shortest route has the link from %s to %s, which failed",
                  endpoints[link->src].device.name, endpoints[link->dst].device.name);
    if (!failed && entry->whole_step && entry->hops > 1 && !job->flow.competes &&
        fleet->breakdowns.whole_steps >= HOPELESS_STEPS)
        failed = !fail(&job->report.error, ERROR_UNREACHABLE,
                       WORDS_NOT_TRIED ": the last whole permutations failed");
    job->complete = job->report.failed = failed;
}

/* ---- One exchange ---- */

static int leader_of(const struct lockstep *lockstep, uint32_t endpoint)
{
    return endpoint_leader(lockstep->fleet->placement.endpoints, (int)endpoint);
}

static bool goes_with(const struct entry *first, const struct entry *entry)
{
    if (first->job->flow.competes)
        return true;
    if (first->alone || entry->alone)
        return entry == first || (entry == first + 1 && entry->with_previous);
    return entry->step == first->step;
}

static void compose(struct lockstep *lockstep, struct entry *first)
{
    const struct job *job = first->job;
    double timeout = lockstep->fleet->options->timeout;
    struct lockstep_exchange *exchange = &lockstep->command.lockstep.exchange;
    exchange->operation = job->flow.operation;
    exchange->span = job->flow.span;
    exchange->competes = job->flow.competes;
    exchange->samples = job->burst ? 1 : MAX_EXCHANGE_SAMPLES;
    exchange->bytes = job->flow.message_bytes;
    exchange->key = job->flow.key;
    exchange->patience = timeout > 0 ? timeout : RUN_PATIENCE;
    lockstep->crosses = false;
    int count = 0;
    for (struct entry *entry = first;
         entry < lockstep->entries + lockstep->count && count < MAX_EXCHANGE_FLOWS; entry++) {
        if (!is_due(entry) || !goes_with(first, entry))
            continue;
        struct pair pair = entry->job->pair;
        bool bundled = count && (exchange->competes || (entry->with_previous &&
                                                        lockstep->chosen[count - 1] == entry - 1));
        exchange->flows[count] =
            (struct exchange_flow){(uint16_t)pair.src, (uint16_t)pair.dst, bundled};
        lockstep->chosen[count++] = entry;
        lockstep->crosses |= entry->whole_step;
    }
    exchange->flow_count = lockstep->chosen_count = count;
}

static void ask_all(struct lockstep *lockstep, enum command_kind kind, double timeout)
{
    struct command *command = &lockstep->command;
    command->envelope.kind = kind;
    command->envelope.bytes =
        BYTES_BEFORE(command, lockstep.exchange.flows[lockstep->chosen_count]);
    command->timeout = timeout;
    for (int i = 0; i < lockstep->fleet->placement.endpoint_count; i++)
        if (lockstep->fleet->workers[i].state == WORKER_READY)
            fleet_send(lockstep->fleet, i, command);
}

static struct error cause_in(const struct lockstep *lockstep, const struct reply *reply)
{
    struct error cause = reply->error;
    if (cause.kind == ERROR_FAILED)
        fleet_locate(lockstep->fleet, reply->envelope.endpoint, &reply->error, &cause);
    return cause;
}

/* No data has moved, so no link is to blame. A new worker gets one more try. */
static void fail_to_prepare(struct entry *entry, struct error cause)
{
    bool is_final = entry->was_unprepared || cause.kind == ERROR_UNSUPPORTED;
    entry->was_unprepared = true;
    cause.kind = ERROR_UNSUPPORTED;
    if (is_final)
        give_up(entry, &cause);
}

/* A worker that hung does not say at which flow, so those are tried one by one. */
static void fail_group(struct lockstep *lockstep, const struct reply *reply)
{
    struct error cause = cause_in(lockstep, reply);
    bool hung = reply->envelope.kind == COMMAND_EXCHANGE && cause.kind == ERROR_TIMEOUT;
    for (int i = 0; i < lockstep->chosen_count; i++) {
        struct entry *entry = lockstep->chosen[i];
        if (!is_due(entry) || !(lockstep->crosses || leader_of(lockstep, entry->job->pair.dst) ==
                                                         reply->envelope.endpoint))
            continue;
        if (reply->envelope.kind == COMMAND_PREPARE)
            fail_to_prepare(entry, cause);
        else if (hung && !entry->alone && !lockstep->crosses && !entry->job->flow.competes)
            entry->alone = true;
        else
            give_up(entry, &cause);
    }
}

static void take_outcome(const struct entry *entry, const struct lockstep_exchange *exchange,
                         const struct exchange_outcome *outcome)
{
    struct flow_report *report = &entry->job->report;
    if (outcome->wrong_words) {
        struct error error;
        fail(&error, ERROR_CORRUPT, "%u words are wrong, the first at " WORDS_OFFSET "%u",
             outcome->wrong_words, outcome->first_offset);
        give_up(entry, &error);
        return;
    }
    struct sampler *sampler = allocate(1, sizeof *sampler);
    sampler->depth = 1;
    double elapsed = 0;
    for (int i = 0; i < exchange->samples; i++) {
        sampler_add(sampler, elapsed, elapsed + outcome->seconds[i]);
        elapsed += outcome->seconds[i];
    }
    report->estimate = sampler_estimate(sampler);
    free(sampler);
    report->messages = (uint64_t)exchange->samples;
    entry->job->complete = true;
    if (entry->hops)
        route_remark(&report->route, hops_in_words(entry->hops).text);
    if (entry->whole_step)
        route_remark(&report->route, "measured under load, in a whole permutation");
    else if (exchange->competes)
        route_remark(&report->route, "its turn's flows are one step, and end together");
    if (exchange->operation == OPERATION_READ && exchange->span == SPAN_PEERS)
        route_remark(&report->route, "the same copy as a write");
}

static void take_answer(struct lockstep *lockstep, const struct reply *reply)
{
    for (int i = 0; i < lockstep->chosen_count; i++) {
        const struct entry *entry = lockstep->chosen[i];
        const struct exchange_outcome *outcome = &reply->exchange.outcomes[i];
        if (outcome->state == EXCHANGE_NOT_RUN || !is_due(entry))
            continue;
        if (outcome->state == EXCHANGE_DONE) {
            lockstep->fleet->breakdowns.has_worked = true;
            take_outcome(entry, &lockstep->command.lockstep.exchange, outcome);
        } else {
            struct error cause = cause_in(lockstep, reply);
            give_up(entry, &cause);
        }
    }
}

/* Where nothing runs at all, trying every pair would take days and blame the cables. */
static void count_ruin(struct fleet *fleet, const struct error *cause)
{
    struct breakdowns *known = &fleet->breakdowns;
    if (!known->has_worked && ++known->ruins == HOPELESS_START && !fleet_is_broken(fleet))
        explain(fleet->fatal, "the first %d tries to run a program all failed; the last: %s",
                HOPELESS_START, cause->text);
}

/* Takes every group's reply, and kills the workers that can no longer be trusted. */
static bool gather(struct lockstep *lockstep)
{
    struct fleet *fleet = lockstep->fleet;
    int *ruined = allocate(fleet->placement.endpoint_count, sizeof *ruined), ruined_count = 0;
    bool all_well = true;
    for (const struct reply *reply; (reply = fleet_receive(fleet));) {
        bool failed = reply->failed;
        if (failed) {
            fail_group(lockstep, reply);
        } else if (reply->envelope.kind == COMMAND_PREPARE) {
            lockstep->needs_compiling |= reply->needs_compiling;
        } else {
            take_answer(lockstep, reply);
            failed = reply->exchange.stopped;
        }
        bool is_sound = !failed || (!reply->lost && reply->error.kind == ERROR_UNSUPPORTED);
        /* Flows that run() leaves out as unsupported say nothing against the links. */
        all_well &= is_sound && !reply->failed;
        if (!is_sound)
            count_ruin(fleet, &reply->error);
        if (!is_sound && !reply->lost)
            ruined[ruined_count++] = reply->envelope.endpoint;
    }
    fleet_kill(fleet, ruined, ruined_count, &(struct error){0});
    free(ruined);
    return all_well && !fleet_is_broken(fleet);
}

static void say(const struct lockstep *lockstep, const char *news)
{
    bool in_place = lockstep->progress->in_place;
    if (!lockstep->progress->silent)
        fprintf(stderr, "%s%s, %s%s", in_place ? "\r" : "", lockstep->test, news,
                in_place ? "\033[K" : "\n");
}

static bool prepare_all(struct lockstep *lockstep, enum prepare_stage stage)
{
    lockstep->command.lockstep.stage = stage;
    lockstep->needs_compiling = false;
    ask_all(lockstep, COMMAND_PREPARE, stage == PREPARE_COMPILE ? COMPILE_TIMEOUT : START_TIMEOUT);
    return gather(lockstep);
}

static bool compile(struct lockstep *lockstep)
{
    say(lockstep, "compiling");
    double started = clock_now();
    if (!prepare_all(lockstep, PREPARE_COMPILE))
        return false;
    char news[64];
    snprintf(news, sizeof news, "compiled in %.1f s", clock_now() - started);
    say(lockstep, news);
    return true;
}

static bool prepare(struct lockstep *lockstep)
{
    return prepare_all(lockstep, PREPARE_ASK) &&
           (!lockstep->needs_compiling || compile(lockstep)) && prepare_all(lockstep, PREPARE_LOAD);
}

static void remember(struct lockstep *lockstep, bool all_well)
{
    struct breakdowns *known = &lockstep->fleet->breakdowns;
    if (lockstep->command.lockstep.exchange.competes)
        return;
    if (lockstep->crosses)
        known->whole_steps = all_well ? 0 : known->whole_steps + 1;
    for (int i = 0; i < lockstep->chosen_count && !lockstep->crosses; i++) {
        const struct job *job = lockstep->chosen[i]->job;
        enum error_kind kind = job->report.error.kind;
        /* Where other copies work, any exception speaks against the link, whatever its words. */
        bool is_deadly = kind == ERROR_UNREACHABLE || kind == ERROR_TIMEOUT ||
                         (kind == ERROR_FAILED && known->has_worked);
        if (lockstep->chosen[i]->hops == 1 && job->complete)
            note_link(known, job->pair, job->report.failed && is_deadly);
    }
}

static void run_exchange(struct lockstep *lockstep, struct entry *first)
{
    compose(lockstep, first);
    if (!prepare(lockstep))
        return;
    const struct lockstep_exchange *exchange = &lockstep->command.lockstep.exchange;
    double flows = lockstep->crosses
                       ? fmax(lockstep->fleet->placement.endpoint_count, exchange->flow_count)
                       : exchange->flow_count;
    ask_all(lockstep, COMMAND_EXCHANGE,
            2 * exchange->patience + flows * (double)exchange->bytes / LEAST_RATE);
    remember(lockstep, gather(lockstep));
}

/* ---- The round ---- */

static void list_entries(struct lockstep *lockstep, struct job *jobs)
{
    for (int i = 0; i < lockstep->count; i++) {
        struct entry *entry = &lockstep->entries[i];
        *entry = (struct entry){.job = &jobs[i]};
        jobs[i].complete = jobs[i].report.failed;
        if (jobs[i].complete)
            continue;
        lockstep->fleet->flows_run++;
        struct path path = path_of(lockstep->fleet, jobs[i].pair, jobs[i].flow.span);
        entry->hops = path.hops;
        entry->step = path.step;
        entry->whole_step = path.whole_step;
        entry->with_previous = i && jobs[i].flow.way && !jobs[i].flow.competes;
        if (entry->with_previous)
            entry->step = entry[-1].step = path.step < entry[-1].step ? path.step : entry[-1].step;
        struct error error;
        if (jobs[i].flow.competes && lockstep->count > MAX_EXCHANGE_FLOWS &&
            !fail(&error, ERROR_UNSUPPORTED, "one program takes at most %d flows at once",
                  MAX_EXCHANGE_FLOWS))
            give_up(entry, &error);
    }
}

/* The first that is left once those that cannot work have failed, or NULL. */
static struct entry *next_entry(struct lockstep *lockstep)
{
    struct entry *first = nullptr;
    for (struct entry *entry = lockstep->entries + lockstep->count; entry-- > lockstep->entries;) {
        if (is_due(entry))
            write_off(lockstep->fleet, entry);
        first = is_due(entry) ? entry : first;
    }
    return first;
}

void lockstep_run(struct fleet *fleet, const struct progress *progress, const char *test,
                  struct job *jobs, int count)
{
    struct lockstep *lockstep = allocate(1, sizeof *lockstep);
    lockstep->fleet = fleet;
    lockstep->progress = progress;
    lockstep->test = test;
    lockstep->count = count;
    lockstep->entries = allocate(count, sizeof *lockstep->entries);
    list_entries(lockstep, jobs);
    for (;;) {
        fleet_revive(fleet);
        struct entry *first = fleet_is_broken(fleet) ? nullptr : next_entry(lockstep);
        if (!first)
            break;
        run_exchange(lockstep, first);
    }
    /* A rank that is going away makes the other groups' flows fail, through no fault of theirs. */
    for (int i = 0; i < count && fleet_is_broken(fleet); i++)
        jobs[i].complete &= !jobs[i].report.failed;
    free(lockstep->entries);
    free(lockstep);
}
