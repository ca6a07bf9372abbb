#include "report/compare/layouts.h"

#include <string.h>

#include "report/compare/inquiry.h"
#include "report/compare/layout_rows.h"

/* Layouts that are closer than this are alike. */
static const double LEAST_LEAD = 0.03;

struct contest {
    struct run *const *runs;
    size_t count;
    double least; /* a share */
    json_t *rows;
    size_t *failed; /* pairs, by run */
    /* What decides: the rows of this measure that every whole layout has. */
    const char *measure;
    double *scores; /* by run: the mean logarithm of those rows */
};

/* NAN where the run has none. */
static double value_at(const json_t *row, size_t run)
{
    const json_t *value = json_array_get(json_object_get(row, "values"), run);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

/* Higher is better. More endpoints alone would make a larger total. */
static double merit_at(const struct contest *contest, const json_t *row, size_t run)
{
    double value = value_at(row, run);
    if (!strcmp(text_at(row, "measure"), "total"))
        return value / contest->runs[run]->endpoint_count;
    return strcmp(text_at(row, "unit"), unit_name(UNIT_GBPS)) != 0 ? 1 / value : value;
}

static void mark_best(const struct contest *contest, json_t *row)
{
    bool is_share = !strcmp(text_at(row, "measure"), "share");
    double first = 0, second = 0;
    size_t best = 0;
    for (size_t run = 0; run < contest->count; run++) {
        double merit = merit_at(contest, row, run);
        second = isnan(merit) ? second : fmax(second, fmin(first, merit));
        if (merit > first)
            first = merit, best = run;
        if (is_share && isnan(merit))
            json_array_set_new(json_object_get(row, "values"), run, json_real(0));
    }
    if (!is_share && second > 0 && first / second - 1 > contest->least)
        json_object_update_new(
            row, json_pack("{si so}", "best", (int)best, "lead", figure_json(first / second - 1)));
}

static size_t fewest_failed(const struct contest *contest)
{
    size_t fewest = SIZE_MAX;
    for (size_t run = 0; run < contest->count; run++)
        fewest = contest->failed[run] < fewest ? contest->failed[run] : fewest;
    return fewest;
}

static bool decides(const struct contest *contest, const json_t *row)
{
    bool whole = !strcmp(text_at(row, "measure"), contest->measure) &&
                 !strcmp(text_at(row, "unit"), unit_name(UNIT_GBPS));
    for (size_t run = 0; whole && run < contest->count; run++)
        whole = value_at(row, run) > 0 || contest->failed[run] > fewest_failed(contest);
    for (size_t run = 0; whole && run < contest->count; run++) {
        const struct run_test *test = run_find_test(contest->runs[run], text_at(row, "test"));
        whole = !test || !test->within_endpoint;
    }
    return whole;
}

/* Returns the tests that decide, or NULL if there are none. The caller frees them. */
static char *score(struct contest *contest, const char *measure)
{
    char *tests = nullptr;
    double rows = 0;
    contest->measure = measure;
    memset(contest->scores, 0, contest->count * sizeof *contest->scores);
    for (size_t i = 0; i < json_array_size(contest->rows); i++) {
        const json_t *row = json_array_get(contest->rows, i);
        if (!decides(contest, row))
            continue;
        append_text(&tests, ", ", "%s", text_at(row, "test"));
        rows++;
        for (size_t run = 0; run < contest->count; run++)
            contest->scores[run] +=
                (log(merit_at(contest, row, run)) - contest->scores[run]) / rows;
    }
    return tests;
}

/* The best run but `taken`. One whose pairs fail loses to any whose pairs work. */
static size_t best_but(const struct contest *contest, size_t taken)
{
    size_t best = taken == 0;
    for (size_t run = 0; run < contest->count; run++)
        if (run != taken && (contest->failed[run] != contest->failed[best]
                                 ? contest->failed[run] < contest->failed[best]
                                 : contest->scores[run] > contest->scores[best]))
            best = run;
    return best;
}

static void add_exceptions(const struct contest *contest, size_t winner, char **text)
{
    for (size_t i = 0; i < json_array_size(contest->rows); i++) {
        const json_t *row = json_array_get(contest->rows, i);
        size_t best = (size_t)number_at(row, "best");
        if (decides(contest, row) && json_object_get(row, "best") && best != winner)
            append_text(text, " ", "In %s, %s leads by %.0f%%.", text_at(row, "test"),
                        run_name(contest->runs[best]), 100 * number_at(row, "lead"));
    }
}

/* A few slow flows hardly show in a total, but a collective waits for them. */
static void add_slowest_flows(struct contest *contest, size_t first, size_t second, char **text)
{
    double in_totals = contest->scores[first] - contest->scores[second];
    free(score(contest, "slowest"));
    double gap = contest->scores[first] - contest->scores[second];
    if (expm1(fabs(gap)) > contest->least && expm1(fabs(gap - in_totals)) > contest->least)
        append_text(text, " ",
                    "In the slowest flows, which set a collective's pace, %s leads by %.0f%%.",
                    run_name(contest->runs[gap > 0 ? first : second]), 100 * expm1(fabs(gap)));
}

/* Takes the text. */
static void add_note(json_t *result, char *text)
{
    json_array_append_new(json_object_get(result, "notes"), run_text(text));
    free(text);
}

/* Sets "summary", "better" and "lead". Returns false if no bandwidth is common to all. */
static bool decide(struct contest *contest, json_t *result)
{
    char *tests = score(contest, "total"), *text = nullptr;
    bool is_loaded = tests;
    tests = tests ? tests : score(contest, "mean");
    if (!tests)
        return false;
    size_t first = best_but(contest, SIZE_MAX), second = best_but(contest, first);
    const char *winner = run_name(contest->runs[first]), *next = run_name(contest->runs[second]);
    const char *basis = is_loaded ? "totals" : "mean pair";
    double lead = expm1(contest->scores[first] - contest->scores[second]);
    bool by_failures = contest->failed[first] < contest->failed[second];
    if (by_failures)
        text = format_text("%s is better than %s, where %zu pairs fail.", winner, next,
                           contest->failed[second]);
    else if (lead > contest->least)
        text = format_text("%s is better than %s by %.1f%% (%.2f times), in the %s of %s.", winner,
                           next, 100 * lead, 1 + lead, basis, tests);
    else
        text = format_text("%s and %s are alike: within %g%% in the %s of %s.", winner, next,
                           100 * contest->least, basis, tests);
    bool is_decided = by_failures || lead > contest->least;
    add_exceptions(contest, is_decided ? first : SIZE_MAX, &text);
    if (is_loaded && !by_failures)
        add_slowest_flows(contest, first, second, &text);
    if (contest->failed[first])
        append_text(&text, " ", "In every layout, %zu or more pairs fail.", contest->failed[first]);
    json_object_update_new(result, json_pack("{so so so}", "summary", run_text(text), "better",
                                             is_decided ? run_text(winner) : json_null(), "lead",
                                             by_failures ? json_null() : figure_json(lead)));
    if (!is_loaded)
        add_note(result,
                 format_text("No loaded test has a total in every run, and pairs alone cannot show "
                             "a shared link. %s with -t mesh_write ring_write bisect_write "
                             "all_to_all_write.",
                             contest->failed[first] ? "Repair the pairs that fail, and measure"
                                                    : "Measure"));
    free(tests);
    free(text);
    return true;
}

static void describe_layout(const struct contest *contest, size_t index, json_t *result)
{
    const struct run *run = contest->runs[index], *first = contest->runs[0];
    json_t *heading = run_heading(run);
    json_object_set_new(heading, "failed_pairs", json_integer((json_int_t)contest->failed[index]));
    json_array_append_new(json_object_get(result, "layouts"), heading);
    char *settings = fit_differing_settings(first, run, nullptr);
    if (settings)
        add_note(result,
                 format_text("From %s to %s: %s.", run_name(first), run_name(run), settings));
    free(settings);
    if (run->endpoint_count != first->endpoint_count)
        add_note(result,
                 format_text(
                     "%s has %u endpoints and %s has %u, so totals are weighed for each endpoint.",
                     run_name(first), first->endpoint_count, run_name(run), run->endpoint_count));
    if (run->pairs.listed)
        add_note(result, format_text("%s measured only some pairs, and its shares are of those.",
                                     run_name(run)));
    if (!run->complete) {
        add_note(result, format_text("%s did not finish.", run_name(run)));
        json_object_set_new(result, "result",
                            json_string(comparison_result_name(VERDICT_INCOMPLETE)));
    }
}

static bool check_sizes(struct run *const *runs, size_t count, char why[WHY_BYTES])
{
    for (size_t a = 0; a < count; a++)
        for (size_t b = a + 1; b < count; b++) {
            char *sizes = fit_differing_settings(runs[a], runs[b], "bytes");
            if (sizes) {
                explain(why,
                        "cannot compare '%.100s' with '%.100s': %s. Measure both with one size",
                        run_name(runs[a]), run_name(runs[b]), sizes);
                free(sizes);
                return false;
            }
        }
    return true;
}

json_t *layouts_compare(struct run *const *runs, size_t count, double tolerance,
                        char why[WHY_BYTES])
{
    if (!check_sizes(runs, count, why))
        return nullptr;
    struct contest contest = {
        .runs = runs,
        .count = count,
        .least = tolerance > 0 ? tolerance : LEAST_LEAD,
        .rows = layout_rows(runs, count),
        .failed = allocate(count, sizeof *contest.failed),
        .scores = allocate(count, sizeof *contest.scores),
    };
    json_t *result =
        json_pack("{ss s[] s[] s[] so}", "result", comparison_result_name(VERDICT_PASS), "findings",
                  "notes", "layouts", "rows", contest.rows);
    for (size_t run = 0; run < count; run++) {
        contest.failed[run] = layout_failed_pairs(runs[run]);
        describe_layout(&contest, run, result);
    }
    for (size_t i = 0; i < json_array_size(contest.rows); i++)
        mark_best(&contest, json_array_get(contest.rows, i));
    if (!decide(&contest, result))
        json_object_update_new(result, json_pack("{ss sn sn}", "summary",
                                                 "No layout is named better: no bandwidth between "
                                                 "endpoints was measured in all of them.",
                                                 "better", "lead"));
    free(contest.scores);
    free(contest.failed);
    return result;
}
