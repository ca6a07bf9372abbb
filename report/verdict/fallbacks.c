/* Finds pairs that took a lesser path than their hardware offers. */
#include <string.h>

#include "report/cause_words.h"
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
    struct finding finding = judge_finding(judge, KIND_FALLBACK, cause, nullptr);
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
        /* Two ports of one host meet in the fabric, as any others do. */
        bool within =
            parts_share_host(&judge->parts, at.pair) && !judge_is_port(judge, at.pair.src);
        if (class >= 0 && at.pair.src != at.pair.dst)
            evidence.clues[at.number] = clue_of(offered[class], 2 * transport_of[class] + within);
    }
    struct cause_list causes = causes_find(&judge->parts, &evidence);
    for (size_t i = 0; i < causes.count; i++)
        add_offered(judge, &causes.items[i]);
    causes_free(&causes);
}

/* A lesser way that only a cell's label shows. */
struct lesser_way {
    enum mark (*mark_of)(const struct cell_label *label);
    const char *detail;
};

static enum mark mark_tcp(const struct cell_label *label)
{
    return strstr(label->path, "rdma")  ? MARK_GOOD
           : strstr(label->path, "tcp") ? MARK_BAD
                                        : MARK_NONE;
}

static enum mark mark_staged(const struct cell_label *label)
{
    bool by_port =
        !strncmp(label->path, "roce", strlen("roce")) || !strncmp(label->path, "ib", strlen("ib"));
    return strstr(label->detail, WORDS_NO_GPUDIRECT) ? MARK_BAD : by_port ? MARK_GOOD : MARK_NONE;
}

static const struct lesser_way LESSER_WAYS[] = {
    {mark_tcp, "It went by TCP, though RDMA joins such hosts"},
    {mark_staged, "It went through host memory, as there is no GPUDirect: use the open GPU kernel "
                  "modules, or modprobe nvidia-peermem"},
};

static void explain_test(struct judge *judge, const struct run_test *test, const bool *has_rdma,
                         const uint8_t *mark_of_label, const char *detail)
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
        finding.detail = copy_text(detail);
        findings_add(&judge->findings, finding);
    }
    causes_free(&causes);
}

/* A file of cells has no facts, so there any RDMA cell shows what the hosts offer. */
static bool *find_rdma(const struct run *run)
{
    bool *has_rdma = allocate(run->endpoint_count, sizeof *has_rdma), is_used = false;
    for (uint32_t i = 0; !json_array_size(run->paths.classes) && i < run_label_count(run); i++)
        is_used |= mark_tcp(run_label_at(run, i)) == MARK_GOOD;
    for (uint32_t i = 0; i < run->endpoint_count; i++) {
        const json_t *ports = json_object_get(run->endpoints[i].about, "rdma_ports");
        has_rdma[i] = ports ? json_number_value(ports) > 0 : is_used;
    }
    return has_rdma;
}

static void explain_way(struct judge *judge, const struct lesser_way *way)
{
    const struct run *run = judge->run;
    uint8_t *mark_of_label = allocate(run_label_count(run), 1);
    bool *has_rdma = find_rdma(run), any = false;
    for (uint32_t i = 0; i < run_label_count(run); i++)
        any |= (mark_of_label[i] = way->mark_of(run_label_at(run, i))) == MARK_BAD;
    any = any && memchr(has_rdma, true, run->endpoint_count);
    for (uint32_t t = 0; any && t < run->test_count; t++)
        if (!run->tests[t]->within_endpoint)
            explain_test(judge, run->tests[t], has_rdma, mark_of_label, way->detail);
    free(mark_of_label);
    free(has_rdma);
}

void judge_fallbacks(struct judge *judge)
{
    const char *chosen = text_at(json_object_get(judge->run->about, "options"), "transport");
    if (*chosen && strcmp(chosen, "auto") != 0)
        return;
    explain_offers(judge);
    for (size_t i = 0; i < sizeof LESSER_WAYS / sizeof *LESSER_WAYS; i++)
        explain_way(judge, &LESSER_WAYS[i]);
    judge_domains(judge);
}
