#include "bench/measure.h"

#include <math.h>
#include <stdlib.h>

#include "bench/clock.h"
#include "bench/plateau.h"
#include "bench/recheck.h"

/* Measuring again may take this many times the first pass, or these seconds if that is more. */
static const double RECHECK_FACTOR = 8, RECHECK_SECONDS = 60;

/* A share of the figure. Cells less certain than this get a note. */
static const double VAGUE = 0.05;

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

static bool seeks_plateau(const struct runner *runner)
{
    return !runner_is_latency(runner) && !runner->session->fleet.options->message_bytes;
}

static void record_class(const struct runner *runner, int class)
{
    const struct session *session = runner->session;
    const struct path_class *known = &session->plan.paths.classes[class];
    json_t *entry = json_pack(
        "{ss ss sI si}", "transport", session->fleet.transports[known->transport].plugin->name,
        "class", known->name, "buffer_bytes", (json_int_t)session->plan.capacity[class],
        "pairs_at_once", (int)session->limits[runner_is_latency(runner)][class]);
    if (!runner_is_latency(runner))
        json_object_set_new(entry, "message_bytes",
                            json_integer((json_int_t)runner->message_bytes[class]));
    json_array_append_new(json_object_get(runner->results->parameters, "classes"), entry);
}

static bool repeat_class(struct runner *runner, int class, double deadline)
{
    struct schedule_rules rules = runner->rules;
    rules.only_class = class;
    rules.classes[class].limit = runner->session->limits[runner_is_latency(runner)][class];
    struct schedule schedule = schedule_build(runner->test->kind->pattern, runner->map, &rules);
    bool going = runner_repeat(runner, &schedule, "larger messages") &&
                 recheck_class(runner, &schedule, class, deadline);
    schedule_free(&schedule);
    return going;
}

static bool confirm_class(struct runner *runner, const struct schedule *schedule, int class,
                          double deadline)
{
    bool grew = false;
    return recheck_class(runner, schedule, class, deadline) &&
           (!seeks_plateau(runner) || plateau_revisit(runner, schedule, class, &grew)) &&
           (!grew || repeat_class(runner, class, deadline));
}

static void note_vague_cells(const struct runner *runner, const struct schedule *schedule)
{
    size_t count = 0;
    for (size_t i = 0; i < schedule->first[schedule->round_count]; i++)
        for (int way = 0; way < runner_ways(runner); way++) {
            const struct cell *cell = runner_cell(runner, pair_way(schedule->pairs[i], way));
            count += cell->status == CELL_OK && cell->uncertainty > VAGUE * cell->value;
        }
    if (count)
        run_note(runner->session->run,
                 "%s: %zu cell%s uncertain by more than %g%%; the links or the hosts were busy or "
                 "unsteady",
                 runner->results->name, count, count == 1 ? " is" : "s are", 100 * VAGUE);
}

static bool measure_schedule(struct runner *runner, const struct schedule *schedule)
{
    int class_count = runner->session->plan.paths.class_count;
    for (int class = 0; class < class_count; ++class) {
        runner->message_bytes[class] = runner->session->plan.capacity[class];
        if (is_measured(runner, class) && seeks_plateau(runner) &&
            !plateau_find(runner, schedule, class))
            return false;
    }

    double started = clock_now();
    if (!runner_pass(runner, schedule, "measuring"))
        return false;

    double now = clock_now();
    double deadline = now + fmax(RECHECK_SECONDS, RECHECK_FACTOR * (now - started));
    for (int class = 0; class < class_count; ++class)
        if (is_measured(runner, class) && !confirm_class(runner, schedule, class, deadline))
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
        .budget = CELL_BUDGET,
        .rules = plan_rules(&session->plan, &session->fleet, test),
    };
    for (int class = 0; class < MAX_CLASSES; ++class)
        runner.rules.classes[class].limit = session->limits[runner_is_latency(&runner)][class];
    struct schedule schedule = schedule_build(test->kind->pattern, runner.map, &runner.rules);
    /* Contention in an earlier test makes this one longer than was planned. */
    session->progress.total += schedule.round_count - results->rounds;
    results->rounds = (uint32_t)schedule.round_count;
    bool going = measure_schedule(&runner, &schedule);
    note_vague_cells(&runner, &schedule);
    for (int class = 0; class < session->plan.paths.class_count; ++class)
        if (is_measured(&runner, class))
            record_class(&runner, class);
    schedule_free(&schedule);
    results->seconds = clock_now() - started;
    return going;
}
