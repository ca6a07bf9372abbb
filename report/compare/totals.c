/* Loaded tests. Their flows compete, so what counts is the mean flow of each turn. */
#include <string.h>

#include "report/compare/trial.h"

/* Flows hash onto other routes in each run. A tail of latency is the least steady figure. */
static const double LEAST_TOTAL = 0.05, LEAST_BY_SOFTWARE = 0.1, LEAST_LATENCY = 0.4;

struct sum {
    double value, variance, doubt;
    size_t flows;
};

/* One turn of the later run. */
struct turn {
    struct sum before, after;
    struct sum rest_before, rest_after; /* without the pairs that a finding already names */
    struct band band;
    struct pair example;
};

struct loaded {
    struct inquiry *inquiry;
    const struct compared_test *test;
    struct turn_totals totals; /* the later run's */
    struct turn *turns;
    double least;
    bool by_software;
    const char *doubt;
};

static void add_flow(struct sum *sum, const struct cell *cell)
{
    double sigma = cell->value * doubt_of(cell) / 2;
    sum->value += cell->value;
    sum->variance += sigma * sigma;
    sum->doubt += doubt_of(cell);
    sum->flows++;
}

static double mean_of(struct sum sum)
{
    return sum.value / (double)sum.flows;
}

static double loss_of(const struct loaded *loaded, struct sum before, struct sum after)
{
    double loss = log(mean_of(before) / mean_of(after));
    return loaded->test->after->unit == UNIT_GBPS ? loss : -loss;
}

/* Whether a mesh test has found that this pair changed, either way round. */
static bool is_explained(const struct comparison *comparison, struct pair pair)
{
    const struct pair_set *pairs = &comparison->after->pairs;
    size_t ways[] = {pair_set_find(pairs, pair), pair_set_find(pairs, pair_reversed(pair))};
    for (uint32_t t = 0; t < comparison->test_count; t++) {
        const struct compared_test *test = &comparison->tests[t];
        for (int way = 0; way < 2 && !test->after->within_endpoint; way++)
            if (test->kinds[ways[way]] > CHANGE_SAME)
                return true;
    }
    return false;
}

/*
 * Sums an earlier run's flows by the later run's turns. False unless the turns are the same ones,
 * but for their order.
 */
static bool sum_alike(const struct loaded *loaded, const struct baseline *earlier,
                      struct turn *turns)
{
    const struct comparison *comparison = loaded->inquiry->comparison;
    const struct run_test *later = loaded->test->after,
                          *test = match_earlier_test(earlier->run, later);
    if (!test || !test_is_loaded(test))
        return false;
    struct turn_totals totals = run_totals(earlier->run, test);
    uint16_t *earlier_turn = allocate(loaded->totals.count, sizeof *earlier_turn);
    bool alike = true;
    for (struct pair_walk at = {.set = &comparison->after->pairs}; alike && pair_walk_next(&at);) {
        if (!later->turns[at.number])
            continue;
        size_t index = later->turns[at.number] - 1U;
        const struct cell *before = match_cell(earlier->run, test, earlier->before_of, at.pair);
        const struct cell *after = &later->cells[at.number];
        uint16_t turn = before ? test->turns[before - test->cells] : 0;
        alike = turn && (!earlier_turn[index] || earlier_turn[index] == turn) &&
                totals.items[turn - 1].flows == loaded->totals.items[index].flows;
        earlier_turn[index] = turn;
        if (!alike || before->status != CELL_OK || after->status != CELL_OK)
            continue;
        add_flow(&turns[index].before, before);
        add_flow(&turns[index].after, after);
        if (is_explained(comparison, at.pair))
            continue;
        turns[index].example = at.pair;
        add_flow(&turns[index].rest_before, before);
        add_flow(&turns[index].rest_after, after);
    }
    free(earlier_turn);
    free(totals.items);
    return alike;
}

static void add_baseline(struct loaded *loaded, const struct baseline *baseline)
{
    struct turn *others = allocate(loaded->totals.count, sizeof *others);
    bool alike = sum_alike(loaded, baseline, others);
    for (uint32_t i = 0; alike && i < loaded->totals.count; i++)
        band_widen(&loaded->turns[i].band,
                   loss_of(loaded, loaded->turns[i].before, others[i].before));
    free(others);
}

static bool has_changed(const struct loaded *loaded, const struct turn *turn, int sign)
{
    double sigma = hypot(sqrt(turn->before.variance) / turn->before.value,
                         sqrt(turn->after.variance) / turn->after.value);
    double least = fmax(loaded->least, sigmas_for(loaded->totals.count) * sigma);
    return band_is_left(turn->band, sign * loss_of(loaded, turn->before, turn->after), sign,
                        least) &&
           band_is_left(turn->band, sign * loss_of(loaded, turn->rest_before, turn->rest_after),
                        sign, least);
}

/* A total, or for latency a mean. */
static double figure_in(const struct loaded *loaded, const struct turn *turn, struct sum sum)
{
    if (loaded->test->after->unit != UNIT_GBPS)
        return mean_of(sum);
    return mean_of(sum) * (double)turn->after.flows;
}

static void add_cause(const struct loaded *loaded, struct cause *cause, const struct turn *turn,
                      int sign)
{
    const struct run_test *test = loaded->test->after;
    cause->samples[0] = turn->example;
    cause->sample_count += !cause->sample_count;
    struct finding finding =
        judge_finding(&loaded->inquiry->judge, sign > 0 ? KIND_SLOW : KIND_FAST, cause, test);
    finding.fault = sign > 0;
    finding.indirect = true;
    finding.depth = fabs(loss_of(loaded, turn->before, turn->after));
    const char *basis =
        test->unit == UNIT_GBPS ? "the total of its flows before" : "the mean under load before";
    json_array_append_new(finding.readings,
                          judge_reading(test, figure_in(loaded, turn, turn->after),
                                        figure_in(loaded, turn, turn->before), basis));
    finding.next = "Its pairs are as they were alone, so check flow control, routing and what else "
                   "used the fabric.";
    const char *unsteady = doubt_of_unsteady(
        finding.depth, loaded->by_software ? turn->after.doubt / (double)turn->after.flows : 0);
    inquiry_add(loaded->inquiry, finding, loaded->doubt ? loaded->doubt : unsteady);
}

/* A link that is newly shared, or carries less, accounts for the totals that fell. */
static bool lay_to_congestion(const struct loaded *loaded)
{
    const struct findings *findings = &loaded->inquiry->judge.findings;
    for (size_t i = 0; i < findings->count; i++) {
        const struct finding *finding = &findings->items[i];
        if (finding->kind == KIND_CONGESTION && finding->fault && !finding->absorbed)
            return !json_array_append_new(
                finding->readings, json_pack("{so}", "test", run_text(loaded->test->after->name)));
    }
    return false;
}

static void add_fabric(const struct loaded *loaded, const struct turn *turn, int sign)
{
    if (sign > 0 && lay_to_congestion(loaded))
        return;
    const struct parts *parts = &loaded->inquiry->judge.parts;
    struct cause cause = finding_cause(SCOPE_FABRIC, parts->host_members, parts->endpoint_count);
    qsort(cause.members, cause.member_count, sizeof *cause.members, parts_compare_ids);
    cause.sides = SIDE_INSIDE;
    cause.cells = turn->after.flows;
    add_cause(loaded, &cause, turn, sign);
}

static bool has_shared_end(const struct turn_total *total)
{
    return total->src != NO_ENDPOINT || total->dst != NO_ENDPOINT;
}

/* A turn whose flows share an end speaks of that end. Any other speaks of the fabric. */
static void explain_turns(const struct loaded *loaded, int sign)
{
    struct judge *judge = &loaded->inquiry->judge;
    const struct run_test *test = loaded->test->after;
    const struct turn *worst = nullptr;
    bool *is_bad = allocate(loaded->totals.count + 1, sizeof *is_bad), any = false;
    for (uint32_t i = 0; i < loaded->totals.count; i++) {
        const struct turn *turn = &loaded->turns[i];
        if (!has_changed(loaded, turn, sign))
            continue;
        if (has_shared_end(&loaded->totals.items[i]))
            any = is_bad[i + 1] = true;
        else if (!worst || sign * loss_of(loaded, turn->before, turn->after) >
                               sign * loss_of(loaded, worst->before, worst->after))
            worst = turn;
    }
    if (worst)
        add_fabric(loaded, worst, sign);
    if (any) {
        struct evidence evidence = judge_evidence(judge, false);
        for (size_t i = 0; i < pair_set_size(evidence.pairs); i++)
            if (test->turns[i] && test->cells[i].status == CELL_OK)
                evidence.clues[i] = clue_of(is_bad[test->turns[i]], 0);
        struct cause_list causes = causes_find(&judge->parts, &evidence);
        for (struct cause *one = causes.items; one < causes.items + causes.count; one++)
            add_cause(
                loaded, one,
                &loaded->turns[test->turns[pair_set_find(evidence.pairs, one->samples[0])] - 1],
                sign);
        causes_free(&causes);
    }
    free(is_bad);
}

/* All of a run's measured flows, and how far apart its turns lie. */
static struct sum sum_whole(const struct run *run, const struct run_test *test, double *spread)
{
    struct turn_totals totals = run_totals(run, test);
    struct sum sum = {0};
    for (size_t i = 0, count = run_cell_count(run, test); i < count; i++)
        if (test->cells[i].status == CELL_OK)
            add_flow(&sum, &test->cells[i]);
    double least = INFINITY, most = 0;
    for (const struct turn_total *turn = totals.items; turn < totals.items + totals.count; turn++) {
        if (!turn->measured)
            continue;
        least = fmin(least, turn->total / turn->measured);
        most = fmax(most, turn->total / turn->measured);
    }
    *spread = fmax(*spread, log(most / least));
    free(totals.items);
    return sum;
}

static bool has_shared_link(const struct run *run)
{
    for (uint32_t t = 0; t < run->test_count; t++)
        if (json_array_size(json_object_get(run->tests[t]->parameters, "congestion")))
            return true;
    return false;
}

static bool is_fixed(const struct run_test *test)
{
    static const char *const drawn[] = {"random", "permutation", "incast", "latency"};
    for (size_t i = 0; i < sizeof drawn / sizeof *drawn; i++)
        if (strstr(test->name, drawn[i]))
            return false;
    return true;
}

/* Other flows, as another seed draws, compare as a whole, within the spread of the turns. */
static void compare_other_flows(struct loaded *loaded, struct turn *whole, double spread)
{
    const struct comparison *comparison = loaded->inquiry->comparison;
    const struct run_test *test = loaded->test->after;
    for (struct pair_walk at = {.set = &comparison->after->pairs}; pair_walk_next(&at);) {
        if (test->cells[at.number].status != CELL_OK || is_explained(comparison, at.pair))
            continue;
        whole->example = at.pair;
        add_flow(&whole->rest_after, &test->cells[at.number]);
    }
    whole->rest_before = whole->before;
    loaded->least = fmax(loaded->least, 2 * spread);
    for (size_t i = 0; i < loaded->inquiry->baseline_count; i++) {
        const struct run *run = loaded->inquiry->baselines[i].run;
        const struct run_test *other = match_test(run, test);
        if (other)
            band_widen(&whole->band,
                       loss_of(loaded, whole->before, sum_whole(run, other, &spread)));
    }
    for (int sign = 1; sign >= -1 && !loaded->doubt; sign -= 2)
        if (has_changed(loaded, whole, sign))
            add_fabric(loaded, whole, sign);
}

static void set_tolerance(struct loaded *loaded)
{
    const struct run_test *test = loaded->test->after;
    struct cohorts *cohorts = inquiry_cohorts(loaded->inquiry, test);
    double least = test->unit == UNIT_GBPS ? LEAST_TOTAL : LEAST_LATENCY;
    for (const struct cohort *one = cohorts->items; one < cohorts->items + cohorts->count; one++) {
        least = fmax(least, one->trust == TRUST_NONE ? BEYOND_HICCUPS
                            : one->by_software       ? LEAST_BY_SOFTWARE
                                                     : 0);
        loaded->by_software |= one->by_software;
        loaded->doubt = loaded->doubt ? loaded->doubt : inquiry_distrust(loaded->inquiry, one);
    }
    loaded->least = inquiry_least(loaded->inquiry, test, least);
    free(cohorts->of_cell);
    free(cohorts);
}

static void compare_flows(struct loaded *loaded, struct turn *whole, double spread)
{
    struct inquiry *inquiry = loaded->inquiry;
    const struct comparison *comparison = inquiry->comparison;
    set_tolerance(loaded);
    if (sum_alike(loaded, &(struct baseline){comparison->before, comparison->before_of},
                  loaded->turns)) {
        for (size_t i = 0; i < inquiry->baseline_count; i++)
            add_baseline(loaded, &inquiry->baselines[i]);
        explain_turns(loaded, 1);
        explain_turns(loaded, -1);
        return;
    }
    if (is_fixed(loaded->test->after))
        loaded->doubt = "its flows differ, since the endpoints or their order do";
    else if (has_shared_link(comparison->before) || has_shared_link(comparison->after))
        loaded->doubt = "other flows were drawn, on links that are shared; measure with --like";
    compare_other_flows(loaded, whole, spread);
}

void compare_totals(struct inquiry *inquiry, const struct compared_test *test)
{
    const struct comparison *comparison = inquiry->comparison;
    double spread = 0;
    struct turn whole = {.before = sum_whole(comparison->before, test->before, &spread)};
    whole.after = sum_whole(comparison->after, test->after, &spread);
    if (!whole.before.flows || !whole.after.flows)
        return;
    struct loaded loaded = {
        .inquiry = inquiry, .test = test, .totals = run_totals(comparison->after, test->after)};
    loaded.turns = allocate(loaded.totals.count, sizeof *loaded.turns);
    compare_flows(&loaded, &whole, spread);
    bool adds_up = test->after->unit == UNIT_GBPS;
    double flows = adds_up ? (double)whole.after.flows / loaded.totals.count : 1;
    inquiry_add_figures(inquiry, test->after, copy_text(adds_up ? "total" : "mean"),
                        whole.after.flows, flows * mean_of(whole.before),
                        flows * mean_of(whole.after), loaded.doubt);
    free(loaded.turns);
    free(loaded.totals.items);
}
