/* Pairs that take another path than they did. Their figures say whether it is a worse one. */
#include "report/compare/inquiry.h"
#include "report/figure_text.h"
#include "report/verdict/cohorts.h"

/* The least difference between two paths' figures that makes one the slower. */
static const double SLOWER_PATH = 0.05;

static enum change_kind change_of(const struct inquiry *inquiry, const struct run_test *test,
                                  const struct cell *before, const struct cell *after)
{
    double loss = score_of(test, before) - score_of(test, after);
    double least =
        fmax(inquiry_least(inquiry, test, SLOWER_PATH), hypot(doubt_of(before), doubt_of(after)));
    return loss > least ? CHANGE_WORSE : -loss > least ? CHANGE_BETTER : CHANGE_SAME;
}

static void add_cause(struct inquiry *inquiry, const struct compared_test *test,
                      struct cause *cause, enum change_kind kind)
{
    const struct comparison *comparison = inquiry->comparison;
    struct pair pair = cause->samples[0];
    const struct cell *before = comparison_before(comparison, test, pair);
    const struct cell *after = run_cell(comparison->after, test->after, pair.src, pair.dst);
    char *was = way_name(run_label_at(comparison->before, before->label));
    char *is = way_name(run_label_at(comparison->after, after->label));
    struct finding finding = inquiry_tell(inquiry, KIND_FALLBACK, cause,
                                          format_text("went by %s, and now goes by %s", was, is));
    free(was);
    free(is);
    finding.fault = kind == CHANGE_WORSE;
    if (!finding.fault)
        finding.fields =
            json_pack("{ss ss}", "kind", kind == CHANGE_BETTER ? "improvement" : "rerouted",
                      "change", "path");
    json_array_append_new(finding.readings,
                          judge_reading(test->after, after->value, before->value, BASIS_BEFORE));
    append_text(&finding.message, " ", "In %s that is %s %s, and was %s.", test->after->name,
                text_figure(after->value).text, unit_name(test->after->unit),
                text_figure(before->value).text);
    findings_add(&inquiry->judge.findings, finding);
}

/* `is_told` has the pairs that an earlier test has accounted for. */
static void explain_kind(struct inquiry *inquiry, const struct compared_test *test,
                         enum change_kind kind, const bool *is_told)
{
    const struct comparison *comparison = inquiry->comparison;
    struct evidence evidence = judge_evidence(&inquiry->judge, test->after->within_endpoint);
    for (struct pair_walk at = {.set = evidence.pairs}; pair_walk_next(&at);) {
        const struct cell *before = comparison_before(comparison, test, at.pair);
        const struct cell *after = &test->after->cells[at.number];
        if (is_told[at.number] || !before || before->status != CELL_OK || after->status != CELL_OK)
            continue;
        evidence.clues[at.number] =
            clue_of(paths_differ(comparison, before, after) && test->kinds[at.number] == kind,
                    comparison->ways[0][before->label] % MAX_LAYERS);
    }
    struct cause_list causes = causes_find(&inquiry->judge.parts, &evidence);
    for (size_t i = 0; i < causes.count; i++)
        add_cause(inquiry, test, &causes.items[i], kind);
    causes_free(&causes);
}

static void compare_test(struct inquiry *inquiry, struct compared_test *test, bool *is_told)
{
    const struct comparison *comparison = inquiry->comparison;
    const struct pair_set *pairs = judge_pairs(&inquiry->judge, test->after->within_endpoint);
    bool *is_rerouted = allocate(pair_set_size(pairs), sizeof *is_rerouted);
    bool has_news[CHANGE_MENDED + 1] = {0};
    for (struct pair_walk at = {.set = pairs}; pair_walk_next(&at);) {
        const struct cell *before = comparison_before(comparison, test, at.pair);
        const struct cell *after = &test->after->cells[at.number];
        if (!before || before->status != CELL_OK || after->status != CELL_OK ||
            !paths_differ(comparison, before, after))
            continue;
        is_rerouted[at.number] = true;
        test->kinds[at.number] = (uint8_t)change_of(inquiry, test->after, before, after);
        has_news[test->kinds[at.number]] |= !is_told[at.number];
    }
    for (enum change_kind kind = CHANGE_SAME; kind <= CHANGE_BETTER; kind++)
        if (has_news[kind])
            explain_kind(inquiry, test, kind, is_told);
    for (size_t i = 0; i < pair_set_size(pairs); i++)
        is_told[i] |= is_rerouted[i];
    free(is_rerouted);
}

/* A test of one-way bandwidth speaks first. */
void compare_routes(struct inquiry *inquiry)
{
    struct comparison *comparison = inquiry->comparison;
    bool *is_told[2]; /* by within_endpoint */
    for (int within = 0; within < 2; within++)
        is_told[within] =
            allocate(pair_set_size(judge_pairs(&inquiry->judge, within)), sizeof(bool));
    for (int indirect = 0; indirect < 2; indirect++)
        for (struct compared_test *test = comparison->tests;
             test < comparison->tests + comparison->test_count; test++)
            if (test_is_indirect(test->after) == indirect && !is_judged_by_totals(test->after))
                compare_test(inquiry, test, is_told[test->after->within_endpoint]);
    free(is_told[0]);
    free(is_told[1]);
}
