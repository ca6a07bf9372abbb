#include "bench/congestion.h"

#include <math.h>
#include <stdlib.h>

#include "bench/bottleneck.h"
#include "bench/triage.h"
#include "report/alloc.h"

/* A share of what a flow, or a set of them, gets alone. */
static const double SLOWED = 0.9;
enum { NO_GROUP = -1 };

struct congestion {
    struct runner *runner;
    const struct schedule *schedule;
    int class;
    double alone;
    bool within_hosts; /* the class's flows are, so nodes are endpoints and not hosts */
    uint32_t node_count;
    int *group_of; /* by node */
};

static size_t pair_count(const struct schedule *schedule)
{
    return schedule->first[schedule->round_count];
}

float *congestion_remember(const struct runner *runner, const struct schedule *schedule)
{
    size_t ways = runner_ways(runner);
    float *values = allocate(pair_count(schedule) * ways, sizeof *values);
    for (size_t i = 0; i < pair_count(schedule) * ways; i++)
        values[i] =
            runner_cell(runner, pair_way(schedule->pairs[i / ways], (int)(i % ways)))->value;
    return values;
}

static uint32_t node_of(const struct congestion *congestion, uint32_t endpoint)
{
    const struct endpoint *endpoints = congestion->runner->session->fleet.placement.endpoints;
    return congestion->within_hosts ? endpoint : (uint32_t)endpoints[endpoint].host;
}

/* 0 for a pair that tells nothing of this class. */
static double rate_alone(const struct congestion *congestion, struct pair pair)
{
    const struct cell *cell = runner_cell(congestion->runner, pair);
    if (path_class_of(congestion->runner->map, pair) != congestion->class ||
        cell->status != CELL_OK)
        return 0;
    return fmax(cell->value, congestion->alone);
}

static int find_groups(const struct congestion *congestion, const float *together)
{
    const struct schedule *schedule = congestion->schedule;
    size_t ways = runner_ways(congestion->runner), count = 0;
    struct observed_flow *flows = allocate(pair_count(schedule) * ways, sizeof *flows);
    for (uint32_t round = 0; round < schedule->round_count; round++)
        for (size_t i = schedule->first[round] * ways; i < schedule->first[round + 1] * ways; i++) {
            struct pair pair = pair_way(schedule->pairs[i / ways], (int)(i % ways));
            double alone = rate_alone(congestion, pair);
            flows[count] =
                (struct observed_flow){node_of(congestion, pair.src), node_of(congestion, pair.dst),
                                       round, together[i] < SLOWED * alone};
            count += alone > 0 && flows[count].src != flows[count].dst;
        }
    int group_count = bottleneck_find(flows, count, congestion->node_count,
                                      (uint32_t)schedule->round_count, congestion->group_of);
    free(flows);
    return group_count;
}

static bool leaves(const struct congestion *congestion, struct pair pair, int group)
{
    return rate_alone(congestion, pair) > 0 &&
           (group == NO_GROUP || (congestion->group_of[node_of(congestion, pair.src)] == group &&
                                  congestion->group_of[node_of(congestion, pair.dst)] != group));
}

/* Its first round has as many flows out of the group as can run at once. */
static struct schedule schedule_outflow(const struct congestion *congestion, int group)
{
    const struct runner *runner = congestion->runner;
    size_t ways = runner_ways(runner), count = 0;
    struct pair *pairs = allocate(pair_count(congestion->schedule), sizeof *pairs);
    for (size_t i = 0; i < pair_count(congestion->schedule); i++) {
        struct pair pair = congestion->schedule->pairs[i];
        if (ways > 1 && !leaves(congestion, pair, group))
            pair = pair_reversed(pair);
        if (leaves(congestion, pair, group))
            pairs[count++] = pair;
    }
    struct schedule_rules rules = runner_rules(runner);
    rules.classes[congestion->class].limit = 0;
    struct schedule schedule =
        schedule_of_pairs(runner->test->kind->pattern, runner->map, &rules, pairs, count);
    free(pairs);
    return schedule;
}

static void report(const struct congestion *congestion, int group, double capacity, double demand)
{
    const struct session *session = congestion->runner->session;
    json_t *members = json_array(), *entry = session_class_json(session, congestion->class);
    for (uint32_t i = 0; group != NO_GROUP && i < session->run->endpoint_count; i++)
        if (congestion->group_of[node_of(congestion, i)] == group)
            json_array_append_new(members, json_integer(i));
    json_object_update_new(entry, json_pack("{so sf sf}", "endpoints", members, "capacity",
                                            capacity, "demand", demand));
    json_array_append_new(runner_list(congestion->runner, "congestion"), entry);
}

/* Flows that stopped when they were sure would leave the link to the rest, and flatter it. */
static bool measure_capacity(const struct congestion *congestion, int group)
{
    struct runner loaded = *congestion->runner;
    loaded.loading = true;
    loaded.stage = "measuring a shared link";
    struct schedule schedule = schedule_outflow(congestion, group);
    size_t ways = runner_ways(&loaded);
    size_t count = schedule.round_count ? schedule_round_size(&schedule, 0) : 0;
    struct attempt *tries = allocate(count * ways, sizeof *tries);
    for (size_t i = 0; i < count * ways; i++)
        tries[i].pair = pair_way(schedule.pairs[i / ways], (int)(i % ways));
    runner_try(&loaded, tries, count * ways);

    /* A flow that the others starve is no fault of its pair, but wrong data is. */
    double capacity = 0, demand = 0;
    bool going = !fleet_is_broken(&loaded.session->fleet), all_measured = true;
    for (size_t i = 0; i < count * ways; i++) {
        all_measured &= tries[i].cell.status == CELL_OK;
        capacity += i % ways ? 0 : tries[i].cell.value;
        demand += i % ways ? 0 : rate_alone(congestion, tries[i].pair);
        if (going && tries[i].cell.status == CELL_CORRUPT)
            going = runner_store(&loaded, tries[i].pair, tries[i].cell);
    }
    if (all_measured && capacity < SLOWED * demand)
        report(congestion, group, capacity, demand);
    free(tries);
    schedule_free(&schedule);
    return going;
}

static bool crosses_hosts(const struct congestion *congestion)
{
    for (size_t i = 0; i < pair_count(congestion->schedule); i++) {
        struct pair pair = congestion->schedule->pairs[i];
        if (rate_alone(congestion, pair) > 0 &&
            node_of(congestion, pair.src) != node_of(congestion, pair.dst))
            return true;
    }
    return false;
}

bool congestion_explain(struct runner *runner, const struct schedule *schedule, int class,
                        const float *together, double alone)
{
    const struct placement *placement = &runner->session->fleet.placement;
    struct congestion congestion = {
        .runner = runner, .schedule = schedule, .class = class, .alone = alone};
    congestion.within_hosts = !crosses_hosts(&congestion);
    congestion.node_count =
        congestion.within_hosts ? placement->endpoint_count : placement->host_count;
    congestion.group_of = allocate(congestion.node_count, sizeof *congestion.group_of);
    int group_count = find_groups(&congestion, together);
    /* Two groups with no node outside them are the two ends of one link. */
    bool one_link = group_count == 2;
    for (uint32_t node = 0; node < congestion.node_count; node++)
        one_link &= congestion.group_of[node] != NO_GROUP;

    const json_t *reports = runner_list(runner, "congestion");
    size_t before = json_array_size(reports);
    bool going = true;
    for (int group = 0; going && group < group_count; group++)
        if (!one_link || json_array_size(reports) == before)
            going = measure_capacity(&congestion, group);
    if (going && json_array_size(reports) == before)
        going = measure_capacity(&congestion, NO_GROUP);
    free(congestion.group_of);
    return going;
}
