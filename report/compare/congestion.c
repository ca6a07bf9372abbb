/* Shared links: those that are new, and those that carry less or more than they did. */
#include <string.h>

#include "report/compare/inquiry.h"

/* A capacity is a sum of flows that compete. A run can just miss a link that is barely shared. */
static const double LEAST_LOSS = 0.1, PLAINLY_SHARED = 1.3;

static bool is_same_cut(const struct cause *cause, const json_t *ids, const uint32_t *after_of,
                        const struct run *run)
{
    size_t inside = 0, count = json_array_size(ids);
    for (size_t i = 0; i < count; i++) {
        json_int_t id = json_integer_value(json_array_get(ids, i));
        inside += id >= 0 && id < run->endpoint_count && cause_has_member(cause, after_of[id]);
    }
    /* Either side of a cut can stand for it. */
    return 2 * inside > count || count + cause->member_count >= run->endpoint_count || !count ||
           !cause->member_count;
}

/* The least capacity that any test of an earlier run found there. */
static double capacity_in(const struct inquiry *inquiry, const struct baseline *earlier,
                          const struct finding *finding)
{
    const struct run *run = earlier->run;
    uint32_t *after_of =
        match_inverse(earlier->before_of, inquiry->judge.run->endpoint_count, run->endpoint_count);
    double least = INFINITY;
    for (uint32_t t = 0; t < run->test_count; t++) {
        const json_t *entries = json_object_get(run->tests[t]->parameters, "congestion");
        for (size_t i = 0; i < json_array_size(entries); i++) {
            const json_t *entry = json_array_get(entries, i);
            if (!strcmp(text_at(entry, "transport"), finding->transport) &&
                is_same_cut(&finding->cause, json_object_get(entry, "endpoints"), after_of, run))
                least = fmin(least, number_at(entry, "capacity"));
        }
    }
    free(after_of);
    return least;
}

static bool used_transport(const struct run *run, const char *transport)
{
    for (uint32_t i = 0; i < run_label_count(run); i++)
        if (!strcmp(run_label_at(run, i)->transport, transport))
            return true;
    return false;
}

/* Whether the run would have found a shared link, and none slowed its pairs. */
static bool was_clear(const struct run *run)
{
    bool sought = false;
    for (uint32_t t = 0; t < run->test_count; t++) {
        const json_t *parameters = run->tests[t]->parameters;
        if (run->tests[t]->unit != UNIT_GBPS)
            continue;
        if (json_array_size(json_object_get(parameters, "contention")) &&
            !json_array_size(json_object_get(parameters, "congestion")))
            return false;
        sought = true;
    }
    return sought && run->complete && run_has_settings(run);
}

/* Returns whether the finding, which is about the later run alone, is news. */
static bool compare_link(const struct inquiry *inquiry, struct finding *finding)
{
    const struct comparison *comparison = inquiry->comparison;
    const struct run_test *test =
        run_find_test(comparison->after, text_at(json_array_get(finding->readings, 0), "test"));
    double before = capacity_in(
        inquiry, &(struct baseline){comparison->before, comparison->before_of}, finding);
    double least = before;
    for (size_t i = 0; i < inquiry->baseline_count; i++)
        least = fmin(least, capacity_in(inquiry, &inquiry->baselines[i], finding));
    double capacity = number_at(finding->fields, "capacity"),
           bar = inquiry_least(inquiry, test, LEAST_LOSS);
    if (isinf(least)) {
        finding->fault =
            number_at(finding->fields, "oversubscription") > fmax(PLAINLY_SHARED, exp(bar));
        append_text(&finding->message, " ", "The earlier run found no such link.");
        return was_clear(comparison->before) &&
               used_transport(comparison->before, finding->transport);
    }
    finding->fault = log(least / capacity) > bar;
    append_text(&finding->message, " ", "It carried %.4g GB/s before.",
                isinf(before) ? least : before);
    if (!finding->fault)
        json_object_update_new(finding->fields,
                               json_pack("{ss ss}", "kind", "improvement", "change", "congestion"));
    return finding->fault || log(capacity / before) > bar;
}

/* Pairs in shared memory share the cores, which other work uses too. */
static bool is_of_cores(const struct finding *finding)
{
    return !strcmp(finding->path, "shm");
}

void compare_congestion(struct inquiry *inquiry)
{
    struct findings *findings = &inquiry->judge.findings;
    size_t first = findings->count;
    judge_congestion(&inquiry->judge);
    for (size_t i = first; i < findings->count; i++)
        findings->items[i].absorbed = !findings->items[i].fields ||
                                      is_of_cores(&findings->items[i]) ||
                                      !compare_link(inquiry, &findings->items[i]);
}
