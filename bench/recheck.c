#include "bench/recheck.h"

#include <math.h>
#include <stdlib.h>

#include "bench/clock.h"
#include "bench/congestion.h"
#include "bench/triage.h"
#include "report/alloc.h"
#include "report/order.h"
#include "report/samples.h"

enum { SPOT_CHECKS = 3 };

/* Shares of a figure. Healthy idle links agree within 0.8%; latency wanders far more. */
static const struct tolerance {
    double outlier;      /* from the class's median */
    double lone_outlier; /* the same, for a cell that already had its round to itself */
    double disagreement; /* between together and alone */
} BANDWIDTH = {0.015, 0.03, 0.02}, LATENCY = {0.1, 0.2, 0.15};

struct suspect {
    struct pair pair;
    uint32_t round;
    float oddity; /* above 1 for an outlier */
};

struct recheck {
    struct runner *runner;
    const struct schedule *schedule; /* that gave the cells */
    const struct tolerance *tolerance;
    int class;
    double deadline;
    bool contended;
    double together, alone; /* the figures that showed it */
};

static bool had_company(const struct recheck *recheck, const struct suspect *suspect)
{
    return schedule_round_size(recheck->schedule, suspect->round) > 1;
}

static int oddest_first(const void *left, const void *right)
{
    return compare_figures(&((const struct suspect *)right)->oddity,
                           &((const struct suspect *)left)->oddity);
}

/* Whether the pair is of the class, and has its figures. */
static bool is_measured(const struct recheck *recheck, struct pair pair)
{
    const struct runner *runner = recheck->runner;
    if (path_class_of(runner->map, pair) != recheck->class)
        return false;
    for (int way = 0; way < runner_ways(runner); way++)
        if (runner_cell(runner, pair_way(pair, way))->status != CELL_OK)
            return false;
    return true;
}

/* `count` gets the number of measured pairs. */
static double median_of(const struct recheck *recheck, size_t *count)
{
    const struct schedule *schedule = recheck->schedule;
    size_t total = schedule->first[schedule->round_count];
    float *values = allocate(total, sizeof *values);
    *count = 0;
    for (const struct pair *pair = schedule->pairs; pair < schedule->pairs + total; pair++)
        if (is_measured(recheck, *pair))
            values[(*count)++] = runner_cell(recheck->runner, *pair)->value;
    double median = *count ? figure_in_order(values, *count, *count / 2) : 0;
    free(values);
    return median;
}

static float oddity_of(const struct recheck *recheck, const struct suspect *suspect, double median)
{
    const struct tolerance *tolerance = recheck->tolerance;
    double limit = had_company(recheck, suspect) ? tolerance->outlier : tolerance->lone_outlier;
    double distance = 0;
    for (int way = 0; way < runner_ways(recheck->runner); way++) {
        const struct cell *cell = runner_cell(recheck->runner, pair_way(suspect->pair, way));
        distance = fmax(distance, fmax(fabs(cell->value - median), cell->uncertainty / 2));
    }
    return (float)(distance / median / limit);
}

/* Visits the measured pairs in the order of their rounds. Starts as {0}. */
struct walk {
    size_t next;
    struct suspect at;
};

static bool walk_on(const struct recheck *recheck, struct walk *walk, double median)
{
    const struct schedule *schedule = recheck->schedule;
    while (walk->next < schedule->first[schedule->round_count]) {
        while (walk->next >= schedule->first[walk->at.round + 1])
            walk->at.round++;
        walk->at.pair = schedule->pairs[walk->next++];
        if (is_measured(recheck, walk->at.pair)) {
            walk->at.oddity = oddity_of(recheck, &walk->at, median);
            return true;
        }
    }
    return false;
}

/*
 * The outliers, oddest first, and other checks spread over cells that had company. The caller frees
 * them. Only these are kept, since a list of every pair would be as large as the matrix.
 */
static struct suspect *choose_suspects(const struct recheck *recheck, size_t *count)
{
    size_t measured, outliers = 0, checks_with_company = 0, seen = 0;
    double median = median_of(recheck, &measured);
    for (struct walk walk = {0}; walk_on(recheck, &walk, median);) {
        outliers += walk.at.oddity > 1;
        checks_with_company += walk.at.oddity > 1 && had_company(recheck, &walk.at);
    }
    struct suspect *chosen = allocate(outliers + SPOT_CHECKS, sizeof *chosen);
    *count = 0;
    for (struct walk walk = {0}; walk_on(recheck, &walk, median); seen++) {
        bool spot_check = had_company(recheck, &walk.at) && walk.at.oddity <= 1 &&
                          checks_with_company * measured <= seen * SPOT_CHECKS;
        checks_with_company += spot_check;
        if (walk.at.oddity > 1 || spot_check)
            chosen[(*count)++] = walk.at;
    }
    qsort(chosen, *count, sizeof *chosen, oddest_first);
    return chosen;
}

static bool is_clearly_worse(const struct recheck *recheck, struct cell together, struct cell alone)
{
    double gain = (alone.value - together.value) * (runner_is_latency(recheck->runner) ? -1 : 1);
    /* Pairs that fight are also unsteady, so their own uncertainty is no excuse. */
    return together.status == CELL_OK && alone.status == CELL_OK &&
           gain > recheck->tolerance->disagreement * alone.value + alone.uncertainty;
}

/* A passing stall also makes a cell slow. Contention comes back when its round is run again. */
static bool confirm_contention(struct recheck *recheck, const struct suspect *suspect, int way,
                               struct cell alone)
{
    const struct pair *pairs = recheck->schedule->pairs + recheck->schedule->first[suspect->round];
    size_t count = schedule_round_size(recheck->schedule, suspect->round), place = 0;
    while (pairs[place].src != suspect->pair.src)
        place++;
    int ways = runner_ways(recheck->runner);
    struct attempt *tries = allocate(count * ways, sizeof *tries);
    bool going = triage_round(recheck->runner, pairs, count, KEEP_FAILURES, tries);
    struct cell together = tries[place * ways + way].cell;
    free(tries);
    recheck->contended = is_clearly_worse(recheck, together, alone);
    recheck->together = together.value;
    recheck->alone = alone.value;
    return going;
}

static bool measure_alone(struct recheck *recheck, const struct suspect *suspect)
{
    struct runner *runner = recheck->runner;
    struct attempt tries[MAX_WAYS];
    if (!triage_round(runner, &suspect->pair, 1, KEEP_FAILURES, tries))
        return false;
    for (int way = 0; way < runner_ways(runner); way++) {
        struct pair pair = pair_way(suspect->pair, way);
        struct cell before = *runner_cell(runner, pair), alone = tries[way].cell;
        if (before.status != CELL_OK || alone.status != CELL_OK)
            continue;
        runner->results->rechecks++;
        bool disagrees = is_clearly_worse(recheck, before, alone);
        /* A figure is not given up for a vaguer one, unless that shows it to be too poor. */
        bool vaguer = alone.uncertainty >
                      fmax(before.uncertainty, recheck->tolerance->outlier * before.value / 2);
        if ((disagrees || !(vaguer || runner->resumed)) && !runner_store(runner, pair, alone))
            return false;
        if (disagrees && !recheck->contended && had_company(recheck, suspect) &&
            !confirm_contention(recheck, suspect, way, alone))
            return false;
    }
    return true;
}

static const char *class_name(const struct recheck *recheck)
{
    return recheck->runner->session->plan.paths.classes[recheck->class].name;
}

static bool check_suspects(struct recheck *recheck)
{
    size_t count, done = 0;
    struct suspect *suspects = choose_suspects(recheck, &count);
    recheck->runner->stage = "checking cells alone";
    recheck->contended = false;
    bool going = true;
    for (; going && !recheck->contended && done < count &&
           (done < SPOT_CHECKS || clock_now() < recheck->deadline);
         done++)
        going = measure_alone(recheck, &suspects[done]);
    if (going && !recheck->contended && done < count)
        run_note(recheck->runner->session->run,
                 "%s: time ran out before %zu unusual %s cells were measured again alone; "
                 "--serial measures every cell alone",
                 recheck->runner->results->name, count - done, class_name(recheck));
    free(suspects);
    return going;
}

/* The most pairs of the class in one round. */
static uint32_t concurrency_of(const struct recheck *recheck)
{
    const struct schedule *schedule = recheck->schedule;
    uint32_t most = 0;
    for (size_t round = 0; round < schedule->round_count; round++) {
        uint32_t count = 0;
        for (size_t i = schedule->first[round]; i < schedule->first[round + 1]; i++)
            count += path_class_of(recheck->runner->map, schedule->pairs[i]) == recheck->class;
        most = count > most ? count : most;
    }
    return most;
}

static void report_contention(const struct recheck *recheck, uint32_t before, uint32_t after)
{
    json_t *entry = session_class_json(recheck->runner->session, recheck->class);
    json_object_update_new(entry, json_pack("{sf sf si si}", "together", recheck->together, "alone",
                                            recheck->alone, "pairs_at_once", (int)before,
                                            "reduced_to", (int)after));
    json_array_append_new(runner_list(recheck->runner, "contention"), entry);
}

/* Half as many, or fewer where each pair got much less than half of what it gets alone. */
static uint32_t reduced_concurrency(const struct recheck *recheck, uint32_t before)
{
    double share = runner_is_latency(recheck->runner) ? 1 : recheck->together / recheck->alone;
    return (uint32_t)fmax(1, fmin(floor(before / 2.0), round(before * share)));
}

/* Ends with recheck->contended set if time ran out first. */
static bool settle(struct recheck *recheck, double round_seconds, bool *reduced)
{
    struct runner *runner = recheck->runner;
    const struct schedule *first_pass = recheck->schedule;
    struct schedule again = {0};
    bool going;
    while ((going = check_suspects(recheck)) && recheck->contended) {
        uint32_t before = concurrency_of(recheck), after = reduced_concurrency(recheck, before);
        struct schedule_rules rules = runner_rules(runner);
        rules.only_class = recheck->class;
        rules.classes[recheck->class].limit = after;
        schedule_free(&again);
        again = schedule_of_pairs(runner->test->kind->pattern, runner->map, &rules,
                                  first_pass->pairs, first_pass->first[first_pass->round_count]);
        bool in_time = clock_now() + round_seconds * (double)again.round_count < recheck->deadline;
        report_contention(recheck, before, in_time ? after : before);
        if (!in_time)
            break;
        *runner_limit(runner, recheck->class) = after;
        *reduced = true;
        recheck->schedule = &again;
        if (!(going = triage_repeat(runner, &again, "fewer pairs at once")))
            break;
    }
    recheck->schedule = first_pass;
    schedule_free(&again);
    return going;
}

bool recheck_class(struct runner *runner, const struct schedule *first_pass, int class,
                   struct time_budget budget)
{
    struct recheck recheck = {
        .runner = runner,
        .schedule = first_pass,
        .tolerance = runner_is_latency(runner) ? &LATENCY : &BANDWIDTH,
        .class = class,
        .deadline = budget.deadline,
    };
    float *together = congestion_remember(runner, first_pass);
    bool reduced = false, going = settle(&recheck, budget.round_seconds, &reduced);
    if (going && recheck.contended) {
        json_array_append_new(runner_list(runner, "unconfirmed"),
                              session_class_json(runner->session, class));
        run_note(runner->session->run,
                 "%s: contention: %s pairs slow each other, and time ran out, so their cells may "
                 "be worse than each pair gets alone; use --serial or --peers",
                 runner->results->name, class_name(&recheck));
    } else if (going && reduced) {
        run_note(runner->session->run,
                 "%s: contention: %s pairs share something (a link, or the hosts' cores), so they "
                 "were measured again, %u at a time",
                 runner->results->name, class_name(&recheck), *runner_limit(runner, class));
    }
    if (going && (reduced || recheck.contended) && !runner_is_latency(runner))
        going = congestion_explain(runner, first_pass, class, together,
                                   recheck.contended ? recheck.alone : 0);
    free(together);
    return going;
}
