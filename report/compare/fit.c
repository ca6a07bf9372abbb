/* Whether two runs were made alike enough to be compared. */
#include <string.h>

#include "report/compare/inquiry.h"
#include "report/compare/keys.h"

/* Settings that shape no figure, and files, whose effect shows in the flows and paths. */
static const char *const HARMLESS[] = {"timeout",   "duration", "seed",       "label",   "sweep",
                                       "sweep_sms", "flows",    "rank_table", "samples", "loops"};

/* The caller frees it. */
static char *setting_text(const json_t *value)
{
    return value ? allocated(json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15)))
                 : copy_text("not given");
}

char *fit_differing_settings(const struct run *before, const struct run *after, const char *only)
{
    if (!run_has_settings(before) || !run_has_settings(after))
        return nullptr;
    json_t *was = json_object_get(before->about, "options");
    json_t *is = json_object_get(after->about, "options"), *keys = json_object();
    json_object_update(keys, was);
    json_object_update(keys, is);
    char *text = nullptr;
    for (void *at = json_object_iter(keys); at; at = json_object_iter_next(keys, at)) {
        const char *key = json_object_iter_key(at);
        const json_t *old = json_object_get(was, key), *new = json_object_get(is, key);
        /* An older version did not record the flags that it lacked. */
        bool are_off = (!old || json_is_false(old)) && (!new || json_is_false(new));
        if ((only ? strcmp(key, only) != 0 : IS_AMONG(key, HARMLESS)) || are_off ||
            values_agree(old, new))
            continue;
        char *first = setting_text(old), *second = setting_text(new);
        append_text(&text, "; ", "%s was %.80s and is %.80s",
                    strcmp(key, "bytes") != 0 ? key : "the size in bytes (-b)", first, second);
        free(first);
        free(second);
    }
    json_decref(keys);
    return text;
}

typedef const struct run_test *test_matcher(const struct run *run, const struct run_test *test);

/* The tests of `run` that `other` lacks; NULL for none. */
static char *unmatched_tests(const struct run *run, const struct run *other, test_matcher *match,
                             uint32_t *count)
{
    enum { MOST_NAMED = 6 };
    char *names = nullptr;
    *count = 0;
    for (uint32_t t = 0; t < run->test_count; t++)
        if (!match(other, run->tests[t]) && (*count)++ < MOST_NAMED)
            append_text(&names, ", ", "%.80s", run->tests[t]->name);
    if (*count > MOST_NAMED)
        append_text(&names, " and ", "%u more", *count - MOST_NAMED);
    return names;
}

static bool share_a_host(const struct run *before, const struct run *after,
                         const uint32_t *before_of)
{
    json_t *hosts = json_object();
    for (uint32_t id = 0; id < before->endpoint_count; id++)
        number_name(hosts, before->endpoints[id].host);
    bool shared = false;
    for (uint32_t id = 0; id < after->endpoint_count; id++)
        shared |= before_of[id] != NO_ENDPOINT || json_object_get(hosts, after->endpoints[id].host);
    json_decref(hosts);
    return shared;
}

/* The size that -b gave `run`, if the other run, which records no options, cannot have had it. */
static double unshared_size(const struct run *run, const struct run *other)
{
    double bytes = number_at(json_object_get(run->about, "options"), "bytes");
    if (run_has_settings(other) || bytes <= 0)
        return 0;
    bool states_sizes = false;
    for (uint32_t i = 0; i < run_label_count(other); i++) {
        if ((double)run_label_at(other, i)->bytes == bytes)
            return 0;
        states_sizes |= run_label_at(other, i)->bytes > 0;
    }
    return states_sizes ? bytes : 0;
}

bool fit_check(const struct run *before, const struct run *after, const uint32_t *before_of,
               char why[WHY_BYTES])
{
    if (!share_a_host(before, after, before_of))
        return explain(why, "no device or host is in both; give two runs of one cluster, or set "
                            "these side by side with --layouts");
    uint32_t lacking;
    char *differences = fit_differing_settings(before, after, nullptr);
    double size = unshared_size(before, after) + unshared_size(after, before);
    if (size > 0)
        append_text(&differences, "; ", "only one was given a size, -b %.0fB", size);
    char *tests = unmatched_tests(before, after, match_test, &lacking);
    if (lacking == before->test_count ||
        (lacking && run_has_settings(before) && run_has_settings(after)))
        append_text(&differences, "; ", "the later run lacks %s",
                    tests ? tests : "a test in common");
    char *sizes = fit_differing_settings(before, after, "bytes");
    bool fits = !differences ||
                explain(why,
                        "their parameters differ: %.600s. Measure again with --like and the "
                        "earlier run%s",
                        differences, sizes ? "" : ", or set them side by side with --layouts");
    free(sizes);
    free(tests);
    free(differences);
    return fits;
}

/* A sample of pairs is a whole run, but says nothing of the pairs that it left out. */
static void note_dropped_cells(struct inquiry *inquiry)
{
    const struct comparison *comparison = inquiry->comparison;
    const struct run *before = comparison->before, *after = comparison->after;
    uint32_t *after_of =
        match_inverse(comparison->before_of, after->endpoint_count, before->endpoint_count);
    for (uint32_t t = 0; t < comparison->test_count; t++) {
        const struct compared_test *test = &comparison->tests[t];
        if (test->after->within_endpoint || is_judged_by_totals(test->after))
            continue;
        size_t count = 0;
        for (struct pair_walk at = {.set = &before->pairs}; pair_walk_next(&at);)
            count += test->before->cells[at.number].status == CELL_OK &&
                     after_of[at.pair.src] != NO_ENDPOINT && after_of[at.pair.dst] != NO_ENDPOINT &&
                     !match_cell(after, test->after, after_of, at.pair);
        if (count)
            judge_skip(&inquiry->judge,
                       format_text("%zu cell%s of %s", count, plural_of(count), test->after->name),
                       "only in the earlier run");
    }
    free(after_of);
}

void fit_note_gaps(struct inquiry *inquiry)
{
    const struct run *before = inquiry->comparison->before, *after = inquiry->comparison->after;
    uint32_t count;
    char *earlier = unmatched_tests(before, after, match_test, &count);
    char *later = unmatched_tests(after, before, match_earlier_test, &count);
    if (earlier)
        judge_skip(&inquiry->judge, earlier, "only in the earlier run");
    if (later)
        judge_skip(&inquiry->judge, later, "only in the later run");
    note_dropped_cells(inquiry);
    const struct run *own = run_has_settings(before) ? before : after;
    if (run_has_settings(before) != run_has_settings(after) &&
        json_object_get(json_object_get(own->about, "options"), "bytes") &&
        run_is_foreign(own == before ? after : before))
        judge_skip(
            &inquiry->judge, copy_text("the sizes"),
            "one run was given -b and the log states no size; a smaller one lowers the figures");
}
