#include "report/verdict/speed_pass.h"

#include <string.h>

/*
 * What one cell must lose, beyond its uncertainty, to count by itself: when a like test agrees,
 * when there is none, and when one disagrees.
 */
static const double ALONE_CONFIRMED = 0.035, ALONE = 0.1, ALONE_DISPUTED = 0.25;
/* In standard deviations: a cell that counts with others, and one by itself. */
static const double SIGMAS_BAD = 2.5, SIGMAS_ALONE = 6;
/* A chance that is small enough, and how much deeper than those seen another hiccup may be. */
static const double RARE = 0.001, HICCUP_MARGIN = 1.5;
/* An uncertainty, as a share of the figure. */
static const double UNSTEADY = 0.03;
/* Cohorts whose levels are this close show the same faults. */
static const double SAME_LAYER = 0.1;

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
    /* Over sockets the two ways can hold each other up for seconds, on a healthy link. */
    bool is_unsteady = cohort->by_software && test_is_indirect(pass->own->test) && doubt > UNSTEADY;
    if (!is_unsteady && shortfall > cohort->least && shortfall > SIGMAS_BAD * cohort->scatter &&
        shortfall > doubt)
        clue.mark = MARK_BAD;
    else if (is_unsteady || (doubt > cohort->least && doubt > 2 * SIGMAS_BAD * cohort->scatter))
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
        bad += clues[i].mark == MARK_BAD;
        if (clues[i].mark == MARK_BAD)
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
        const struct cohort *cohort = cohort_at(pass->own, i);
        if (!is_strict && isnan(twin) && !cohort->by_software)
            least = unconfirmed;
        else if (!is_strict && twin > fmax(confirmed, shortfall / 2))
            least = fmin(fmax(confirmed, cohort->by_software ? ALONE : 0), least);
        /* Over sockets a read sends the same packets as a write, so a bad link spoils both. */
        bool is_denied = cohort->by_software && 4 * twin < shortfall;
        clues[i].faint = is_denied || shortfall - doubt < least || shortfall < 2 * doubt ||
                         shortfall < SIGMAS_ALONE * cohort->scatter;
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
        pass->layers[layer].spans_hosts |= !cohorts[i].same_host;
    }
}

void speed_pass_mark(struct pass *pass)
{
    const struct run *run = pass->judge->run;
    pass->evidence = judge_evidence(pass->judge, pass->own->test->within_endpoint);
    pass->is_twin = allocate(run->test_count, sizeof *pass->is_twin);
    for (uint32_t t = 0; t < run->test_count; t++)
        pass->is_twin[t] = are_twins(pass->own->test, run->tests[t]);
    assign_layers(pass);
    mark_cells(pass);
}
