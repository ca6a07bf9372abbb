/* Finds pairs that took a lesser path than their hardware offers. */
#include <string.h>

#include "report/verdict/judge.h"

static bool has_offer(const json_t *class)
{
    return *text_at(class, "offered");
}

/* The transport that a class's pairs should use. */
static const char *best_transport(const json_t *class)
{
    return text_at(class, has_offer(class) ? "offered" : "transport");
}

static void add_offered(struct judge *judge, struct cause *cause)
{
    const json_t *class = judge_class_of(judge, cause->samples[0]);
    struct finding finding = judge_finding(judge, KIND_FALLBACK, cause, NULL);
    finding.transport = text_at(class, "offered");
    finding.detail =
        format_text("The hardware offers %s, and the run had %s: %s", text_at(class, "offered"),
                    *text_at(class, "transport") ? text_at(class, "transport") : "no transport",
                    *text_at(class, "why") ? text_at(class, "why") : "the cause is not known");
    findings_add(&judge->findings, finding);
}

/* A layer holds the pairs that one transport should serve, within hosts or between them. */
static void explain_offers(struct judge *judge)
{
    const struct run_paths *paths = &judge->run->paths;
    bool offered[INT8_MAX + 1] = {0}, any = false;
    unsigned transport_of[INT8_MAX + 1];
    json_t *transports = json_object();
    for (size_t i = 0; i <= INT8_MAX; i++) {
        any |= offered[i] = has_offer(json_array_get(paths->classes, i));
        transport_of[i] =
            number_name(transports, best_transport(json_array_get(paths->classes, i)));
    }
    json_decref(transports);
    if (!any || !paths->class_of)
        return;
    struct evidence evidence = judge_evidence(judge, false);
    for (struct pair_walk at = {.set = evidence.pairs}; pair_walk_next(&at);) {
        int8_t class = paths->class_of[at.number];
        if (class >= 0 && at.pair.src != at.pair.dst)
            evidence.clues[at.number] = clue_of(
                offered[class], 2 * transport_of[class] + parts_share_host(&judge->parts, at.pair));
    }
    struct cause_list causes = causes_find(&judge->parts, &evidence);
    for (size_t i = 0; i < causes.count; i++)
        add_offered(judge, &causes.items[i]);
    causes_free(&causes);
}

static void explain_tcp(struct judge *judge, const struct run_test *test, const bool *has_rdma,
                        const uint8_t *mark_of_label)
{
    struct evidence evidence = judge_evidence(judge, false);
    for (struct pair_walk at = {.set = evidence.pairs}; pair_walk_next(&at);) {
        const struct cell *cell = &test->cells[at.number];
        if (cell->status == CELL_OK && mark_of_label[cell->label] && has_rdma[at.pair.src] &&
            has_rdma[at.pair.dst] && !parts_share_host(&judge->parts, at.pair))
            evidence.clues[at.number] = clue_of(mark_of_label[cell->label] == MARK_BAD, 0);
    }
    struct cause_list causes = causes_find(&judge->parts, &evidence);
    for (size_t i = 0; i < causes.count; i++) {
        struct finding finding = judge_finding(judge, KIND_FALLBACK, &causes.items[i], test);
        json_array_append_new(finding.readings, json_pack("{so}", "test", run_text(test->name)));
        finding.detail = copy_text("It went by TCP, though both ends have active RDMA ports");
        findings_add(&judge->findings, finding);
    }
    causes_free(&causes);
}

static void explain_lanes(struct judge *judge)
{
    const struct run *run = judge->run;
    bool *has_rdma = allocate(run->endpoint_count, sizeof *has_rdma), any_rdma = false;
    for (uint32_t i = 0; i < run->endpoint_count; i++)
        any_rdma |= has_rdma[i] = number_at(run->endpoints[i].about, "rdma_ports") > 0;
    uint8_t *mark_of_label = allocate(run_label_count(run), 1);
    bool any_tcp = false;
    for (uint32_t i = 0; i < run_label_count(run); i++) {
        const char *path = run_label_at(run, i)->path;
        mark_of_label[i] = strstr(path, "rdma")  ? MARK_GOOD
                           : strstr(path, "tcp") ? MARK_BAD
                                                 : MARK_NONE;
        any_tcp |= mark_of_label[i] == MARK_BAD;
    }
    for (uint32_t t = 0; any_rdma && any_tcp && t < run->test_count; t++)
        if (!run->tests[t]->within_endpoint)
            explain_tcp(judge, run->tests[t], has_rdma, mark_of_label);
    free(mark_of_label);
    free(has_rdma);
}

void judge_fallbacks(struct judge *judge)
{
    const char *chosen = text_at(json_object_get(judge->run->about, "options"), "transport");
    if (*chosen && strcmp(chosen, "auto") != 0)
        return;
    explain_offers(judge);
    explain_lanes(judge);
}
