#include "bench/runner.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "bench/round.h"
#include "kernels/pattern.h"
#include "report/alloc.h"

static const double BASE_TIMEOUT = 6; /* seconds */
/* A default timeout leaves room for this many messages at the least rate below. */
static const double TIMEOUT_MESSAGES = 24;
/* Bytes a second, before any rate was seen; afterwards a share of the best one. */
static const double LEAST_DEVICE_RATE = 1e9, LEAST_HOST_RATE = 2e6, LEAST_SHARE = 0.05;
enum { LATENCY_BYTES = 8 };

static double timeout_of(const struct runner *runner, int class, const struct transport_ops *ops)
{
    if (runner->session->fleet.options->timeout > 0)
        return runner->session->fleet.options->timeout;
    if (runner_is_latency(runner))
        return BASE_TIMEOUT;
    double rate = runner->best_rate[class] * LEAST_SHARE;
    if (rate == 0)
        rate = ops->device_clock ? LEAST_DEVICE_RATE : LEAST_HOST_RATE;
    return BASE_TIMEOUT + TIMEOUT_MESSAGES * (double)runner->message_bytes[class] / rate;
}

static struct job make_job(const struct runner *runner, struct pair pair)
{
    const struct session *session = runner->session;
    const struct test_kind *kind = runner->test->kind;
    int index = path_class_of(runner->map, pair);
    const struct path_class *class = &session->plan.paths.classes[index];
    struct job job = {.pair = pair, .transport = class->transport, .report.failed = true};
    if (class->transport == NO_TRANSPORT) {
        fail(&job.report.error, ERROR_UNSUPPORTED, "%s", class->why_none.text);
        return job;
    }
    const struct transport_ops *ops = session->fleet.transports[class->transport].plugin->transport;
    int engine = plan_engine(ops, runner->test->engine);
    if (engine < 0) {
        fail(&job.report.error, ERROR_UNSUPPORTED, "this transport has no such engine");
        return job;
    }

    uint64_t key = session->key, message_bytes = runner->message_bytes[index];
    uint64_t parts[] = {runner->test - session->plan.tests.items, session->attempt, pair.src,
                        pair.dst};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        key = pattern_key(key, parts[i]);
    enum operation moving = kind->quantity == QUANTITY_READ ? OPERATION_READ : OPERATION_WRITE;
    uint64_t capacity = session->plan.capacity[index];
    job.flow = (struct flow){
        .operation = runner_is_latency(runner) ? ops->latency : moving,
        .span = kind->span,
        .engine = engine,
        .through_host = class->through_host,
        .message_bytes = message_bytes,
        .window_bytes = class->cached || runner_is_latency(runner)
                            ? capacity - capacity % message_bytes
                            : message_bytes,
        .key = key,
    };
    job.under_load = kind->pattern == PATTERN_DUPLEX;
    job.budget = runner->budget;
    job.timeout = timeout_of(runner, index, ops);
    job.report.failed = false;
    return job;
}

static uint32_t label_of(const struct runner *runner, const struct job *job)
{
    const struct session *session = runner->session;
    const struct path_class *class =
        &session->plan.paths.classes[path_class_of(runner->map, job->pair)];
    const struct route *route = &job->report.route;
    const char *remarks[] = {
        job->flow.operation == OPERATION_PINGPONG ? "half a ping-pong" : "",
        job->flow.operation == OPERATION_CHASE ? "one dependent load" : "",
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
            .transport = class->transport == NO_TRANSPORT
                             ? ""
                             : session->fleet.transports[class->transport].plugin->name,
            .path = *route->path ? route->path : class->name,
            .detail = job->report.failed ? job->report.error.text : detail,
            .bytes = runner_is_latency(runner) ? LATENCY_BYTES : job->flow.message_bytes,
        });
}

static struct cell cell_of(const struct runner *runner, const struct job *job)
{
    static const uint8_t statuses[] = {
        [ERROR_FAILED] = CELL_FAILED,   [ERROR_UNREACHABLE] = CELL_UNREACHABLE,
        [ERROR_CORRUPT] = CELL_CORRUPT, [ERROR_UNSUPPORTED] = CELL_UNSUPPORTED,
        [ERROR_TIMEOUT] = CELL_TIMEOUT,
    };
    if (!job->complete)
        return (struct cell){.status = CELL_NOT_RUN};
    struct cell cell = {.label = label_of(runner, job), .status = CELL_OK};
    if (job->report.failed) {
        cell.status = statuses[job->report.error.kind];
        return cell;
    }
    double seconds = job->report.estimate.seconds;
    double value = (double)job->flow.message_bytes / seconds * 1e-9;
    if (runner_is_latency(runner))
        value = seconds * 1e6 / (job->flow.operation == OPERATION_PINGPONG ? 2 : 1);
    cell.value = (float)value;
    cell.uncertainty = (float)(value * job->report.estimate.relative);
    return cell;
}

static bool append(struct runner *runner, const struct pair *pairs, size_t count)
{
    struct session *session = runner->session;
    char why[WHY_BYTES];
    if (count && !store_append(session->store, session->run, runner->results, pairs, count, why))
        fail(&session->fleet.fatal, ERROR_FAILED, "%s", why);
    return !fleet_is_broken(&session->fleet);
}

bool runner_store(struct runner *runner, struct pair pair, struct cell cell)
{
    *runner_cell(runner, pair) = cell;
    return append(runner, &pair, 1);
}

static bool is_spent(const struct runner *runner, struct pair pair)
{
    for (int way = 0; way < runner_ways(runner); way++)
        if (!cell_has_failed(runner_cell(runner, pair_way(pair, way))))
            return false;
    return true;
}

bool runner_round(struct runner *runner, const struct pair *pairs, size_t count, enum keep keep,
                  struct cell *out)
{
    struct session *session = runner->session;
    int ways = runner_ways(runner), job_count = (int)count * ways;
    struct job *jobs = allocate(job_count, sizeof *jobs);
    session->attempt++;
    for (int i = 0; i < job_count; i++) {
        jobs[i] = make_job(runner, pair_way(pairs[i / ways], i % ways));
        jobs[i].flow.way = i % ways;
        jobs[i].report.failed |= is_spent(runner, pairs[i / ways]);
    }
    round_run(&session->fleet, jobs, job_count);

    struct pair *kept = allocate(job_count, sizeof *kept);
    size_t kept_count = 0;
    for (int i = 0; i < job_count; i++) {
        struct cell *stored = runner_cell(runner, jobs[i].pair);
        struct cell cell = cell_has_failed(stored) ? *stored : cell_of(runner, &jobs[i]);
        if (out)
            out[i] = cell;
        if (cell.status == CELL_OK && !runner_is_latency(runner)) {
            double *best = &runner->best_rate[path_class_of(runner->map, jobs[i].pair)];
            *best = fmax(*best, cell.value * 1e9);
        }
        if (!cell_has_failed(stored) &&
            (cell_has_failed(&cell) || (cell.status == CELL_OK && keep == KEEP_ALL))) {
            *stored = cell;
            kept[kept_count++] = jobs[i].pair;
        }
    }
    bool going = append(runner, kept, kept_count);
    free(kept);
    free(jobs);
    progress_step(&session->progress, runner->results->name, runner->stage, runner->planned);
    return going;
}

bool runner_pass(struct runner *runner, const struct schedule *schedule, const char *stage)
{
    runner->stage = stage;
    runner->planned = true;
    bool going = true;
    for (size_t round = 0; going && round < schedule->round_count; round++)
        going = runner_round(runner, schedule->pairs + schedule->first[round],
                             schedule->first[round + 1] - schedule->first[round], KEEP_ALL, NULL);
    runner->planned = false;
    return going;
}

bool runner_repeat(struct runner *runner, const struct schedule *schedule, const char *stage)
{
    runner->session->progress.total += schedule->round_count;
    return runner_pass(runner, schedule, stage);
}
