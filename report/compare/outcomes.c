/* Cells that worked and now fail, and the reverse. */
#include "report/compare/inquiry.h"

/* A pair that has lost its path is unsupported. */
static bool is_broken(const struct cell *cell)
{
    return cell_status_is_fault(cell->status) || cell->status == CELL_UNSUPPORTED;
}

static enum change_kind outcome_of(const struct cell *before, const struct cell *after)
{
    if (!before || before->status == CELL_NOT_RUN ||
        (after->status != CELL_OK && !is_broken(after)))
        return CHANGE_NONE;
    if (is_broken(before) == is_broken(after))
        return CHANGE_SAME;
    return is_broken(after) ? CHANGE_BROKE : CHANGE_MENDED;
}

/* By endpoint of the earlier run: whether this test failed there. The caller frees it. */
static bool *find_troubled(const struct run *run, const struct run_test *test)
{
    bool *troubled = allocate(run->endpoint_count, sizeof *troubled);
    for (size_t i = 0, count = run_cell_count(run, test); i < count; i++)
        if (is_broken(&test->cells[i])) {
            struct pair pair = run_cell_pair(run, test, i);
            troubled[pair.src] = troubled[pair.dst] = true;
        }
    return troubled;
}

/*
 * A failed cell that the earlier test lacks, as when another seed drew other flows, is held to what
 * the earlier run's other tests showed of its pair.
 */
static enum change_kind outcome_without_twin(struct inquiry *inquiry, struct pair pair,
                                             const bool *troubled)
{
    const struct comparison *comparison = inquiry->comparison;
    const struct run *before = comparison->before;
    uint32_t src = comparison->before_of[pair.src], dst = comparison->before_of[pair.dst];
    if (src == NO_ENDPOINT || dst == NO_ENDPOINT)
        return CHANGE_NONE;
    bool worked = false;
    for (uint32_t t = 0; t < before->test_count; t++) {
        const struct cell *there = run_cell(before, before->tests[t], src, dst);
        const struct cell *back = run_cell(before, before->tests[t], dst, src);
        if (there && (is_broken(there) || is_broken(back)))
            return CHANGE_NONE;
        worked |= there && there->status == CELL_OK;
    }
    if (troubled[src] || troubled[dst])
        return CHANGE_NONE;
    bool optional =
        json_is_true(json_object_get(judge_class_of(&inquiry->judge, pair), "optional"));
    inquiry->failures_in_doubt += !worked && !optional;
    return worked ? CHANGE_BROKE : CHANGE_NONE;
}

/* Counts the cells of each kind. */
static void classify(struct inquiry *inquiry, struct compared_test *test, size_t counts[])
{
    const struct comparison *comparison = inquiry->comparison;
    const struct pair_set *pairs = judge_pairs(&inquiry->judge, test->after->within_endpoint);
    bool *troubled = nullptr;
    for (struct pair_walk at = {.set = pairs}; pair_walk_next(&at);) {
        const struct cell *before = comparison_before(comparison, test, at.pair);
        const struct cell *after = &test->after->cells[at.number];
        enum change_kind kind = outcome_of(before, after);
        if (!before && cell_status_is_fault(after->status)) {
            troubled = troubled ? troubled : find_troubled(comparison->before, test->before);
            kind = outcome_without_twin(inquiry, at.pair, troubled);
        }
        counts[test->kinds[at.number] = (uint8_t)kind]++;
    }
    free(troubled);
}

static void find_failures(struct judge *judge)
{
    judge_failures(judge);
    /* `check` cannot judge the rates of multicast, and says so. A comparison can. */
    size_t skipped = json_array_size(judge->not_judged);
    judge_multicast(judge);
    while (json_array_size(judge->not_judged) > skipped)
        json_array_remove(judge->not_judged, skipped);
}

/* The verdict's own search, on a view of the later run that has only its new failures. */
static void explain_broken(struct inquiry *inquiry)
{
    const struct comparison *comparison = inquiry->comparison;
    struct run view = *comparison->after;
    struct run_test *tests = allocate(comparison->test_count, sizeof *tests);
    view.test_count = comparison->test_count;
    view.tests = allocate(view.test_count, sizeof(struct run_test *));
    /* A class that need not be joined has regressed if it was. */
    view.paths.classes = json_deep_copy(view.paths.classes);
    for (size_t i = 0; i < json_array_size(view.paths.classes); i++)
        json_object_del(json_array_get(view.paths.classes, i), "optional");
    for (uint32_t t = 0; t < view.test_count; t++) {
        const struct compared_test *test = &comparison->tests[t];
        size_t count = run_cell_count(&view, test->after);
        tests[t] = *test->after;
        view.tests[t] = &tests[t];
        struct cell *cells = tests[t].cells = allocate(count, sizeof *cells);
        for (size_t i = 0; i < count; i++) {
            cells[i] = test->after->cells[i];
            if (is_broken(&cells[i]) && test->kinds[i] != CHANGE_BROKE)
                cells[i].status = CELL_NOT_RUN;
            else if (cells[i].status == CELL_UNSUPPORTED)
                cells[i].status = CELL_FAILED;
        }
    }
    struct findings *findings = &inquiry->judge.findings;
    size_t first = findings->count;
    inquiry->judge.run = &view;
    find_failures(&inquiry->judge);
    inquiry->judge.run = comparison->after;
    for (size_t i = first; i < findings->count; i++)
        append_text(&findings->items[i].detail, ". ", "It worked before");
    for (uint32_t t = 0; t < view.test_count; t++)
        free(tests[t].cells);
    free(tests);
    free(view.tests);
    json_decref(view.paths.classes);
}

static void explain_mended(struct inquiry *inquiry, bool within_endpoint)
{
    const struct comparison *comparison = inquiry->comparison;
    struct judge *judge = &inquiry->judge;
    struct evidence evidence = judge_evidence(judge, within_endpoint);
    for (uint32_t t = 0; t < comparison->test_count; t++) {
        const struct compared_test *test = &comparison->tests[t];
        if (test->after->within_endpoint != within_endpoint)
            continue;
        for (struct pair_walk at = {.set = evidence.pairs}; pair_walk_next(&at);)
            if (test->kinds[at.number] != CHANGE_NONE && evidence.clues[at.number].mark != MARK_BAD)
                evidence.clues[at.number] = clue_of(test->kinds[at.number] == CHANGE_MENDED, 0);
    }
    struct cause_list causes = causes_find(&judge->parts, &evidence);
    for (struct cause *cause = causes.items; cause < causes.items + causes.count; cause++) {
        struct finding finding = inquiry_tell(inquiry, KIND_UNREACHABLE, cause,
                                              copy_text("arrives now, and failed before"));
        finding.fields = json_pack("{ss ss}", "kind", "improvement", "change", "mended");
        findings_add(&judge->findings, finding);
    }
    causes_free(&causes);
}

void compare_outcomes(struct inquiry *inquiry)
{
    size_t counts[CHANGE_MENDED + 1] = {0};
    for (uint32_t t = 0; t < inquiry->comparison->test_count; t++)
        classify(inquiry, &inquiry->comparison->tests[t], counts);
    if (counts[CHANGE_BROKE])
        explain_broken(inquiry);
    for (int within_endpoint = 0; counts[CHANGE_MENDED] && within_endpoint < 2; within_endpoint++)
        explain_mended(inquiry, within_endpoint);
}

static double waived_in(const struct run *run)
{
    return number_at(json_object_get(run->about, "imported"), "waived");
}

static bool has_figure_of_pair(const struct run *run)
{
    for (uint32_t t = 0; t < run->test_count; t++) {
        const struct run_test *test = run->tests[t];
        for (size_t i = 0; !test->within_endpoint && i < run_cell_count(run, test); i++)
            if (test->cells[i].status == CELL_OK)
                return true;
    }
    return false;
}

/* Where no GPU can reach another, nvbandwidth waives its tests of pairs, and may not name them. */
void compare_waivers(struct inquiry *inquiry)
{
    const struct run *before = inquiry->comparison->before, *after = inquiry->comparison->after;
    if (waived_in(after) <= waived_in(before) || after->endpoint_count < 2 ||
        has_figure_of_pair(after) || !has_figure_of_pair(before))
        return;
    findings_add(
        &inquiry->judge.findings,
        (struct finding){
            .kind = KIND_UNREACHABLE,
            .fault = true,
            .cause = finding_cause(SCOPE_FABRIC, nullptr, 0),
            .message = copy_text("The later log has waived tests and no figure between GPUs, as "
                                 "when none has peer access. The earlier run has such figures."),
            .next = "Check the fabric manager and nvidia-smi topo -p2p r, and that the same "
                    "tests were asked for.",
        });
}
