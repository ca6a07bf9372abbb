/* Error counters that rise faster than they did, and links that are fewer or narrower. */
#include "report/compare/inquiry.h"

/* A count must be this many times what the earlier rate gives, and as many deviations above. */
static const double ERROR_FACTOR = 3, ERROR_SIGMAS = 5;

static const char *const CAPACITIES[] = {"links_active",   "c2c_links",         "pcie_width",
                                         "nic_pcie_width", "nic_pcie_gt_per_s", "pcie_generation"};

/* What got worse at an endpoint; NULL for nothing. The caller frees it. */
typedef char *symptom_finder(const struct inquiry *inquiry, uint32_t id);

static double seconds_of(const struct run *run)
{
    double seconds = number_at(json_object_get(run->about, "options"), "duration");
    for (uint32_t t = 0; t < run->test_count; t++)
        seconds += run->tests[t]->seconds;
    return seconds > 0 ? seconds : 1;
}

/* NAN where the run did not read the counter twice. */
static double rise_of(const struct run *run, uint32_t id, const char *name)
{
    const json_t *errors =
        id == NO_ENDPOINT ? nullptr : json_object_get(run->endpoints[id].about, "errors");
    const json_t *counter = json_object_get(errors, name);
    if (!json_object_get(counter, "before") || !json_object_get(counter, "after"))
        return NAN;
    return fmax(0, number_at(counter, "after") - number_at(counter, "before"));
}

static char *find_errors(const struct inquiry *inquiry, uint32_t id)
{
    const struct comparison *comparison = inquiry->comparison;
    json_t *errors = json_object_get(comparison->after->endpoints[id].about, "errors");
    char *text = nullptr;
    for (void *at = json_object_iter(errors); at; at = json_object_iter_next(errors, at)) {
        const char *name = json_object_iter_key(at);
        double rise = rise_of(comparison->after, id, name), seconds = seconds_of(comparison->after);
        double span = seconds_of(comparison->before);
        double rate = rise_of(comparison->before, comparison->before_of[id], name) / span;
        for (size_t i = 0; i < inquiry->baseline_count; i++) {
            const struct baseline *other = &inquiry->baselines[i];
            rate = fmax(rate,
                        rise_of(other->run, other->before_of[id], name) / seconds_of(other->run));
        }
        /* A run that counted none may just have missed one. */
        double expected = (rate + 1 / span) * seconds;
        if (rise > ERROR_FACTOR * expected + ERROR_SIGMAS * sqrt(expected))
            append_text(&text, "; ", "%s: %.3g a second, and %.3g before", name, rise / seconds,
                        rate);
    }
    return text;
}

static char *find_lost_links(const struct inquiry *inquiry, uint32_t id)
{
    const struct comparison *comparison = inquiry->comparison;
    const json_t *was = comparison->before->endpoints[comparison->before_of[id]].about;
    const json_t *is = comparison->after->endpoints[id].about;
    char *text = nullptr;
    for (size_t i = 0; i < sizeof CAPACITIES / sizeof *CAPACITIES; i++) {
        const char *key = CAPACITIES[i];
        if (json_is_number(json_object_get(is, key)) && number_at(is, key) < number_at(was, key))
            append_text(&text, "; ", "%s: %g, and %g before", key, number_at(is, key),
                        number_at(was, key));
    }
    return text;
}

static void explain_symptom(struct inquiry *inquiry, enum finding_kind kind, symptom_finder *find)
{
    struct judge *judge = &inquiry->judge;
    struct evidence evidence = judge_evidence(judge, true);
    for (uint32_t id = 0; id < judge->run->endpoint_count; id++) {
        if (inquiry->comparison->before_of[id] == NO_ENDPOINT ||
            findings_cite(&judge->findings, id, true))
            continue;
        char *symptom = find(inquiry, id);
        evidence.clues[id] = clue_of(symptom, 0);
        free(symptom);
    }
    struct cause_list causes = causes_find(&judge->parts, &evidence);
    for (struct cause *cause = causes.items; cause < causes.items + causes.count; cause++) {
        uint32_t typical = cause->samples[0].src;
        struct finding finding = judge_finding(judge, kind, cause, nullptr);
        finding.cause.sample_count = 0; /* no cell shows it */
        finding.detail = find(inquiry, typical);
        findings_add(&judge->findings, finding);
    }
    causes_free(&causes);
}

void compare_health(struct inquiry *inquiry)
{
    explain_symptom(inquiry, KIND_DEGRADED, find_lost_links);
    explain_symptom(inquiry, KIND_ERRORS, find_errors);
}
