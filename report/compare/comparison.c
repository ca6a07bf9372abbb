#include "report/compare/comparison.h"

#include "report/compare/inquiry.h"

static bool check_pair(const struct run *before, const struct run *after, const uint32_t *before_of,
                       char why[WHY_BYTES])
{
    char cause[WHY_BYTES];
    return fit_check(before, after, before_of, cause) ||
           explain(why, "cannot compare '%.100s' with '%.100s': %.780s", run_name(before),
                   run_name(after), cause);
}

static bool check_baselines(const struct run *before, const struct compare_rules *rules,
                            char why[WHY_BYTES])
{
    bool fit = true;
    for (size_t i = 0; fit && i < rules->baseline_count; i++) {
        uint32_t *before_of = match_endpoints(before, rules->baselines[i]);
        fit = check_pair(before, rules->baselines[i], before_of, why);
        free(before_of);
    }
    return fit;
}

static void pair_tests(struct comparison *comparison)
{
    const struct run *after = comparison->after;
    comparison->tests = allocate(after->test_count, sizeof *comparison->tests);
    for (uint32_t t = 0; t < after->test_count; t++) {
        const struct run_test *test = after->tests[t],
                              *before = match_earlier_test(comparison->before, test);
        if (before)
            comparison->tests[comparison->test_count++] =
                (struct compared_test){before, test, allocate(run_cell_count(after, test), 1)};
    }
    json_t *names = json_object();
    comparison->ways[0] = number_ways(comparison->before, names);
    comparison->ways[1] = number_ways(after, names);
    json_decref(names);
}

static bool has_soak_events(const struct run *run)
{
    for (uint32_t t = 0; t < run->test_count; t++)
        if (json_array_size(
                json_object_get(json_object_get(run->tests[t]->parameters, "soak"), "events")))
            return true;
    return false;
}

static void find_all(struct inquiry *inquiry)
{
    struct comparison *comparison = inquiry->comparison;
    fit_note_gaps(inquiry);
    compare_devices(inquiry);
    if (!has_soak_events(comparison->before))
        judge_soak(&inquiry->judge);
    compare_outcomes(inquiry);
    compare_waivers(inquiry);
    judge_logged_errors(&inquiry->judge);
    compare_routes(inquiry);
    for (uint32_t t = 0; t < comparison->test_count; t++)
        if (!is_judged_by_totals(comparison->tests[t].after))
            compare_speeds(inquiry, &comparison->tests[t]);
    compare_congestion(inquiry);
    for (uint32_t t = 0; t < comparison->test_count; t++)
        if (is_judged_by_totals(comparison->tests[t].after))
            compare_totals(inquiry, &comparison->tests[t]);

    findings_absorb(&inquiry->judge.findings);
    compare_health(inquiry);
}

static void conduct(struct comparison *comparison, const struct compare_rules *rules)
{
    struct inquiry inquiry = {
        .comparison = comparison,
        .judge = judge_new(comparison->after),
        .tolerance = rules->tolerance,
        .baseline_count = rules->baseline_count,
        .baselines = allocate(rules->baseline_count, sizeof *inquiry.baselines),
        .devices = json_pack("{s[] s[] s[] s[]}", "added", "missing", "replaced", "moved"),
    };
    for (size_t i = 0; i < rules->baseline_count; i++)
        inquiry.baselines[i] = (struct baseline){
            rules->baselines[i], match_endpoints(rules->baselines[i], comparison->after)};
    find_all(&inquiry);
    comparison->verdict = inquiry_conclude(&inquiry);
    for (size_t i = 0; i < rules->baseline_count; i++)
        free(inquiry.baselines[i].before_of);
    free(inquiry.baselines);
    json_decref(inquiry.devices);
    judge_free(&inquiry.judge);
}

struct comparison *comparison_new(const struct run *before, const struct run *after,
                                  const struct compare_rules *rules, char why[WHY_BYTES])
{
    struct comparison *comparison = allocate(1, sizeof *comparison);
    *comparison = (struct comparison){
        .before = before, .after = after, .before_of = match_endpoints(before, after)};
    if (!check_pair(before, after, comparison->before_of, why) ||
        !check_baselines(before, rules, why)) {
        comparison_free(comparison);
        return nullptr;
    }
    pair_tests(comparison);
    conduct(comparison, rules);
    return comparison;
}

void comparison_free(struct comparison *comparison)
{
    if (!comparison)
        return;
    for (uint32_t t = 0; t < comparison->test_count; t++)
        free(comparison->tests[t].kinds);
    free(comparison->tests);
    free(comparison->before_of);
    free(comparison->ways[0]);
    free(comparison->ways[1]);
    json_decref(comparison->verdict);
    free(comparison);
}
