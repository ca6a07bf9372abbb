/* A comparison's verdict, as JSON. */
#include <string.h>

#include "report/compare/inquiry.h"
#include "report/verdict/wording.h"

struct tally {
    size_t compared, worse, better, failed, missing; /* cells */
    size_t faults, unproven, improvements, notes;
};

static void count_cells(const struct inquiry *inquiry, const struct compared_test *test,
                        struct tally *tally)
{
    const struct pair_set *pairs = judge_pairs(&inquiry->judge, test->after->within_endpoint);
    for (struct pair_walk at = {.set = pairs}; pair_walk_next(&at);) {
        enum change_kind kind = test->kinds[at.number];
        enum cell_status status = test->after->cells[at.number].status;
        tally->compared += kind != CHANGE_NONE;
        tally->worse += kind == CHANGE_WORSE || kind == CHANGE_BROKE;
        tally->better += kind == CHANGE_BETTER || kind == CHANGE_MENDED;
        tally->failed += cell_status_is_fault(status);
        if (kind == CHANGE_NONE && status != CELL_ABSENT)
            tally->missing += comparison_before(inquiry->comparison, test, at.pair) != nullptr;
    }
}

/* The verdict's kind becomes `change`, and `kind` says which way it went. */
static void rename_kind(json_t *finding)
{
    const char *kind = text_at(finding, "kind");
    if (!json_object_get(finding, "change") && strcmp(kind, wording_kind(KIND_MISSING)) != 0) {
        bool is_better = !strcmp(kind, wording_kind(KIND_FAST));
        json_object_set(finding, "change", json_object_get(finding, "kind"));
        json_object_set_new(finding, "kind", json_string(is_better ? "improvement" : "regression"));
    }
    kind = text_at(finding, "kind");
    if (!strcmp(kind, "improvement") || !strcmp(kind, "rerouted"))
        json_object_del(finding, "next");
}

static void add_differences(const struct comparison *comparison, json_t *finding,
                            json_t *everywhere)
{
    const json_t *endpoints = json_object_get(finding, "endpoints");
    uint32_t count = (uint32_t)json_array_size(endpoints), *ids = allocate(count, sizeof *ids);
    for (uint32_t i = 0; i < count; i++)
        ids[i] = (uint32_t)json_integer_value(json_array_get(endpoints, i));
    json_object_set_new(finding, "differences",
                        count == comparison->after->endpoint_count
                            ? json_incref(everywhere)
                            : differences_at(comparison, ids, count));
    free(ids);
}

static void count_finding(const json_t *finding, struct tally *tally)
{
    size_t count = (size_t)fmax(1, number_at(finding, "unlisted"));
    if (!strcmp(text_at(finding, "severity"), "fault"))
        tally->faults += count;
    else if (!strcmp(text_at(finding, "kind"), "regression"))
        tally->unproven += count;
    else
        *(strcmp(text_at(finding, "kind"), "improvement") != 0 ? &tally->notes
                                                               : &tally->improvements) += count;
}

static json_t *summarise(const struct inquiry *inquiry, struct tally tally)
{
    const struct comparison *comparison = inquiry->comparison;
    char *text = format_text("%s: ", comparison_result_name(comparison->result));
    if (tally.faults)
        append_text(&text, "", "%zu regression%s", tally.faults, plural_of(tally.faults));
    else
        append_text(&text, "", "no regression");
    if (tally.improvements)
        append_text(&text, ", ", "%zu improvement%s", tally.improvements,
                    plural_of(tally.improvements));
    if (tally.notes)
        append_text(&text, ", ", "%zu note%s", tally.notes, plural_of(tally.notes));
    append_text(&text, " ", "in %zu cells compared.", tally.compared);
    if (tally.unproven)
        append_text(&text, " ", "%zu loss%s could be neither proved nor ruled out.", tally.unproven,
                    tally.unproven == 1 ? "" : "es");
    if (tally.failed)
        append_text(&text, " ", "The later run has %zu failed cell%s.", tally.failed,
                    plural_of(tally.failed));
    if (tally.missing)
        append_text(&text, " ", "One run or both did not measure %zu more.", tally.missing);
    if (!comparison->before->complete || !comparison->after->complete)
        append_text(&text, " ", "The %s run did not finish.",
                    comparison->after->complete ? "earlier" : "later");
    if (!inquiry->judge.speeds_judged)
        append_text(&text, " ", "Speeds are not judged.");
    json_t *summary = json_string(text);
    free(text);
    return summary;
}

void run_set_name(struct run *run, const char *name)
{
    json_object_set_new(run->about, "name", run_text(name));
}

const char *run_name(const struct run *run)
{
    const char *name = text_at(run->about, "name");
    return *name ? name : text_at(json_object_get(run->about, "options"), "label");
}

json_t *run_heading(const struct run *run)
{
    return json_pack("{so so si}", "name", run_text(run_name(run)), "started",
                     run_text(text_at(run->about, "started")), "endpoints",
                     (int)run->endpoint_count);
}

const char *comparison_result_name(enum verdict_result result)
{
    return result == VERDICT_FAIL ? "fail" : result == VERDICT_PASS ? "pass" : "incomplete";
}

json_t *inquiry_conclude(struct inquiry *inquiry)
{
    struct comparison *comparison = inquiry->comparison;
    struct tally tally = {.missing = inquiry->failures_in_doubt};
    for (uint32_t t = 0; t < comparison->test_count; t++)
        count_cells(inquiry, &comparison->tests[t], &tally);
    json_t *findings = judge_describe(&inquiry->judge);
    json_t *everywhere = differences_at(comparison, nullptr, 0);
    for (size_t i = 0; i < json_array_size(findings); i++) {
        json_t *finding = json_array_get(findings, i);
        rename_kind(finding);
        add_differences(comparison, finding, everywhere);
        count_finding(finding, &tally);
    }
    bool is_whole = tally.compared && !tally.missing && comparison->after->complete &&
                    comparison->before->complete;
    comparison->result = tally.faults ? VERDICT_FAIL : is_whole ? VERDICT_PASS : VERDICT_INCOMPLETE;
    json_t *cells = json_pack("{sI sI sI sI sI}", "compared", (json_int_t)tally.compared, "worse",
                              (json_int_t)tally.worse, "better", (json_int_t)tally.better, "failed",
                              (json_int_t)tally.failed, "missing", (json_int_t)tally.missing);
    return json_pack("{ss so sb so so so so so sO s{sO sO}}", "result",
                     comparison_result_name(comparison->result), "summary",
                     summarise(inquiry, tally), "speeds_judged", inquiry->judge.speeds_judged,
                     "before", run_heading(comparison->before), "after",
                     run_heading(comparison->after), "cells", cells, "findings", findings,
                     "differences", everywhere, "devices", inquiry->devices, "coverage", "classes",
                     inquiry->judge.classes, "not_judged", inquiry->judge.not_judged);
}

json_t *comparisons_json(struct comparison *const *comparisons, size_t count)
{
    if (count == 1)
        return json_incref(comparisons[0]->verdict);
    json_t *findings = json_array(), *all = json_array();
    size_t failed = 0;
    for (size_t i = 0; i < count; i++) {
        json_t *verdict = comparisons[i]->verdict, *own = json_object_get(verdict, "findings");
        for (size_t f = 0; f < json_array_size(own); f++) {
            json_t *finding = json_copy(json_array_get(own, f));
            json_object_set_new(finding, "run", run_text(run_name(comparisons[i]->after)));
            json_array_append_new(findings, finding);
        }
        json_array_append(all, verdict);
        failed += comparisons[i]->result == VERDICT_FAIL;
    }
    const char *result = comparison_result_name(comparisons_result(comparisons, count));
    return json_pack("{ss so so so}", "result", result, "summary",
                     json_sprintf("%s: %zu of %zu later runs regressed.", result, failed, count),
                     "findings", findings, "comparisons", all);
}

enum verdict_result comparisons_result(struct comparison *const *comparisons, size_t count)
{
    enum verdict_result worst = VERDICT_PASS;
    for (size_t i = 0; i < count && worst != VERDICT_FAIL; i++)
        worst = comparisons[i]->result == VERDICT_PASS ? worst : comparisons[i]->result;
    return worst;
}
