/* Judges each figure against its like. */
#include <stdlib.h>
#include <string.h>

#include "report/verdict/cohorts.h"

/*
 * What one cell must lose, beyond its uncertainty, to count by itself: when a like test agrees,
 * when there is none, and when one disagrees.
 */
static const double ALONE_CONFIRMED = 0.035, ALONE = 0.1, ALONE_DISPUTED = 0.25;
/* In standard deviations: a cell that counts with others, one by itself, and a whole part. */
static const double SIGMAS_BAD = 2.5, SIGMAS_ALONE = 6, SIGMAS_PART = 5;
/* A chance that is small enough, and how much deeper than those seen another hiccup may be. */
static const double RARE = 0.001, HICCUP_MARGIN = 1.5;
/* Cohorts whose levels are this close show the same faults. */
static const double SAME_LAYER = 0.1;
static const double LEAST_FAST = 0.05;

/* One test, searched for slow cells or for fast ones. */
struct pass {
    struct judge *judge;
    const struct cohorts *all; /* by test */
    const struct cohorts *own;
    int sign;                       /* 1 for slow, -1 for fast */
    bool *is_twin;                  /* by test: it should show the same faults */
    uint8_t layer_of[NO_COHORT];    /* by cohort */
    bool spans_hosts[MAX_LAYERS];   /* by layer, as is the next */
    double row_scatter[MAX_LAYERS]; /* negative until it is needed */
    struct evidence evidence;
};

/* NULL if the cell is not judged. */
static const struct cohort *cohort_at(const struct cohorts *cohorts, size_t number)
{
    if (number == NO_PAIR || cohorts->of_cell[number] == NO_COHORT)
        return NULL;
    const struct cohort *cohort = &cohorts->items[cohorts->of_cell[number]];
    return cohort->trust == TRUST_NONE || cohort->count < 2 ? NULL : cohort;
}

static double shortfall_at(const struct cohorts *cohorts, size_t number, int sign)
{
    return sign * (cohorts->items[cohorts->of_cell[number]].level -
                   score_of(cohorts->test, &cohorts->test->cells[number]));
}

/* Write and read on one engine cross the same hardware. */
static bool are_twins(const struct run_test *a, const struct run_test *b)
{
    return a != b && !a->within_endpoint && !b->within_endpoint && a->unit == b->unit &&
           test_is_indirect(a) == test_is_indirect(b) &&
           !strcmp(text_at(a->parameters, "engine"), text_at(b->parameters, "engine"));
}

/* The most that the like tests lose on this cell; NAN when none has it. */
static double twin_shortfall(const struct pass *pass, size_t number)
{
    double most = NAN;
    for (uint32_t t = 0; t < pass->judge->run->test_count; t++)
        if (pass->is_twin[t] && cohort_at(&pass->all[t], number))
            most = fmax(most, shortfall_at(&pass->all[t], number, pass->sign));
    return most;
}

static struct clue clue_at(const struct pass *pass, const struct cohort *cohort, size_t number)
{
    double shortfall = shortfall_at(pass->own, number, pass->sign);
    double doubt = doubt_of(&pass->own->test->cells[number]), depth = shortfall * DEPTH_SCALE;
    struct clue clue = {.mark = MARK_GOOD, .layer = pass->layer_of[cohort - pass->own->items]};
    clue.depth = (int16_t)(depth > INT16_MAX ? INT16_MAX : depth < INT16_MIN ? INT16_MIN : depth);
    if (shortfall > cohort->least && shortfall > SIGMAS_BAD * cohort->scatter && shortfall > doubt)
        clue.mark = MARK_BAD;
    else if (doubt > cohort->least && doubt > 2 * SIGMAS_BAD * cohort->scatter)
        clue.mark = MARK_UNSURE;
    return clue;
}

/* The dips that a busy core leaves in one test, and that no like test confirms. */
struct hiccups {
    size_t cells;
    size_t at_least[(int)(DEPTH_SCALE / 4) + 1]; /* by depth */
};

static void count_hiccup(const struct pass *pass, size_t number, struct hiccups *hiccups)
{
    int depth = pass->evidence.clues[number].depth;
    double twin = twin_shortfall(pass, number) * DEPTH_SCALE;
    bool is_hiccup = isnan(twin) ? depth < ALONE * DEPTH_SCALE : 2 * twin < depth;
    if (is_hiccup && (size_t)depth < sizeof hiccups->at_least / sizeof *hiccups->at_least)
        hiccups->at_least[depth]++;
}

/* The least shortfall that two tests would rarely both show on one cell, by hiccups alone. */
static double least_confirmed(struct hiccups *hiccups)
{
    double least = ALONE_CONFIRMED;
    for (size_t depth = sizeof hiccups->at_least / sizeof *hiccups->at_least - 1; depth--;) {
        double count = (double)(hiccups->at_least[depth] += hiccups->at_least[depth + 1]);
        if (count * count > RARE * (double)hiccups->cells)
            least = fmax(least, HICCUP_MARGIN * (double)depth / DEPTH_SCALE);
    }
    return least;
}

static void mark_cells(struct pass *pass)
{
    const struct run_test *test = pass->own->test;
    struct clue *clues = pass->evidence.clues;
    size_t count = pair_set_size(pass->evidence.pairs), bad = 0;
    struct hiccups hiccups = {0};
    for (size_t i = 0; i < count; i++) {
        const struct cohort *cohort = cohort_at(pass->own, i);
        if (!cohort)
            continue;
        hiccups.cells++;
        clues[i] = clue_at(pass, cohort, i);
        if (clues[i].mark == MARK_BAD && ++bad)
            count_hiccup(pass, i, &hiccups);
    }
    double confirmed = least_confirmed(&hiccups);
    double unconfirmed = hiccups.at_least[0] ? ALONE_DISPUTED : ALONE;
    bool is_strict = pass->sign < 0 || (test_is_indirect(test) && !test->within_endpoint);
    for (size_t i = 0; bad && i < count; i++) {
        if (clues[i].mark != MARK_BAD)
            continue;
        double shortfall = (double)clues[i].depth / DEPTH_SCALE, twin = twin_shortfall(pass, i);
        double doubt = doubt_of(&test->cells[i]), least = ALONE_DISPUTED;
        if (!is_strict && isnan(twin))
            least = unconfirmed;
        else if (!is_strict && twin > fmax(confirmed, shortfall / 2))
            least = fmin(confirmed, least);
        clues[i].faint = shortfall - doubt < least || shortfall < 2 * doubt ||
                         shortfall < SIGMAS_ALONE * cohort_at(pass->own, i)->scatter;
    }
}

static bool share_layer(const struct cohort *a, const struct cohort *b)
{
    return a->trust == b->trust && fabs(a->level - b->level) < SAME_LAYER &&
           !strcmp(a->label->transport, b->label->transport);
}

static void assign_layers(struct pass *pass)
{
    const struct cohort *cohorts = pass->own->items;
    for (unsigned i = 0; i < pass->own->count; i++) {
        unsigned like = 0;
        while (like < i && !share_layer(&cohorts[like], &cohorts[i]))
            like++;
        unsigned layer = pass->layer_of[i] = like < i ? pass->layer_of[like] : (uint8_t)i;
        int noise = (int)(DEPTH_SCALE * fmax(3 * cohorts[i].scatter, cohorts[i].least / 2));
        if (noise > pass->evidence.noise[layer])
            pass->evidence.noise[layer] = noise;
        pass->spans_hosts[layer] |= !cohorts[i].same_host;
        pass->row_scatter[layer] = -1;
    }
}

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

static double row_scatter(struct pass *pass, unsigned layer)
{
    if (pass->row_scatter[layer] < 0)
        pass->row_scatter[layer] =
            fmax(endpoint_scatter(pass, layer, 0), endpoint_scatter(pass, layer, 1));
    return pass->row_scatter[layer];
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
                                        figure_of(test, view.cohort->level), NULL));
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

/* Whether a healthy machine's layout could give this cause, as PCIe switches or a mesh of links do.
 */
static bool may_be_layout(const struct pass *pass, const struct cause *cause,
                          const struct cohort *cohort)
{
    bool is_pattern = (cause->scope == SCOPE_GROUP && !cause->group) ||
                      (cause->scope == SCOPE_FABRIC && cause->partial);
    if (cohort->trust == TRUST_LEVELLED)
        return !scope_is_own(cause->scope) || cause->partial || cause->sides == SIDES_ACROSS;
    return is_pattern &&
           (!pass->spans_hosts[cause->layer] ||
            (pass->own->test->unit == UNIT_MICROSECONDS && !pass->judge->parts.groups->levels));
}

static void add_cause(struct pass *pass, struct cause *cause)
{
    const struct run_test *test = pass->own->test;
    struct view view = view_in(pass, pass->own, cause);
    if (cause->scope != SCOPE_LINK && view.shortfall < 2 * ALONE_DISPUTED &&
        view.shortfall < SIGMAS_PART * fmax(row_scatter(pass, cause->layer),
                                            view.cohort->scatter / sqrt((double)cause->cells)))
        return;
    bool is_layout = may_be_layout(pass, cause, view.cohort);
    if (pass->sign < 0 && (is_layout || view.shortfall < LEAST_FAST))
        return;
    enum finding_kind kind = pass->sign < 0                             ? KIND_FAST
                             : is_layout && !scope_is_own(cause->scope) ? KIND_LEVELS
                                                                        : KIND_SLOW;
    const char *doubt = judge_doubt(pass->judge, test, cause->samples[0]);
    struct finding finding = judge_finding(pass->judge, kind, cause, test);
    finding.depth = view.shortfall;
    add_reading(&finding, test, view);
    if (consult_others(pass, &finding) && view.shortfall < ALONE)
        doubt = "a like test does not show it";
    if (is_layout)
        doubt = "switches, sockets or wiring can give a healthy machine such levels";
    finding.fault = kind == KIND_SLOW;
    finding_doubt(&finding, kind == KIND_FAST ? NULL : doubt);
    findings_add(&pass->judge->findings, finding);
}

static void judge_test(struct judge *judge, const struct cohorts *all, uint32_t test, int sign)
{
    const struct run *run = judge->run;
    struct pass pass = {.judge = judge, .all = all, .own = &all[test], .sign = sign};
    pass.evidence = judge_evidence(judge, run->tests[test]->within_endpoint);
    pass.is_twin = allocate(run->test_count, sizeof *pass.is_twin);
    for (uint32_t t = 0; t < run->test_count; t++)
        pass.is_twin[t] = are_twins(run->tests[test], run->tests[t]);
    assign_layers(&pass);
    mark_cells(&pass);
    struct cause_list causes = causes_find(&judge->parts, &pass.evidence);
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
                          : one->count < 2         ? "a single cell has no like"
                                                   : judge_doubt(judge, test, one->example);
        any |= one->trust != TRUST_NONE && one->count >= 2;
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
    struct cohorts *all = allocate(run->test_count, sizeof *all);
    for (uint32_t t = 0; t < run->test_count; t++)
        cohorts_build(&all[t], judge, run->tests[t]);
    for (uint32_t t = 0; t < run->test_count; t++) {
        if (!record_cohorts(judge, &all[t]))
            continue;
        judge_test(judge, all, t, 1);
        if (!test_is_indirect(run->tests[t]))
            judge_test(judge, all, t, -1);
    }
    for (uint32_t t = 0; t < run->test_count; t++)
        free(all[t].of_cell);
    free(all);
}
