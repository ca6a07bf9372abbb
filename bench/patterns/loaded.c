#include "bench/patterns/loaded.h"

#include <math.h>
#include <stdlib.h>

#include "bench/patterns/declare.h"
#include "bench/patterns/turn.h"
#include "report/alloc.h"

enum { TRIAL_FLOWS = 3 }; /* of a class, until one works */

/* The tests that one measurement fills: a latency's tails follow it in the plan. */
static int test_count(const struct runner *runner)
{
    return runner_is_latency(runner) ? STATISTIC_COUNT : 1;
}

static struct run_test *results_of(const struct runner *runner, int statistic)
{
    return runner->session->run
        ->tests[runner->test - runner->session->plan.tests.items + statistic];
}

static struct cell *stored_cell(const struct runner *runner, int statistic, struct pair pair)
{
    return run_cell(runner->session->run, results_of(runner, statistic), pair.src, pair.dst);
}

/* On a host's clock a message must be short beside the turn, so its size follows the path's rate.
 */
static void learn_rates(struct turn_runner *turns, const struct turn_list *list)
{
    struct runner *runner = &turns->runner;
    const struct session *session = runner->session;
    int trials[MAX_CLASSES] = {0};
    for (size_t i = 0; i < list->first[list->count]; i++) {
        struct attempt flow = list->flows[i];
        int class = runner_class_of(runner, &flow);
        int transport = session->plan.paths.classes[class].transport;
        if (transport == NO_TRANSPORT || flow.kind->quantity == QUANTITY_LATENCY ||
            session->fleet.transports[transport].plugin->transport->device_clock)
            continue;
        const struct pace *pace = &session->classes[class].pace;
        if (pace->best_rate == 0 && trials[class]++ < TRIAL_FLOWS &&
            !fleet_is_broken(&session->fleet))
            turn_try_alone(turns, &flow);
        /* With no rate, the least size is the safe one. */
        runner->trial_rate[class] = fmax(pace->best_rate, 1) * 1e-9;
    }
}

/* Whether the turn lacks a result. Flows that failed in an earlier job stay failed. */
static bool recall(const struct runner *runner, struct attempt *flows, size_t count)
{
    bool is_due = false;
    for (struct attempt *flow = flows; flow < flows + count; flow++) {
        if (flow->kind != runner->test->kind)
            continue;
        flow->cell = *stored_cell(runner, 0, flow->pair);
        for (int statistic = 0; statistic < test_count(runner); statistic++)
            is_due |= stored_cell(runner, statistic, flow->pair)->status == CELL_NOT_RUN;
    }
    return is_due;
}

static struct cell cell_for(const struct attempt *flow, int statistic)
{
    struct cell cell = flow->cell;
    if (statistic != STATISTIC_MEDIAN && cell.status == CELL_OK) {
        cell.value = statistic == STATISTIC_P99 ? flow->p99 : flow->maximum;
        cell.uncertainty = NAN;
    }
    return cell;
}

/* A flow that only loads has no cell until it fails. Within an endpoint it takes the figure's. */
static void keep_failure(const struct runner *runner, const struct attempt *load,
                         struct attempt *flows, size_t count)
{
    struct run *run = runner->session->run;
    struct cell_label label = *run_label_at(run, load->cell.label);
    char *detail = format_text("in the load, %s: %s", load->kind->name, label.detail);
    label.detail = detail;
    struct cell cell = {.status = load->cell.status, .label = run_label(run, &label)};
    free(detail);
    struct pair pair = load->pair;
    bool within = runner->results->within_endpoint;
    for (struct attempt *flow = flows; flow < flows + count; flow++)
        if (within ? flow->pair.src == pair.src && flow->cell.status == CELL_OK : flow == load)
            *flow = (struct attempt){.pair = pair, .kind = runner->test->kind, .cell = cell};
    for (int statistic = 0; !within && statistic < test_count(runner); statistic++)
        run_set_turn(run, results_of(runner, statistic), pair_set_find(&run->pairs, pair), 1);
}

static bool store_turn(const struct runner *runner, struct attempt *flows, size_t count)
{
    for (const struct attempt *flow = flows; flow < flows + count; flow++)
        if (flow->kind != runner->test->kind && cell_has_failed(&flow->cell))
            keep_failure(runner, flow, flows, count);
    struct pair *pairs = allocate(count, sizeof *pairs);
    bool going = true;
    for (int statistic = 0; statistic < test_count(runner); statistic++) {
        size_t stored = 0;
        for (const struct attempt *flow = flows; flow < flows + count; flow++)
            if (flow->kind == runner->test->kind &&
                (flow->cell.status != CELL_NOT_RUN || flow->cell.label)) {
                *stored_cell(runner, statistic, flow->pair) = cell_for(flow, statistic);
                pairs[stored++] = flow->pair;
            }
        going &= session_append(runner->session, results_of(runner, statistic), pairs, stored);
    }
    free(pairs);
    return going;
}

/* Then the cores, and not the links, may set the pace of flows that the hosts time. */
static bool is_crowded(const struct runner *runner)
{
    const struct placement *placement = &runner->session->fleet.placement;
    bool hosts_time = false;
    for (int class = 0; class < MAX_CLASSES; ++class)
        hosts_time |= runner->trial_rate[class] > 0;
    for (int i = 0; hosts_time && i < placement->machine_count; i++)
        if (placement->machines[i].endpoint_count > placement->machines[i].cores)
            return true;
    return false;
}

bool loaded_measure(struct session *session, int test)
{
    struct turn_runner turns = turn_runner_start(session, test);
    const struct runner *runner = &turns.runner;
    struct turn_list list = declare_list_turns(session, test);
    learn_rates(&turns, &list);
    bool going = !fleet_is_broken(&session->fleet);
    for (uint32_t turn = 0; going && turn < list.count; turn++) {
        struct attempt *flows = list.flows + list.first[turn];
        size_t count = list.first[turn + 1] - list.first[turn];
        if (!recall(runner, flows, count)) {
            session->progress.total -= count > 0;
            continue;
        }
        turn_measure(&turns, flows, count);
        going = store_turn(runner, flows, count);
    }
    for (int statistic = 0; statistic < test_count(runner); statistic++)
        json_object_update_new(
            results_of(runner, statistic)->parameters,
            json_pack("{sb sb}", "finished", going, "crowded", is_crowded(runner)));
    turn_list_free(&list);
    free(turns.strikes);
    return going;
}
