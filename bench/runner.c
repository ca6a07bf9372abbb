#include "bench/runner.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "bench/like.h"
#include "bench/lockstep.h"
#include "bench/round.h"
#include "kernels/pattern.h"
#include "report/alloc.h"
#include "report/cause_words.h"
#include "report/json_fields.h"

enum { LATENCY_BYTES = 8 };
/* Seconds. A burst fills as much of the buffer as takes this long. */
static const double BURST_SECONDS = 0.05;

struct runner runner_start(struct session *session, int test)
{
    struct runner runner = {
        .session = session,
        .test = &session->plan.tests.items[test],
        .map = &session->plan.paths.maps[session->plan.tests.items[test].kind->span],
        .results = session->run->tests[test],
        .budget = CELL_BUDGET,
    };
    for (size_t i = 0; i < run_cell_count(session->run, runner.results); i++) {
        const struct cell *cell = &runner.results->cells[i];
        int8_t class = runner.map->class_of[i];
        runner.resumed |= cell->status == CELL_OK;
        if (cell->status != CELL_OK || runner_is_latency(&runner))
            continue;
        pace_observe(&session->classes[class].pace, cell->value * 1e9, 0);
        uint64_t bytes = run_label_at(session->run, cell->label)->bytes;
        if (bytes > runner.message_bytes[class] && bytes <= session->plan.capacity[class]) {
            runner.message_bytes[class] = bytes;
            runner.trial_rate[class] = cell->value;
        }
    }
    for (int class = 0; class < MAX_CLASSES; ++class)
        if (runner_is_latency(&runner) || session->options.message_bytes ||
            session->fleet.in_lockstep)
            runner.message_bytes[class] = session->plan.capacity[class];
    like_set_sizes(&runner);
    return runner;
}

struct schedule_rules runner_rules(const struct runner *runner)
{
    struct schedule_rules rules =
        plan_rules(&runner->session->plan, &runner->session->fleet, runner->test);
    for (int class = 0; class < MAX_CLASSES; ++class)
        rules.classes[class].limit = *runner_limit(runner, class);
    return rules;
}

json_t *runner_list(const struct runner *runner, const char *key)
{
    if (!json_is_array(json_object_get(runner->results->parameters, key)))
        json_object_set_new(runner->results->parameters, key, json_array());
    return json_object_get(runner->results->parameters, key);
}

static bool is_latency(const struct runner *runner, const struct attempt *attempt)
{
    return runner_kind_of(runner, attempt)->quantity == QUANTITY_LATENCY;
}

static void size_flow(const struct runner *runner, const struct attempt *attempt, struct flow *flow)
{
    const struct session *session = runner->session;
    int class = runner_class_of(runner, attempt);
    uint64_t room = session->plan.capacity[class], message = runner->message_bytes[class];
    if (flow->competes) {
        room = attempt->share.room;
        message = attempt->share.message_bytes;
        flow->receive_offset = attempt->share.offset;
    }
    /* The load needs as much room again, past the window. */
    if (runner->loading && session->plan.buffers.receive_factor == 1)
        room = room / 2 - room / 2 % MESSAGE_ALIGNMENT;
    if (runner->from_host && room > HOST_TWIN_BYTES)
        room = HOST_TWIN_BYTES;
    if (message > room)
        message = room;
    uint64_t window = message;
    if (session->plan.paths.classes[class].cached || is_latency(runner, attempt))
        window = room;
    else if (runner->soaking)
        window = (uint64_t)fmin(
            fmax(session->classes[class].pace.best_rate * BURST_SECONDS, (double)message),
            (double)room);
    flow->message_bytes = message;
    flow->window_bytes = window - window % message;
}

/* Flows that compete share their source's buffer, and so its key. */
static uint64_t key_of(const struct runner *runner, const struct attempt *attempt)
{
    const struct session *session = runner->session;
    uint64_t key = session->key;
    uint64_t parts[] = {
        runner->test - session->plan.tests.items, session->attempt, attempt->pair.src,
        attempt->share.sharers ? runner_kind_of(runner, attempt)->span : attempt->pair.dst};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        key = pattern_key(key, parts[i]);
    return key;
}

static struct job make_job(const struct runner *runner, struct attempt *attempt)
{
    const struct session *session = runner->session;
    const struct test_kind *kind = runner_kind_of(runner, attempt);
    int index = runner_class_of(runner, attempt);
    const struct path_class *class = &session->plan.paths.classes[index];
    struct job job = {.pair = attempt->pair, .transport = class->transport, .report.failed = true};
    if (fleet_has_lost(&session->fleet, job.pair, &job.report.error))
        return job;
    if (class->transport == NO_TRANSPORT) {
        fail(&job.report.error, ERROR_UNSUPPORTED, "%s", class->why.text);
        return job;
    }
    const struct transport_ops *ops = session->fleet.transports[class->transport].plugin->transport;
    int engine = plan_engine(ops, runner->test->engine);
    if (engine < 0) {
        fail(&job.report.error, ERROR_UNSUPPORTED, "this transport has no such engine");
        return job;
    }
    if ((kind->host_source || kind->host_destination) && !ops->attach_shared) {
        fail(&job.report.error, ERROR_UNSUPPORTED, "no device fabric joins their host memory");
        return job;
    }

    bool latency = is_latency(runner, attempt), competes = attempt->share.sharers;
    enum operation moving = kind->quantity == QUANTITY_READ ? OPERATION_READ : OPERATION_WRITE;
    job.flow = (struct flow){
        .operation = latency ? ops->latency : moving,
        .span = kind->span,
        .engine = engine,
        .through_host = class->through_host || runner->from_host,
        .host_source = kind->host_source,
        .host_destination = kind->host_destination,
        .processors = runner->processors,
        .apart = runner->apart,
        .competes = competes,
        .way = competes && job.pair.src > job.pair.dst,
        .key = key_of(runner, attempt),
    };
    size_flow(runner, attempt, &job.flow);
    job.burst = (runner->soaking || runner->from_host) && !latency;
    job.under_load = runner->loading || (competes && !latency) ||
                     (kind->pattern == PATTERN_DUPLEX && !job.burst);
    job.least_batch = attempt->share.least_batch;
    job.budget = runner->budget;
    /* A tail needs single round trips, and takes as many as it can. */
    if (!(competes && runner_is_latency(runner)))
        job.repeats = options_repeats(&session->options);
    /* A burst's first batch may be most of its window. */
    uint64_t first_bytes = job.burst ? job.flow.window_bytes : job.flow.message_bytes;
    first_bytes *= competes ? attempt->share.sharers : 1;
    struct deadlines deadlines = deadlines_of(&session->classes[index].pace, ops,
                                              latency ? 0 : first_bytes, session->options.timeout);
    attempt->hasty &= deadlines.glance < deadlines.silence;
    job.patience = attempt->hasty ? deadlines.glance : deadlines.silence;
    job.timeout = deadlines.phase;
    job.report.failed = false;
    return job;
}

static uint32_t label_of(const struct runner *runner, const struct attempt *attempt,
                         const struct job *job)
{
    const struct session *session = runner->session;
    int index = runner_class_of(runner, attempt);
    char samples[64] = "";
    if (job->flow.competes && is_latency(runner, attempt))
        snprintf(samples, sizeof samples,
                 job->flow.operation == OPERATION_CHASE ? "%" PRIu64 " loads, timed in runs"
                                                        : "%" PRIu64 " samples",
                 job->report.messages);
    const struct path_class *class = &session->plan.paths.classes[index];
    const struct route *route = &job->report.route;
    const char *remarks[] = {
        job->flow.operation == OPERATION_PINGPONG ? "half a " WORDS_PINGPONG : "",
        job->flow.operation == OPERATION_CHASE ? "one dependent load" : "",
        samples,
        route->detail,
        class->through_host ? "through host memory; the copies to and from the device are not timed"
                            : "",
    };
    char detail[512] = "", *end = detail;
    for (size_t i = 0; i < sizeof remarks / sizeof *remarks; i++)
        if (*remarks[i])
            end += sprintf(end, "%s%s", end == detail ? "" : "; ", remarks[i]);
    return run_label(
        session->run,
        &(struct cell_label){
            .transport = session_transport_name(session, index),
            .path = *route->path ? route->path : class->name,
            .detail = job->report.failed ? job->report.error.text : detail,
            .bytes = is_latency(runner, attempt) ? LATENCY_BYTES : job->flow.message_bytes,
        });
}

static float microseconds(const struct job *job, double seconds)
{
    return (float)(seconds * 1e6 / (job->flow.operation == OPERATION_PINGPONG ? 2 : 1));
}

static struct cell cell_of(const struct runner *runner, const struct attempt *attempt,
                           const struct job *job)
{
    static const uint8_t statuses[] = {
        [ERROR_FAILED] = CELL_FAILED,   [ERROR_UNREACHABLE] = CELL_UNREACHABLE,
        [ERROR_CORRUPT] = CELL_CORRUPT, [ERROR_UNSUPPORTED] = CELL_UNSUPPORTED,
        [ERROR_TIMEOUT] = CELL_TIMEOUT,
    };
    if (!job->complete)
        return (struct cell){.status = CELL_NOT_RUN};
    /* Labels are kept for ever, and a soak could corrupt other words in every lap. */
    const struct cell *stored = runner_cell(runner, job->pair);
    if (job->report.failed && job->report.error.kind == ERROR_CORRUPT &&
        stored->status == CELL_CORRUPT)
        return *stored;
    struct cell cell = {.label = label_of(runner, attempt, job), .status = CELL_OK};
    if (job->report.failed) {
        cell.status = job->bystander ? CELL_NOT_RUN : statuses[job->report.error.kind];
        return cell;
    }
    double seconds = job->report.estimate.seconds;
    double value = (double)job->flow.message_bytes / seconds * 1e-9;
    if (is_latency(runner, attempt))
        value = microseconds(job, seconds);
    cell.value = (float)value;
    cell.uncertainty = (float)(value * job->report.estimate.relative);
    return cell;
}

/* A round's flows run side by side, so the longest stands for all. */
static void count_timed_seconds(const struct runner *runner, const struct attempt *attempts,
                                size_t count)
{
    double longest = 0;
    for (size_t i = 0; i < count; i++)
        longest = fmax(longest, attempts[i].cell.status == CELL_OK ? attempts[i].seconds : 0);
    json_t *parameters = runner->results->parameters;
    double total = number_at(parameters, "timed_seconds") + longest;
    json_object_set_new(parameters, "timed_seconds", json_real(round(total * 1e6) / 1e6));
}

void runner_try(struct runner *runner, struct attempt *attempts, size_t count)
{
    struct session *session = runner->session;
    struct job *jobs = allocate(count, sizeof *jobs);
    bool used[MAX_CLASSES] = {false};
    session->attempt++;
    for (size_t i = 0; i < count; i++) {
        jobs[i] = make_job(runner, &attempts[i]);
        jobs[i].flow.way |= runner->from_host ? 0 : (int)i % runner_ways(runner);
    }
    bool loaded = pattern_is_loaded(runner->test->kind->pattern);
    fleet_set_purpose(&session->fleet, loaded ? PURPOSE_LOAD : PURPOSE_PAIRS);
    if (session->fleet.in_lockstep)
        lockstep_run(&session->fleet, &session->progress, runner->results->name, jobs, (int)count);
    else
        round_run(&session->fleet, jobs, (int)count);

    for (size_t i = 0; i < count; i++) {
        const struct flow_report *report = &jobs[i].report;
        struct cell cell = attempts[i].cell = cell_of(runner, &attempts[i], &jobs[i]);
        attempts[i].p99 = microseconds(&jobs[i], report->p99);
        attempts[i].maximum = microseconds(&jobs[i], report->maximum);
        attempts[i].unproven = attempts[i].hasty && cell.status == CELL_TIMEOUT && report->silent;
        attempts[i].messages = cell.status == CELL_OK ? report->messages : 0;
        attempts[i].waited = report->waited;
        attempts[i].seconds = report->estimate.seconds * (double)report->messages;
        if (cell.status != CELL_OK)
            continue;
        int class = runner_class_of(runner, &attempts[i]);
        if (!used[class])
            pace_start_round(&session->classes[class].pace);
        used[class] = true;
        pace_observe(&session->classes[class].pace,
                     is_latency(runner, &attempts[i]) || jobs[i].burst ? 0 : cell.value * 1e9,
                     report->start_seconds);
    }
    free(jobs);
    count_timed_seconds(runner, attempts, count);
    progress_step(&session->progress, runner->results->name, runner->stage, runner->planned);
}

bool runner_store(struct runner *runner, struct pair pair, struct cell cell)
{
    *runner_cell(runner, pair) = cell;
    return session_append(runner->session, runner->results, &pair, 1);
}
