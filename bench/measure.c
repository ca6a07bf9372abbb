#include "bench/measure.h"

#include <math.h>
#include <stdlib.h>

#include "bench/borrow.h"
#include "bench/clock.h"
#include "bench/patterns/loaded.h"
#include "bench/plateau.h"
#include "bench/processors/fewest.h"
#include "bench/recheck.h"
#include "bench/sweep.h"
#include "bench/triage.h"
#include "bench/widen.h"

/* Measuring again may take this many times the first pass, or these seconds if that is more. */
static const double RECHECK_FACTOR = 8, RECHECK_SECONDS = 60;

/* A share of the figure. Cells less certain than this get a note. */
static const double VAGUE = 0.05;

void measure_declare(struct session *session)
{
    const struct test_list *tests = &session->plan.tests;
    for (const struct test *test = tests->items; test < tests->items + tests->count; test++) {
        const struct test_kind *kind = test->kind;
        char *name = catalog_name(test);
        struct run_test *results = run_add_test(
            session->run, name, kind->quantity == QUANTITY_LATENCY ? UNIT_MICROSECONDS : UNIT_GBPS,
            kind->span != SPAN_PEERS);
        free(name);
        results->rounds = (uint32_t)plan_round_count(&session->plan, &session->fleet, test);
        json_object_update_new(results->parameters,
                               json_pack("{ss ss sb s[] s[]}", "kind", kind->name, "engine",
                                         test->engine, "finished", false, "classes", "contention"));
    }
}

bool measure_is_finished(const struct run_test *results)
{
    return json_is_true(json_object_get(results->parameters, "finished"));
}

static bool seeks_plateau(const struct runner *runner)
{
    return !runner_is_latency(runner) && !runner->session->options.message_bytes;
}

static int class_count(const struct runner *runner)
{
    return runner->session->plan.paths.class_count;
}

/*
 * Makes due the pairs that were added since the test was declared, and those that an earlier job
 * left silent or with a message size that it had outgrown.
 */
static void reopen_cells(const struct runner *runner)
{
    const struct run *run = runner->session->run;
    for (size_t i = 0; i < run_cell_count(run, runner->results); i++) {
        struct cell *cell = &runner->results->cells[i];
        if (runner->map->class_of[i] < 0)
            continue;
        bool outgrown = cell->status == CELL_OK && seeks_plateau(runner) &&
                        runner_measures(runner, runner->map->class_of[i]) &&
                        run_label_at(run, cell->label)->bytes !=
                            runner->message_bytes[runner->map->class_of[i]];
        if (cell->status == CELL_ABSENT || cell->status == CELL_NOT_RUN || outgrown)
            *cell = (struct cell){.status = CELL_NOT_RUN};
    }
}

static void record_classes(const struct runner *runner)
{
    json_array_clear(runner_list(runner, "classes"));
    for (int class = 0; class < class_count(runner); ++class) {
        if (!runner_measures(runner, class))
            continue;
        json_t *entry = session_class_json(runner->session, class);
        json_object_update_new(entry,
                               json_pack("{sI si}", "buffer_bytes",
                                         (json_int_t)runner->session->plan.capacity[class],
                                         "pairs_at_once", (int)*runner_limit(runner, class)));
        if (!runner_is_latency(runner))
            json_object_set_new(entry, "message_bytes",
                                json_integer((json_int_t)runner->message_bytes[class]));
        json_array_append_new(runner_list(runner, "classes"), entry);
    }
}

static bool repeat_class(struct runner *runner, int class, struct time_budget budget)
{
    struct schedule_rules rules = runner_rules(runner);
    rules.only_class = class;
    struct schedule schedule = schedule_build(runner->test->kind->pattern, runner->map, &rules);
    bool going = triage_repeat(runner, &schedule, "another message size") &&
                 recheck_class(runner, &schedule, class, budget);
    schedule_free(&schedule);
    return going;
}

static bool confirm_class(struct runner *runner, const struct schedule *schedule, int class,
                          struct time_budget budget)
{
    /* Its pairs had the links to themselves, or can never have, and each size is a compilation. */
    if (runner->session->fleet.in_lockstep)
        return true;
    bool changed = false;
    return recheck_class(runner, schedule, class, budget) &&
           (!seeks_plateau(runner) || plateau_revisit(runner, schedule, class, &changed)) &&
           (!changed || repeat_class(runner, class, budget));
}

static void note_vague_cells(const struct runner *runner)
{
    size_t count = 0;
    for (size_t i = 0; i < run_cell_count(runner->session->run, runner->results); i++) {
        const struct cell *cell = &runner->results->cells[i];
        count += cell->status == CELL_OK && cell->uncertainty > VAGUE * cell->value;
    }
    if (count)
        run_note(runner->session->run,
                 "%s: %zu cell%s uncertain by more than %g%%; the links or the hosts were busy or "
                 "unsteady",
                 runner->results->name, count, count == 1 ? " is" : "s are", 100 * VAGUE);
}

static bool measure_schedule(struct runner *runner, const struct schedule *schedule,
                             const char *stage)
{
    for (int class = 0; class < class_count(runner); ++class)
        if (runner_measures(runner, class) && !runner->message_bytes[class] &&
            !plateau_find(runner, schedule, class))
            return false;

    double started = clock_now();
    uint64_t rounds_before = runner->session->attempt;
    if (!triage_fill(runner, schedule, stage))
        return false;

    double now = clock_now();
    struct time_budget budget = {
        .round_seconds =
            (now - started) / fmax(1, (double)(runner->session->attempt - rounds_before)),
    };
    budget.deadline = now + fmax(RECHECK_SECONDS, RECHECK_FACTOR * budget.round_seconds *
                                                      (double)schedule->round_count);
    for (int class = 0; class < class_count(runner); ++class)
        if (runner_measures(runner, class) && !runner->borrowed[class] &&
            !confirm_class(runner, schedule, class, budget))
            return false;
    return true;
}

static bool measure_more_partners(struct runner *runner)
{
    size_t count;
    struct pair *pairs = widen_around_suspects(runner, &count);
    bool going = true;
    if (count) {
        reopen_cells(runner);
        memset(runner->borrowed, 0, sizeof runner->borrowed);
        struct schedule_rules rules = runner_rules(runner);
        struct schedule schedule =
            schedule_of_pairs(runner->test->kind->pattern, runner->map, &rules, pairs, count);
        runner->session->progress.total += schedule.round_count;
        going = session_checkpoint(runner->session) &&
                measure_schedule(runner, &schedule, "more partners for suspects");
        schedule_free(&schedule);
    }
    free(pairs);
    return going;
}

static bool measure_pairs(struct session *session, int test)
{
    struct runner runner = runner_start(session, test);
    struct run_test *results = runner.results;
    reopen_cells(&runner);
    triage_begin(&runner);
    struct schedule_rules rules = runner_rules(&runner);
    struct schedule schedule = schedule_build(runner.test->kind->pattern, runner.map, &rules);
    /* Contention in an earlier test makes this one longer than was planned. */
    session->progress.total += schedule.round_count - results->rounds;
    results->rounds = (uint32_t)schedule.round_count;
    bool going = borrow_cells(&runner) && measure_schedule(&runner, &schedule, "measuring") &&
                 (!runner.map->listed || measure_more_partners(&runner)) &&
                 (!session->options.sweep || sweep_test(&runner));
    schedule_free(&schedule);
    if (going && session->options.sweep_sms)
        going = fewest_processors_find(&runner);
    if (going)
        note_vague_cells(&runner);
    record_classes(&runner);
    json_object_set_new(results->parameters, "finished", json_boolean(going));
    return going;
}

bool measure_test(struct session *session, int test)
{
    double started = clock_now();
    struct run_test *results = session->run->tests[test];
    if (session->options.sweep && test_is_loaded(results))
        run_note(session->run, "--sweep leaves out loaded tests; -b sets their size");
    bool going = (test_is_loaded(results) ? loaded_measure : measure_pairs)(session, test);
    results->seconds += clock_now() - started;
    return going;
}
