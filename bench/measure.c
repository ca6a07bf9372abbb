#include "bench/measure.h"

#include <math.h>
#include <stdlib.h>

#include "bench/clock.h"
#include "bench/plateau.h"
#include "bench/recheck.h"

/* Measuring again may take this many times the first pass, or these seconds if that is more. */
static const double RECHECK_FACTOR = 8, RECHECK_SECONDS = 60;

/* Seconds of sampling at most, for a cell and for a trial of a message size. */
static const double CELL_BUDGET = 2, TRIAL_BUDGET = 0.1;

void measure_declare(struct session *session, const struct test *test)
{
    const struct test_kind *kind = test->kind;
    char *name = catalog_name(test);
    struct run_test *results = run_add_test(
        session->run, name, kind->quantity == QUANTITY_LATENCY ? UNIT_MICROSECONDS : UNIT_GBPS,
        kind->pattern == PATTERN_EACH);
    free(name);
    results->rounds = (uint32_t)plan_round_count(&session->plan, &session->fleet, test);
    json_object_update_new(results->parameters,
                           json_pack("{ss ss s[] s[]}", "kind", kind->name, "engine", test->engine,
                                     "classes", "contention"));
}

static bool is_measured(const struct runner *runner, int class)
{
    const struct path_class *known = &runner->session->plan.paths.classes[class];
    return known->span == runner->test->kind->span && known->transport != NO_TRANSPORT;
}

static bool choose_size(struct runner *runner, const struct schedule *schedule, int class)
{
    const struct session *session = runner->session;
    runner->budget = runner_ways(runner) > 1 ? CELL_BUDGET : TRIAL_BUDGET;
    runner->stage = "finding the message size";
    runner->message_bytes[class] = session->plan.capacity[class];
    if (!runner_is_latency(runner) && !session->fleet.options->message_bytes &&
        !plateau_find(runner, schedule, class))
        return false;

    const struct path_class *known = &session->plan.paths.classes[class];
    json_t *entry = json_pack(
        "{ss ss sI si}", "transport", session->fleet.transports[known->transport].plugin->name,
        "class", known->name, "buffer_bytes", (json_int_t)session->plan.capacity[class],
        "pairs_at_once", (int)runner->rules.classes[class].limit);
    if (!runner_is_latency(runner))
        json_object_set_new(entry, "message_bytes",
                            json_integer((json_int_t)runner->message_bytes[class]));
    json_array_append_new(json_object_get(runner->results->parameters, "classes"), entry);
    return true;
}

static bool measure_schedule(struct runner *runner, const struct schedule *schedule)
{
    int class_count = runner->session->plan.paths.class_count;
    for (int class = 0; class < class_count; class ++)
        if (is_measured(runner, class) && !choose_size(runner, schedule, class))
            return false;

    double started = clock_now();
    runner->budget = CELL_BUDGET;
    runner->stage = "measuring";
    runner->planned = true;
    if (!runner_pass(runner, schedule))
        return false;
    runner->planned = false;

    double now = clock_now();
    double deadline = now + fmax(RECHECK_SECONDS, RECHECK_FACTOR * (now - started));
    for (int class = 0; class < class_count; class ++)
        if (is_measured(runner, class) && !recheck_class(runner, schedule, class, deadline))
            return false;
    return true;
}

bool measure_test(struct session *session, const struct test *test, struct run_test *results)
{
    double started = clock_now();
    struct runner runner = {
        .session = session,
        .test = test,
        .map = &session->plan.paths.maps[test->kind->span],
        .results = results,
        .rules = plan_rules(&session->plan, &session->fleet, test),
    };
    for (int class = 0; class < MAX_CLASSES; class ++)
        runner.rules.classes[class].limit = session->limits[runner_is_latency(&runner)][class];
    struct schedule schedule = schedule_build(test->kind->pattern, runner.map, &runner.rules);
    /* Contention in an earlier test makes this one longer than was planned. */
    session->progress.total += schedule.round_count - results->rounds;
    results->rounds = (uint32_t)schedule.round_count;
    bool going = measure_schedule(&runner, &schedule);
    schedule_free(&schedule);
    results->seconds = clock_now() - started;
    return going;
}
