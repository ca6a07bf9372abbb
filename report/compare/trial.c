#include "report/compare/trial.h"

#include <string.h>

enum {
    MOST_PASSES = 4,
    FEWEST_TO_INSIST = 20, /* cells of a shift: among fewer, two hiccups can be the median */
};
/* In standard deviations: a cell that counts with others, and one that speaks against a shift. */
static const double SIGMAS_FAINT = 2.5, SIGMAS_AGAINST = 3;
/* A comparison sees finer steps than `check`, whose margin decides what a wider finding absorbs. */
static const double DEPTH_GAIN = 2;

/* Each pass takes out the shifts that it explains, to show what lies under them. */
struct pass {
    struct trial *trial;
    int sign;
    bool insists; /* a shift fits no whole part, so its cells count by themselves */
    float *rest;  /* by delta: the loss that is not explained yet */
    bool *counts; /* by shift */
    double sigmas_alone;
    struct evidence evidence;
};

/* What a cell shows, as a change in the sense of the pass. */
struct reading {
    double own;
    double shared;    /* the largest shift that it is part of; 0 for none */
    double explained; /* what to take out, once a cause has it */
    bool is_faint, is_firm;
};

double loss_between(const struct comparison *comparison, const struct run_test *test,
                    const struct cell *before, const struct cell *after)
{
    if (!before || before->status != CELL_OK || after->status != CELL_OK ||
        paths_differ(comparison, before, after))
        return NAN;
    return score_of(test, before) - score_of(test, after);
}

static bool twin_agrees(const struct pass *pass, const struct delta *delta, double change)
{
    const struct comparison *comparison = pass->trial->inquiry->comparison;
    const struct run_test *own = pass->trial->test->after;
    for (uint32_t t = 0; t < comparison->test_count; t++) {
        const struct compared_test *other = &comparison->tests[t];
        if (other->after == own || is_judged_by_totals(other->after) ||
            other->after->unit != own->unit ||
            other->after->within_endpoint != own->within_endpoint)
            continue;
        const struct cell *before =
            comparison_before(comparison, other, (struct pair){delta->src, delta->dst});
        if (2 * pass->sign *
                loss_between(comparison, own, before, &other->after->cells[delta->number]) >
            change)
            return true;
    }
    return false;
}

static void add_shifts(const struct pass *pass, const struct delta *delta, struct reading *reading)
{
    const struct shifts *shifts = &pass->trial->shifts;
    double of[REACH_COUNT] = {0};
    for (int reach = 0; reach < REACH_COUNT; reach++) {
        size_t s = shifts_index(shifts, delta, reach);
        double change = pass->sign * shifts->items[s].loss;
        if (!pass->counts[s])
            continue;
        bool insists = pass->insists && shifts->items[s].cells >= FEWEST_TO_INSIST &&
                       2 * reading->own > change;
        if (!insists && (!shifts->items[s].is_even ||
                         reading->own < change - SIGMAS_AGAINST * delta->sigma - change / 10))
            continue;
        of[reach] = change;
        reading->shared = fmax(reading->shared, change);
        reading->is_firm |= insists;
    }
    reading->explained = of[REACH_FABRIC];
    if (reading->explained == 0)
        reading->explained = of[of[REACH_HOST_OUT] > 0 ? REACH_HOST_OUT : REACH_OUT] +
                             of[of[REACH_HOST_IN] > 0 ? REACH_HOST_IN : REACH_IN];
}

static struct reading read_cell(const struct pass *pass, size_t index)
{
    const struct trial *trial = pass->trial;
    const struct delta *delta = &trial->deltas[index];
    double own = pass->sign * pass->rest[index];
    struct reading reading = {.own = own};
    reading.is_faint = own > SIGMAS_FAINT * delta->sigma &&
                       band_is_left(delta->band, own, pass->sign, trial->least_part);
    reading.is_firm = reading.is_faint && own > pass->sigmas_alone * delta->sigma &&
                      band_is_left(delta->band, own, pass->sign, trial->least_link) &&
                      (!trial->needs_twin || own > BEYOND_HICCUPS || twin_agrees(pass, delta, own));
    add_shifts(pass, delta, &reading);
    return reading;
}

static bool mark_shifts(struct pass *pass)
{
    const struct trial *trial = pass->trial;
    /* A part of a fabric that moved too little to count must stand out from it. */
    const struct shift *fabric = &trial->shifts.items[0];
    double common = pass->sign * fabric->loss > fabric->error
                        ? fmin(fabsf(fabric->loss), trial->least_part)
                        : 0;
    bool any = false;
    for (size_t s = 0; s < trial->shifts.count; s++) {
        const struct shift *shift = &trial->shifts.items[s];
        double change = pass->sign * shift->loss;
        any |= pass->counts[s] = change - (s ? common : 0) > shift->error &&
                                 band_is_left(shift->band, change, pass->sign, trial->least_part);
    }
    return any;
}

/* With no shift, a search needs a cell that counts alone, or more faint ones than chance gives. */
static bool is_worth_searching(const struct pass *pass)
{
    double faint = 0, opposite = 0;
    for (size_t i = 0; i < pass->trial->count; i++) {
        double own = pass->sign * pass->rest[i];
        if (fabs(own) <= SIGMAS_FAINT * pass->trial->deltas[i].sigma ||
            fabs(own) <= pass->trial->least_part)
            continue;
        if (read_cell(pass, i).is_firm)
            return true;
        *(own > 0 ? &faint : &opposite) += 1;
    }
    return faint > opposite + 3 * sqrt(opposite);
}

static void mark_cells(struct pass *pass)
{
    const struct trial *trial = pass->trial;
    pass->evidence = judge_evidence(&trial->inquiry->judge, trial->test->after->within_endpoint);
    double noise = fmax(SIGMAS_AGAINST * trial->scatter, trial->least_part / 2);
    pass->evidence.noise[0] = (int)(DEPTH_SCALE * noise);
    for (size_t i = 0; i < trial->count; i++) {
        struct reading reading = read_cell(pass, i);
        bool is_bad = reading.is_faint || reading.shared > 0;
        double depth = reading.shared > 0 && !reading.is_firm ? reading.shared : reading.own;
        pass->evidence.clues[trial->deltas[i].number] = (struct clue){
            .depth = (int16_t)fmax(INT16_MIN, fmin(depth * DEPTH_SCALE, INT16_MAX)),
            .mark = is_bad ? MARK_BAD
                    : trial->deltas[i].sigma > noise ||
                            reading.own > fmax(trial->deltas[i].sigma, trial->least_part / 2)
                        ? MARK_UNSURE
                        : MARK_GOOD,
            .faint = !reading.is_firm,
        };
    }
}

static int by_number(const void *key, const void *delta)
{
    return parts_compare_ids(key, &((const struct delta *)delta)->number);
}

static size_t index_of(const struct pass *pass, struct pair pair)
{
    const struct trial *trial = pass->trial;
    uint32_t number = (uint32_t)pair_set_find(pass->evidence.pairs, pair);
    const struct delta *delta =
        bsearch(&number, trial->deltas, trial->count, sizeof *delta, by_number);
    return (size_t)(delta - trial->deltas);
}

/* Faint cells alone can fall on one part by chance. */
static bool is_proven(const struct pass *pass, const struct cause *cause)
{
    size_t index = index_of(pass, cause->samples[0]);
    const struct delta *delta = &pass->trial->deltas[index];
    struct reading typical = read_cell(pass, index);
    if (typical.is_firm)
        return true;
    double sum = 0;
    for (uint32_t i = 0; i < cause->sample_count; i++)
        sum += pass->sign * pass->rest[index_of(pass, cause->samples[i])];
    /* Other causes may have taken the cells that made the shift. */
    if (typical.shared > 0)
        return cause->cells > 1 && 2 * sum > typical.shared * cause->sample_count &&
               (cause->sample_count == MOST_SAMPLES ||
                sum > SIGMAS_AGAINST * delta->sigma * sqrt(cause->sample_count));
    const struct shifts *shifts = &pass->trial->shifts;
    const struct shift *row =
        &shifts->items[shifts_index(shifts, delta, cause->sides == SIDE_IN ? REACH_IN : REACH_OUT)];
    return cause->cells >= FEWEST_TO_INSIST &&
           (cause->scope >= SCOPE_GROUP || typical.own > row->error);
}

const char *doubt_of_unsteady(double loss, double uncertainty)
{
    /* A busy core costs several times the uncertainty that it leaves, and that does not average
     * out. */
    const double steady = 0.015, reach = 8;
    if (uncertainty < steady || loss > reach * uncertainty)
        return nullptr;
    return "the cells were unsteady, as busy hosts leave them";
}

static const char *doubt_about(const struct trial *trial, const struct cause *cause, double loss)
{
    const struct judge *judge = &trial->inquiry->judge;
    const struct run_test *test = trial->test->after;
    double own = 0;
    for (uint32_t i = 0; trial->unsteadiness > 0 && i < cause->sample_count; i++)
        own += doubt_of(run_cell(judge->run, test, cause->samples[i].src, cause->samples[i].dst));
    const char *doubt = trial->doubt ? trial->doubt : judge_doubt(judge, test, cause->samples[0]);
    return doubt ? doubt
                 : doubt_of_unsteady(loss, fmax(trial->unsteadiness, own / cause->sample_count));
}

static void add_cause(const struct pass *pass, struct cause *cause)
{
    struct trial *trial = pass->trial;
    struct inquiry *inquiry = trial->inquiry;
    const struct run_test *test = trial->test->after;
    size_t index = index_of(pass, cause->samples[0]);
    struct reading typical = read_cell(pass, index);
    /* A shift is known better than any of its cells. */
    double loss = trial->deltas[index].loss;
    if (typical.shared > 0 && !cause->partial && cause->scope != SCOPE_LINK &&
        fabs(typical.own - typical.shared) < SIGMAS_AGAINST * trial->deltas[index].sigma)
        loss += pass->sign * (typical.shared - typical.own);
    double before =
        score_of(test, comparison_before(inquiry->comparison, trial->test, cause->samples[0]));
    const char *doubt = doubt_about(trial, cause, loss);

    for (int way = 0; cause->scope == SCOPE_ENDPOINT && !cause->partial && way < 2; way++)
        if (cause->sides & (way ? SIDE_IN : SIDE_OUT))
            trial->blame[cause->members[0]][way] = (float)loss;

    struct finding finding =
        judge_finding(&inquiry->judge, pass->sign > 0 ? KIND_SLOW : KIND_FAST, cause, test);
    finding.fault = pass->sign > 0;
    finding.depth = DEPTH_GAIN * fabs(loss);
    json_array_append_new(finding.readings, judge_reading(test, figure_of(test, before - loss),
                                                          figure_of(test, before), BASIS_BEFORE));
    inquiry_add(inquiry, finding, doubt);
}

static void mark_changed(const struct pass *pass, uint32_t number)
{
    pass->trial->test->kinds[number] = pass->sign > 0 ? CHANGE_WORSE : CHANGE_BETTER;
}

/* Returns whether it took anything out. */
static bool take_out_explained(struct pass *pass, bool all_proven)
{
    const struct trial *trial = pass->trial;
    bool took = false;
    for (size_t i = 0; i < trial->count; i++) {
        uint32_t number = trial->deltas[i].number;
        if (pass->evidence.clues[number].mark != MARK_EXPLAINED)
            continue;
        struct reading reading = read_cell(pass, i);
        if (all_proven || reading.is_firm || reading.shared > 0)
            mark_changed(pass, number);
        pass->rest[i] -=
            (float)(pass->sign * (reading.explained > 0 ? reading.explained : reading.own));
        took = true;
    }
    return took;
}

static bool explain_cells(struct pass *pass)
{
    mark_cells(pass);
    struct cause_list causes = causes_find(&pass->trial->inquiry->judge.parts, &pass->evidence);
    bool all_proven = true;
    for (struct cause *cause = causes.items; cause < causes.items + causes.count; cause++)
        if (is_proven(pass, cause))
            add_cause(pass, cause);
        else
            all_proven = false;
    causes_free(&causes);
    return take_out_explained(pass, all_proven);
}

/* One slow endpoint has half of the cells inside its host, which would look like the host's fault.
 */
static void take_out_blamed(struct pass *pass)
{
    struct trial *trial = pass->trial;
    bool took = false;
    for (size_t i = 0; i < trial->count; i++) {
        const struct delta *delta = &trial->deltas[i];
        double known = fmaxf(0, pass->sign * trial->blame[delta->src][0]) +
                       fmaxf(0, pass->sign * trial->blame[delta->dst][1]);
        double own = pass->sign * delta->loss;
        pass->rest[i] = delta->loss;
        if (known == 0 || own > known + trial->least_link + SIGMAS_AGAINST * delta->sigma)
            continue;
        if (2 * own > known)
            mark_changed(pass, delta->number);
        pass->rest[i] = 0;
        took = true;
    }
    if (took)
        shifts_measure(&trial->shifts, trial->deltas, pass->rest, trial->count);
}

void trial_search(const struct trial *given, int sign)
{
    struct trial trial = *given;
    trial.shifts = shifts_new(given->shifts.parts);
    memcpy(trial.shifts.items, given->shifts.items, trial.shifts.count * sizeof(struct shift));
    struct pass pass = {
        .trial = &trial,
        .sign = sign,
        .rest = allocate(trial.count, sizeof *pass.rest),
        .counts = allocate(trial.shifts.count, sizeof *pass.counts),
        .sigmas_alone = sigmas_for(trial.count),
    };
    take_out_blamed(&pass);
    for (int turn = 0; turn < MOST_PASSES; turn++) {
        bool has_shift = mark_shifts(&pass);
        if (!has_shift && !is_worth_searching(&pass))
            break;
        bool took = explain_cells(&pass);
        if (!has_shift || pass.insists)
            break;
        pass.insists = !took;
        if (took)
            shifts_measure(&trial.shifts, trial.deltas, pass.rest, trial.count);
    }
    free(pass.counts);
    free(pass.rest);
    free(trial.shifts.items);
}
