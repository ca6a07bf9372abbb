#include "report/compare/inquiry.h"

#include "report/verdict/wording.h"

/* With fewer, the spread of cells that measure the hosts is not known. */
enum { FEWEST_BASELINES = 2 };

struct cohorts *inquiry_cohorts(struct inquiry *inquiry, const struct run_test *test)
{
    struct cohorts *cohorts = allocate(1, sizeof *cohorts);
    struct run_test unloaded = *test;
    unloaded.turns = nullptr;
    cohorts_build(cohorts, &inquiry->judge, &unloaded);
    cohorts->test = test;
    return cohorts;
}

double inquiry_least(const struct inquiry *inquiry, const struct run_test *test, double usual)
{
    if (inquiry->tolerance <= 0)
        return usual;
    return test->unit == UNIT_GBPS ? -log1p(-inquiry->tolerance) : log1p(inquiry->tolerance);
}

const char *inquiry_distrust(const struct inquiry *inquiry, const struct cohort *cohort)
{
    if (cohort->trust != TRUST_NONE || inquiry->baseline_count >= FEWEST_BASELINES)
        return nullptr;
    return "these cells measure the hosts' CPUs and memory, and need two more runs as --baseline";
}

void inquiry_add(struct inquiry *inquiry, struct finding finding, const char *doubt)
{
    if (finding.fault && doubt) {
        finding_doubt(&finding, doubt);
        finding.next = "Run again with --like, and give other earlier runs as --baseline.";
        if (finding.message)
            append_text(&finding.message, " ", "%s.", finding.detail);
    }
    findings_add(&inquiry->judge.findings, finding);
}

struct finding inquiry_tell(const struct inquiry *inquiry, enum finding_kind kind,
                            struct cause *cause, char *predicate)
{
    char *message = wording_subject(&inquiry->judge, cause);
    append_text(&message, " ", "%s.", predicate);
    free(predicate);
    struct finding finding = judge_finding(&inquiry->judge, kind, cause, nullptr);
    finding.message = message;
    finding.fault = false;
    return finding;
}

json_t *inquiry_add_figures(struct inquiry *inquiry, const struct run_test *test, char *path,
                            size_t cells, double before, double after, const char *doubt)
{
    json_t *entry = json_pack(
        "{so so sI so so so ss sb}", "test", run_text(test->name), "path", run_text(path), "cells",
        (json_int_t)cells, "before", figure_json(before), "after", figure_json(after), "change",
        figure_json(after / before - 1), "unit", unit_name(test->unit), "judged", !doubt);
    json_array_append_new(inquiry->judge.classes, entry);
    inquiry->judge.speeds_judged |= !doubt;
    if (doubt)
        judge_skip(&inquiry->judge, format_text("%s%s%s", test->name, *path ? " on " : "", path),
                   doubt);
    free(path);
    return entry;
}
