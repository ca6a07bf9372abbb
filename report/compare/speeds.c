/* Sets up a trial for each cohort of each test: its cells' losses, its noise and its tolerances. */
#include <string.h>

#include "report/compare/trial.h"

/* The least loss of a whole part, and of one link. */
struct tolerances {
    double part, link;
};
static const struct tolerances ONE_WAY = {0.01, 0.03}, BY_SOFTWARE = {0.015, 0.07},
                               INDIRECT = {0.03, 0.07}, WITHIN = {0.05, 0.1}, BY_CPU = {0.25, 0.4},
                               WORTH_A_NOTE = {0.7, 1.4};
/* Two sizes on the plateau differ by this much, and two programs by this. */
static const double OTHER_SIZE = 0.005, OTHER_PROGRAM = 0.02;
/* So many cells show how deep their hiccups go. */
enum { MANY_CELLS = 1000 };
/* No scatter hides a loss that is this large, unless the cell is that uncertain. */
static const double PLAIN_LOSS = 0.5;

/* What a test's larger cohorts show, and its smaller ones have too few cells for. */
struct lessons {
    float (*blame)[2];
    double hiccups[2][2]; /* by by_software, and by gain or loss */
};

/* Returns whether the runs used different message sizes. */
static bool gather(struct trial *trial, const struct cohorts *cohorts, unsigned cohort,
                   float *losses)
{
    const struct comparison *comparison = trial->inquiry->comparison;
    const struct run_test *test = trial->test->after;
    const struct pair_set *pairs = judge_pairs(&trial->inquiry->judge, test->within_endpoint);
    bool sizes_differ = false;
    for (struct pair_walk at = {.set = pairs}; pair_walk_next(&at);) {
        if (cohorts->of_cell[at.number] != cohort)
            continue;
        const struct cell *before = comparison_before(comparison, trial->test, at.pair);
        const struct cell *after = &test->cells[at.number];
        float loss = (float)loss_between(comparison, test, before, after);
        if (isnan(loss))
            continue;
        /* An uncertainty is two standard deviations. */
        double was = doubt_of(before) / 2, is = doubt_of(after) / 2;
        trial->unsteadiness += cohorts->items[cohort].by_software ? doubt_of(after) : 0;
        losses[trial->count] = loss;
        trial->deltas[trial->count++] = (struct delta){.number = (uint32_t)at.number,
                                                       .src = (uint16_t)at.pair.src,
                                                       .dst = (uint16_t)at.pair.dst,
                                                       .loss = loss,
                                                       .sigma = (float)sqrt(was * was + is * is)};
        sizes_differ = sizes_differ || run_label_at(comparison->before, before->label)->bytes !=
                                           run_label_at(comparison->after, after->label)->bytes;
    }
    return sizes_differ;
}

static void set_noise(struct trial *trial, const float *losses)
{
    trial->unsteadiness /= (double)trial->count;
    /* A scatter that few cells give may be far too low. */
    double scatter = scatter_of_cells(trial->deltas, losses, trial->count) *
                     (1 + 3 / sqrt((double)trial->count));
    trial->scatter = fmin(scatter, PLAIN_LOSS / sigmas_for(trial->count));
    for (size_t i = 0; i < trial->count; i++)
        trial->deltas[i].sigma = fmaxf(trial->deltas[i].sigma, (float)trial->scatter);
}

static void add_baseline(struct trial *trial, const struct baseline *baseline)
{
    const struct comparison *comparison = trial->inquiry->comparison;
    const struct run_test *test = match_test(baseline->run, trial->test->before);
    if (!test)
        return;
    float *losses = allocate(trial->count, sizeof *losses);
    for (size_t i = 0; i < trial->count; i++) {
        struct pair pair = {trial->deltas[i].src, trial->deltas[i].dst};
        const struct cell *other = match_cell(baseline->run, test, baseline->before_of, pair);
        losses[i] = NAN;
        if (other && other->status == CELL_OK)
            losses[i] = (float)(score_of(test, comparison_before(comparison, trial->test, pair)) -
                                score_of(test, other));
        band_widen(&trial->deltas[i].band, losses[i]);
    }
    shifts_measure(&trial->shifts, trial->deltas, losses, trial->count);
    for (size_t s = 0; s < trial->shifts.count; s++)
        band_widen(&trial->shifts.items[s].band, trial->shifts.items[s].loss);
    free(losses);
}

/* A fault in a baseline passes for the spread of healthy runs, and hides its like. */
static void note_poor_baseline(const struct trial *trial)
{
    const double plain_loss = -log(0.9);
    bool is_poor = false;
    for (size_t s = 0; s < trial->shifts.count; s++)
        is_poor |= trial->shifts.items[s].band.high > plain_loss;
    if (is_poor)
        judge_skip(&trial->inquiry->judge,
                   format_text("losses in %s that a --baseline has too", trial->test->after->name),
                   "one is over 10% worse than the earlier run in places; compare those two");
}

static struct tolerances usual_tolerances(const struct run_test *test, const struct cohort *cohort)
{
    bool is_timed_by_host = test->unit == UNIT_MICROSECONDS && cohort->least > BEYOND_HICCUPS;
    if (cohort->trust == TRUST_NONE || is_timed_by_host)
        return BY_CPU;
    if (test->within_endpoint || cohort->trust == TRUST_LEVELLED)
        return WITHIN;
    if (test_is_indirect(test))
        return cohort->by_software ? WITHIN : INDIRECT;
    return cohort->by_software ? BY_SOFTWARE : ONE_WAY;
}

static void set_tolerances(struct trial *trial, const struct cohort *cohort, bool sizes_differ)
{
    const struct inquiry *inquiry = trial->inquiry;
    const struct run_test *test = trial->test->after;
    struct tolerances least = usual_tolerances(test, cohort);
    double more = sizes_differ && test->unit == UNIT_GBPS ? OTHER_SIZE : 0;
    if (run_is_foreign(inquiry->comparison->before) != run_is_foreign(inquiry->comparison->after))
        more = OTHER_PROGRAM;
    trial->least_part = inquiry_least(inquiry, test, least.part + more);
    trial->least_link = inquiry_least(inquiry, test, least.link + more);
    trial->doubt = inquiry_distrust(inquiry, cohort);
    if (cohort->trust == TRUST_NONE) {
        struct tolerances floor = trial->doubt ? WORTH_A_NOTE : BY_CPU;
        trial->least_part = fmax(trial->least_part, floor.part);
        trial->least_link = fmax(trial->least_link, floor.link);
    }
    trial->needs_twin = cohort->by_software && trial->count < MANY_CELLS;
    if (test->within_endpoint && strstr(test->name, "duplex"))
        trial->doubt = "with both ways loaded, one can gain what the other loses";
}

/* Hiccups hit both runs alike, so lone changes the other way show how far chance goes. */
static double reach_of_hiccups(const struct trial *trial, const struct cohort *cohort, int sign)
{
    const struct shifts *shifts = &trial->shifts;
    double most = 0, sigmas = sigmas_for(trial->count);
    size_t count = 0;
    for (const struct delta *one = trial->deltas; one < trial->deltas + trial->count; one++) {
        double gain = -sign * one->loss;
        if (gain < sigmas * trial->scatter)
            continue;
        gain -= fmax(0, -sign * shifts->items[shifts_index(shifts, one, REACH_OUT)].loss) +
                fmax(0, -sign * shifts->items[shifts_index(shifts, one, REACH_IN)].loss);
        if (gain > sigmas * trial->scatter && gain < BEYOND_HICCUPS) {
            most = fmax(most, gain);
            count++;
        }
    }
    return count >= (cohort->by_software ? 1 : 3) ? fmin(2 * most, BEYOND_HICCUPS) : 0;
}

static double median_before(const struct trial *trial)
{
    float values[COHORT_SAMPLE];
    size_t count = trial->count < COHORT_SAMPLE ? trial->count : COHORT_SAMPLE;
    for (size_t i = 0; i < count; i++) {
        const struct delta *delta = &trial->deltas[i * trial->count / count];
        values[i] = comparison_before(trial->inquiry->comparison, trial->test,
                                      (struct pair){delta->src, delta->dst})
                        ->value;
    }
    return quantile_of(values, count, 0.5);
}

static void record(const struct trial *trial, const struct cohort *cohort)
{
    const struct run_test *test = trial->test->after;
    double before = median_before(trial);
    json_t *entry =
        inquiry_add_figures(trial->inquiry, test, way_name(cohort->label), trial->count, before,
                            before * figure_of(test, -trial->shifts.items[0].loss), trial->doubt);
    json_object_update_new(entry,
                           json_pack("{sb si so so}", "same_host", cohort->same_host, "distance",
                                     cohort->distance, "scatter", figure_json(trial->scatter),
                                     "tolerance", figure_json(trial->least_part)));
}

static void compare_cohort(struct inquiry *inquiry, struct compared_test *test,
                           const struct cohorts *cohorts, unsigned number, struct lessons *lessons)
{
    const struct cohort *cohort = &cohorts->items[number];
    struct trial trial = {.inquiry = inquiry,
                          .blame = lessons->blame,
                          .test = test,
                          .deltas = allocate(cohort->count, sizeof *trial.deltas),
                          .shifts = shifts_new(&inquiry->judge.parts)};
    float *losses = allocate(cohort->count, sizeof *losses);
    bool sizes_differ = gather(&trial, cohorts, number, losses);
    if (trial.count) {
        set_noise(&trial, losses);
        set_tolerances(&trial, cohort, sizes_differ);
        for (size_t i = 0; i < inquiry->baseline_count; i++)
            add_baseline(&trial, &inquiry->baselines[i]);
        if (cohort->trust != TRUST_NONE)
            note_poor_baseline(&trial);
        shifts_measure(&trial.shifts, trial.deltas, losses, trial.count);
        record(&trial, cohort);
        double least_link = trial.least_link;
        for (int sign = 1; sign >= -1; sign -= 2) {
            double *hiccups = &lessons->hiccups[cohort->by_software][sign > 0];
            if (cohort->trust != TRUST_NONE)
                *hiccups = fmax(*hiccups, reach_of_hiccups(&trial, cohort, sign));
            trial.least_link = fmax(least_link, *hiccups);
            trial_search(&trial, sign);
        }
    }
    free(losses);
    free(trial.deltas);
    free(trial.shifts.items);
}

static int by_falling_size(const void *left, const void *right)
{
    const struct cohort *a = *(const struct cohort *const *)left,
                        *b = *(const struct cohort *const *)right;
    return a->count != b->count ? (a->count < b->count ? 1 : -1) : (int)(a - b);
}

void compare_speeds(struct inquiry *inquiry, struct compared_test *test)
{
    struct cohorts *cohorts = inquiry_cohorts(inquiry, test->after);
    const struct cohort *order[NO_COHORT];
    for (unsigned i = 0; i < cohorts->count; i++)
        order[i] = &cohorts->items[i];
    qsort(order, cohorts->count, sizeof(struct cohort *), by_falling_size);
    struct lessons lessons = {
        .blame = allocate(inquiry->judge.parts.endpoint_count, sizeof *lessons.blame)};
    for (unsigned i = 0; i < cohorts->count; i++)
        compare_cohort(inquiry, test, cohorts, (unsigned)(order[i] - cohorts->items), &lessons);
    free(lessons.blame);
    free(cohorts->of_cell);
    free(cohorts);
}
