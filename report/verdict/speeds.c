/* Judges each figure against its like. */
#include <stdlib.h>
#include <string.h>

#include "report/verdict/speed_pass.h"

/*
 * A part must stand this many standard deviations from its like, unless it loses PLAIN_LOSS of its
 * bandwidth. Busy cores alone can double a latency.
 */
static const double SIGMAS_PART = 5, PLAIN_LOSS = 0.5;
/* A smaller loss is no fault when a like test denies it, and a smaller gain is not worth a note. */
static const double LEAST_DISPUTED = 0.1, LEAST_FAST = 0.05;

/* How much healthy senders (way 0) or receivers differ. More cells do not shrink that. */
static double endpoint_scatter(const struct pass *pass, unsigned layer, int way)
{
    size_t count = pass->evidence.pairs->endpoint_count, used = 0;
    float *sums = allocate(count, sizeof *sums), *cells = allocate(count, sizeof *cells);
    for (struct pair_walk at = {.set = pass->evidence.pairs}; pair_walk_next(&at);) {
        struct clue clue = pass->evidence.clues[at.number];
        if (clue.mark != MARK_GOOD || clue.layer != layer ||
            clue.depth < -2 * pass->evidence.noise[layer])
            continue;
        sums[way ? at.pair.dst : at.pair.src] += clue.depth;
        cells[way ? at.pair.dst : at.pair.src]++;
    }
    for (size_t i = 0; i < count; i++)
        if (cells[i] > 0)
            sums[used++] = fabsf(sums[i] / cells[i]) / DEPTH_SCALE;
    /* Two thirds of normal noise lies within one standard deviation. */
    double scatter = quantile_of(sums, used, 0.68);
    free(sums);
    free(cells);
    return scatter;
}

static double part_scatter(struct pass *pass, unsigned number)
{
    struct layer *layer = &pass->layers[number];
    if (!layer->has_part_scatter)
        layer->part_scatter =
            fmax(endpoint_scatter(pass, number, 0), endpoint_scatter(pass, number, 1));
    layer->has_part_scatter = true;
    return layer->part_scatter;
}

/* The middle one of a cause's sample cells in some test. `cohort` is NULL if it has none there. */
struct view {
    const struct cohort *cohort;
    size_t number;
    double shortfall;
};

static struct view view_in(const struct pass *pass, const struct cohorts *cohorts,
                           const struct cause *cause)
{
    struct view views[MOST_SAMPLES] = {0};
    size_t count = 0;
    for (uint32_t i = 0; i < cause->sample_count; i++) {
        size_t number = pair_set_find(pass->evidence.pairs, cause->samples[i]), place = count;
        if (!cohort_at(cohorts, number))
            continue;
        struct view view = {cohort_at(cohorts, number), number,
                            shortfall_at(cohorts, number, pass->sign)};
        for (count++; place && views[place - 1].shortfall > view.shortfall; place--)
            views[place] = views[place - 1];
        views[place] = view;
    }
    return views[count ? (count - 1) / 2 : 0];
}

static void add_reading(struct finding *finding, const struct run_test *test, struct view view)
{
    json_array_append_new(finding->readings,
                          judge_reading(test, test->cells[view.number].value,
                                        figure_of(test, view.cohort->level), nullptr));
}

/* Adds the other tests that show the cause. Returns whether like tests saw it and none does. */
static bool consult_others(const struct pass *pass, struct finding *finding)
{
    bool denied = false, confirmed = false;
    for (uint32_t t = 0; t < pass->judge->run->test_count; t++) {
        const struct cohorts *other = &pass->all[t];
        if (other == pass->own || other->test->within_endpoint || pass->own->test->within_endpoint)
            continue;
        struct view view = view_in(pass, other, &finding->cause);
        if (!view.cohort)
            continue;
        bool shows = view.shortfall >
                     fmax(fmin(finding->depth / 2, view.cohort->least), 2 * view.cohort->scatter);
        if (shows)
            add_reading(finding, other->test, view);
        *(shows ? &confirmed : &denied) |= pass->is_twin[t];
    }
    return denied && !confirmed;
}

/* A cut or a scatter of links that no named part explains. */
static bool is_pattern(const struct cause *cause)
{
    return (cause->scope == SCOPE_GROUP && !cause->group) ||
           (cause->scope == SCOPE_FABRIC && cause->partial);
}

/* Whether a healthy layout could give this cause, as PCIe switches or a mesh of links do. */
static bool may_be_layout(const struct pass *pass, const struct cause *cause,
                          const struct cohort *cohort)
{
    const struct layer *layer = &pass->layers[cause->layer];
    if (cohort->trust == TRUST_LEVELLED)
        return !scope_is_own(cause->scope) || cause->partial || cause->sides == SIDES_ACROSS;
    if (!is_pattern(cause))
        return false;
    /* A board's wiring shows on every host, and so on a cell or more for each endpoint. */
    const json_t *facts = pass->judge->run->endpoints[cause->members[0]].about;
    bool is_switched = json_object_get(facts, "links");
    if (!layer->spans_hosts)
        return !is_switched && layer->pattern_cells >= pass->judge->parts.endpoint_count;
    return pass->own->test->unit == UNIT_MICROSECONDS && !pass->judge->parts.groups->levels;
}

static void add_cause(struct pass *pass, struct cause *cause)
{
    const struct run_test *test = pass->own->test;
    struct view view = view_in(pass, pass->own, cause);
    if (!view.cohort)
        return;
    if (cause->scope != SCOPE_LINK && (view.shortfall < PLAIN_LOSS || test->unit != UNIT_GBPS) &&
        view.shortfall < SIGMAS_PART * fmax(part_scatter(pass, cause->layer),
                                            view.cohort->scatter / sqrt((double)cause->cells)))
        return;
    bool is_layout = may_be_layout(pass, cause, view.cohort);
    if (pass->sign < 0 && (is_layout || view.shortfall < LEAST_FAST))
        return;
    enum finding_kind kind = pass->sign < 0                             ? KIND_FAST
                             : is_layout && !scope_is_own(cause->scope) ? KIND_LEVELS
                                                                        : KIND_SLOW;
    if (kind == KIND_LEVELS && pass->layers[cause->layer].levels_noted++)
        return;
    const char *doubt = judge_doubt(pass->judge, test, cause->samples[0]);
    struct finding finding = judge_finding(pass->judge, kind, cause, test);
    finding.depth = view.shortfall;
    add_reading(&finding, test, view);
    if (kind == KIND_SLOW && view.cohort->rests_on_one_pair) {
        finding.cause.ambiguous = true;
        finding.rival = "slow parts from one fast link, as only one pair reaches that figure";
    }
    if (consult_others(pass, &finding) && view.shortfall < LEAST_DISPUTED)
        doubt = "a like test does not show it";
    if (test->within_endpoint && test->unit == UNIT_GBPS && finding.indirect)
        doubt = "with both ways loaded, one can gain what the other loses";
    if (is_layout)
        doubt = "switches, sockets or wiring can give a healthy machine such levels";
    finding.fault = kind == KIND_SLOW;
    finding_doubt(&finding, kind == KIND_FAST ? nullptr : doubt);
    findings_add(&pass->judge->findings, finding);
}

static void judge_test(struct judge *judge, const struct cohorts *all, uint32_t test, int sign)
{
    struct pass pass = {.judge = judge, .all = all, .own = &all[test], .sign = sign};
    speed_pass_mark(&pass);
    struct cause_list causes = causes_find(&judge->parts, &pass.evidence);
    for (const struct cause *cause = causes.items; cause < causes.items + causes.count; cause++)
        pass.layers[cause->layer].pattern_cells += is_pattern(cause) ? cause->cells : 0;
    for (size_t i = 0; i < causes.count; i++)
        add_cause(&pass, &causes.items[i]);
    causes_free(&causes);
    free(pass.is_twin);
}

/* Returns whether any cohort is judged. */
static bool record_cohorts(struct judge *judge, const struct cohorts *cohorts)
{
    const struct run_test *test = cohorts->test;
    bool any = false;
    for (const struct cohort *one = cohorts->items; one < cohorts->items + cohorts->count; one++) {
        const char *why = one->trust == TRUST_NONE ? "they measure the hosts' CPUs and memory"
                          : one->is_mixed
                              ? "beyond one hop, they share links with their whole permutation"
                          : one->count < 2 ? "a single cell has no like"
                                           : judge_doubt(judge, test, one->example);
        any |= cohort_is_comparable(one) && one->count >= 2;
        judge->speeds_judged |= !why;
        if (why)
            judge_skip(judge,
                       format_text("%s%s%s", one->label->path, *one->label->path ? " " : "",
                                   test->unit == UNIT_GBPS ? "bandwidths" : "latencies"),
                       why);
        json_array_append_new(
            judge->classes,
            json_pack("{so so so sb si sI so so ss sb}", "test", run_text(test->name), "transport",
                      run_text(one->label->transport), "path", run_text(one->label->path),
                      "same_host", one->same_host, "distance", one->distance, "cells",
                      (json_int_t)one->count, "healthy", figure_json(figure_of(test, one->level)),
                      "scatter", figure_json(one->scatter), "unit", unit_name(test->unit), "judged",
                      !why));
    }
    return any;
}

void judge_speeds(struct judge *judge)
{
    const struct run *run = judge->run;
    struct cohorts *all = cohorts_of_run(judge);
    for (uint32_t t = 0; t < run->test_count; t++) {
        if (test_is_multicast(run->tests[t]) || !record_cohorts(judge, &all[t]))
            continue;
        judge_test(judge, all, t, 1);
        if (!test_is_indirect(run->tests[t]))
            judge_test(judge, all, t, -1);
    }
    cohorts_free(all, run);
}
