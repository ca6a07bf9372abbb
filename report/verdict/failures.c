/* Explains the cells that were tried and went wrong. */
#include <string.h>

#include "report/cause_words.h"
#include "report/verdict/networks.h"
#include "report/verdict/wording.h"

/* What the tests saw on one pair. */
enum { SEEN_WELL = 1, SEEN_BAD = 2, SEEN_BAD_INDIRECTLY = 4 };

/* One search: for corrupt cells, or for those that failed in any other way. */
struct pass {
    struct judge *judge;
    bool within_endpoint, corrupt;
    struct evidence evidence;
};

static bool is_bad(const struct pass *pass, const struct cell *cell)
{
    return cell && cell_status_is_fault(cell->status) &&
           (cell->status == CELL_CORRUPT) == pass->corrupt;
}

/* NULL when no cell is bad. */
static uint8_t *gather(const struct pass *pass)
{
    const struct run *run = pass->judge->run;
    size_t count = pair_set_size(judge_pairs(pass->judge, pass->within_endpoint));
    uint8_t *seen = allocate(count, 1), any = 0;
    for (uint32_t t = 0; t < run->test_count; t++) {
        const struct run_test *test = run->tests[t];
        if (test_is_multicast(test))
            continue;
        uint8_t of_status[CELL_STATUS_COUNT] = {[CELL_OK] = SEEN_WELL};
        for (int status = 0; status < CELL_STATUS_COUNT; status++)
            if (is_bad(pass, &(struct cell){.status = (uint8_t)status}))
                of_status[status] = test_is_indirect(test) ? SEEN_BAD_INDIRECTLY : SEEN_BAD;
        for (size_t i = 0; test->within_endpoint == pass->within_endpoint && i < count; i++)
            any |= seen[i] |= of_status[test->cells[i].status];
    }
    if (any & ~SEEN_WELL)
        return seen;
    free(seen);
    return nullptr;
}

/* A ping-pong fails both ways when one way is blocked, so one-way tests decide the direction. */
static void mark(struct pass *pass, const uint8_t *seen)
{
    const struct pair_set *pairs = pass->evidence.pairs;
    for (struct pair_walk at = {.set = pairs}; pair_walk_next(&at);) {
        uint8_t own = seen[at.number];
        if (!own ||
            judge_is_excused(pass->judge, pass->within_endpoint, at.number,
                             pass->corrupt ? HARM_CORRUPT : HARM_FAILURE) ||
            (!pass->corrupt && judge_is_unstable(pass->judge, pass->within_endpoint, at.number)))
            continue;
        bool bad = own & SEEN_BAD;
        if (!bad && own & SEEN_BAD_INDIRECTLY)
            bad = !(own & SEEN_WELL) ||
                  !(seen[pair_set_find(pairs, pair_reversed(at.pair))] & SEEN_BAD);
        pass->evidence.clues[at.number] = clue_of(bad, judge_layer_of(pass->judge, &at));
    }
}

/* How much a bad cell's cause says. */
enum insight { NOT_TRIED, TRIED, TOLD_WHY, TRIED_FROM_HOST };

/* The cell that a finding quotes. */
struct example {
    const struct run_test *test;
    const struct cell *cell;
    struct pair pair;
    enum insight insight;
};

static void consider(const struct pass *pass, struct pair pair, struct example *best)
{
    const struct run *run = pass->judge->run;
    for (uint32_t t = 0; t < run->test_count && best->insight < TRIED_FROM_HOST; t++) {
        const struct cell *cell = run_cell(run, run->tests[t], pair.src, pair.dst);
        if (!is_bad(pass, cell) || test_is_multicast(run->tests[t]))
            continue;
        const char *detail = run_label_at(run, cell->label)->detail;
        enum insight insight = cell->status == CELL_TIMEOUT ? TRIED : TOLD_WHY;
        if (strstr(detail, TWIN_WORKS) || strstr(detail, TWIN_FAILS))
            insight = TRIED_FROM_HOST;
        if (!strncmp(detail, WORDS_NOT_TRIED, strlen(WORDS_NOT_TRIED)))
            insight = NOT_TRIED;
        if (insight > best->insight || !best->cell)
            *best = (struct example){run->tests[t], cell, pair, insight};
    }
}

/* Few of a dead endpoint's cells were tried, and only those name the cause. */
static struct example find_example(const struct pass *pass, const struct cause *cause)
{
    struct example best = {0};
    for (uint32_t i = 0; i < cause->sample_count; i++)
        consider(pass, cause->samples[i], &best);
    const struct pair_set *pairs = pass->evidence.pairs;
    uint32_t member = cause->members[0];
    enum insight enough = scope_is_own(cause->scope) ? TRIED_FROM_HOST : TOLD_WHY;
    for (size_t i = pair_set_row(pairs, member);
         best.insight < enough && i < pair_set_row(pairs, member + 1); i++) {
        struct pair ways[] = {pair_set_at(pairs, i), pair_reversed(pair_set_at(pairs, i))};
        for (int way = 0; way < 2; way++)
            if (cause_covers(cause, ways[way]))
                consider(pass, ways[way], &best);
    }
    return best;
}

static void add_tests(const struct pass *pass, struct finding *finding)
{
    const struct run *run = pass->judge->run;
    for (uint32_t t = 0; t < run->test_count; t++) {
        bool shows = false;
        for (uint32_t i = 0; i < finding->cause.sample_count; i++) {
            struct pair pair = finding->cause.samples[i];
            shows |= is_bad(pass, run_cell(run, run->tests[t], pair.src, pair.dst));
        }
        if (shows)
            json_array_append_new(finding->readings,
                                  json_pack("{so}", "test", run_text(run->tests[t]->name)));
    }
}

/* NULL where the trial from host memory does not change the usual step. */
static const char *next_after_twin(const struct cause *cause, const char *detail)
{
    if (strstr(detail, TWIN_WORKS))
        return "The cables are not the cause. Check the PCIe path between device and NIC: ACS on "
               "its bridges, the IOMMU's mode, the nvidia-peermem module, and dmesg.";
    if (strstr(detail, TWIN_FAILS) && cause->scope == SCOPE_ENDPOINT && !cause->ambiguous)
        return "Check its NIC's link state, counters and switch port. Reseat or swap the cable, "
               "and replace the NIC if the fault stays with it.";
    return nullptr;
}

static struct finding finding_of(const struct pass *pass, struct cause *cause)
{
    const struct run *run = pass->judge->run;
    struct example example = find_example(pass, cause);
    enum cell_status status = example.cell ? example.cell->status : CELL_FAILED;
    cause->samples[0] = example.pair;
    struct finding finding = judge_finding(pass->judge,
                                           status == CELL_CORRUPT  ? KIND_CORRUPT
                                           : status == CELL_FAILED ? KIND_FAILED
                                                                   : KIND_UNREACHABLE,
                                           cause, example.test);
    finding.indirect = false;
    add_tests(pass, &finding);
    if (!example.cell)
        return finding;
    const char *detail = run_label_at(run, example.cell->label)->detail;
    char *pair = wording_pair(pass->judge, example.pair);
    finding.detail = format_text("%s, in %s: %s%s%s", pair, example.test->name,
                                 cell_status_name(status), *detail ? ": " : "", detail);
    free(pair);
    finding.next = next_after_twin(cause, detail);
    finding.fields = json_pack("{s[ii] so}", "pair", (int)example.pair.src, (int)example.pair.dst,
                               "cause", run_text(detail));
    const char *offset = status == CELL_CORRUPT ? strstr(detail, WORDS_OFFSET) : nullptr;
    if (offset)
        json_object_set_new(finding.fields, "offset",
                            json_integer(strtoll(offset + strlen(WORDS_OFFSET), nullptr, 0)));
    return finding;
}

struct finding judge_failure_finding(struct judge *judge, struct cause *cause, bool corrupt)
{
    struct pass pass = {.judge = judge, .corrupt = corrupt, .evidence.pairs = &judge->run->pairs};
    return finding_of(&pass, cause);
}

static bool is_optional(const struct judge *judge, unsigned layer)
{
    return json_is_true(
        json_object_get(json_array_get(judge->run->paths.classes, layer), "optional"));
}

/* Who gets through on classes that need not join anyone, as between rails. */
struct crossings {
    bool *crosses;           /* by endpoint */
    bool joined[MAX_LAYERS]; /* the class joins endpoints that reach their own rail too */
    bool any_joined;
};

static struct crossings find_crossings(const struct pass *pass, const struct cause_list *causes)
{
    const struct judge *judge = pass->judge;
    struct crossings found = {.crosses = allocate(judge->parts.endpoint_count, sizeof(bool))};
    bool *is_lost = allocate(judge->parts.endpoint_count, sizeof *is_lost), optional[MAX_LAYERS];
    for (unsigned layer = 0; layer < MAX_LAYERS; layer++)
        optional[layer] = !pass->corrupt && !pass->within_endpoint && is_optional(judge, layer);
    for (const struct cause *one = causes->items; one < causes->items + causes->count; one++)
        for (uint32_t i = 0; !optional[one->layer] && i < one->member_count; i++)
            is_lost[one->members[i]] |= one->scope <= SCOPE_HOST;
    for (struct pair_walk at = {.set = pass->evidence.pairs}; pair_walk_next(&at);) {
        struct clue clue = pass->evidence.clues[at.number];
        if (clue.mark != MARK_GOOD || !optional[clue.layer] ||
            parts_share_host(&judge->parts, at.pair))
            continue;
        found.crosses[at.pair.src] = found.crosses[at.pair.dst] = true;
        if (!is_lost[at.pair.src] && !is_lost[at.pair.dst])
            found.joined[clue.layer] = found.any_joined = true;
    }
    free(is_lost);
    return found;
}

/* Where rails are routed together, one bad link says nothing of how its ports are cabled. */
static bool is_miscabled(const struct crossings *crossings, const struct cause *cause)
{
    bool crosses = false;
    for (uint32_t i = 0; i < cause->member_count; i++)
        crosses |= crossings->crosses[cause->members[i]];
    return crosses && !cause->partial &&
           (scope_is_own(cause->scope) || (cause->scope == SCOPE_LINK && !crossings->any_joined));
}

/* A port that its own transport refused fails the lesser one too, which must use the same port. */
static void lay_to_refusal(const struct judge *judge, struct finding *finding)
{
    const json_t *class = judge_class_of(judge, finding->cause.samples[0]);
    if (!scope_is_own(finding->cause.scope) || finding->kind == KIND_CORRUPT ||
        !judge_is_port(judge, finding->cause.members[0]) || !*text_at(class, "offered"))
        return;
    finding->kind = KIND_FALLBACK;
    append_text(&finding->detail, ". ", "The %s transport could not use the port: %s",
                text_at(class, "offered"), text_at(class, "why"));
}

static bool has_down_port(const struct judge *judge, uint32_t endpoint)
{
    return !strcmp(text_at(judge->run->endpoints[endpoint].about, "nic_state"), "DOWN");
}

/* The cells of two hosts cannot tell a link from its ends, but a port knows that it is down. */
static void lay_to_down_port(const struct judge *judge, struct finding *finding)
{
    struct cause *cause = &finding->cause;
    if (cause->scope != SCOPE_LINK || finding->kind != KIND_UNREACHABLE || !cause->ambiguous ||
        has_down_port(judge, cause->members[0]) == has_down_port(judge, cause->members[1]))
        return;
    cause->members[0] = cause->members[has_down_port(judge, cause->members[1])];
    cause->member_count = 1;
    cause->scope = SCOPE_ENDPOINT;
    cause->ambiguous = false;
}

static void note_unjoined(struct judge *judge, unsigned layer)
{
    const json_t *class = json_array_get(judge->run->paths.classes, layer);
    findings_add(&judge->findings,
                 (struct finding){
                     .kind = KIND_UNREACHABLE,
                     .cause = finding_cause(SCOPE_FABRIC, nullptr, 0),
                     .message = format_text("The fabric does not join the pairs of %s %s, which a "
                                            "healthy cluster need not do.",
                                            text_at(class, "transport"), text_at(class, "class")),
                 });
}

static void explain_failures(struct judge *judge, bool within_endpoint, bool corrupt)
{
    struct pass pass = {.judge = judge, .within_endpoint = within_endpoint, .corrupt = corrupt};
    uint8_t *seen = gather(&pass);
    if (!seen)
        return;
    pass.evidence = judge_evidence(judge, within_endpoint);
    mark(&pass, seen);
    free(seen);
    struct cause_list causes = causes_find(&judge->parts, &pass.evidence);
    struct crossings crossings = find_crossings(&pass, &causes);
    bool is_down[MAX_LAYERS] = {false};
    for (struct cause *cause = causes.items; cause < causes.items + causes.count; cause++) {
        if (is_down[cause->layer])
            continue;
        bool optional = !corrupt && is_optional(judge, cause->layer);
        if (optional && !crossings.joined[cause->layer]) {
            note_unjoined(judge, cause->layer);
            continue;
        }
        struct finding finding = finding_of(&pass, cause);
        if (!optional && is_miscabled(&crossings, &finding.cause))
            finding.kind = KIND_MISCABLED;
        lay_to_refusal(judge, &finding);
        lay_to_down_port(judge, &finding);
        is_down[cause->layer] = lay_to_network(judge, &pass.evidence, &finding);
        findings_add(&judge->findings, finding);
    }
    free(crossings.crosses);
    causes_free(&causes);
}

void judge_failures(struct judge *judge)
{
    for (int within_endpoint = 0; within_endpoint < 2; within_endpoint++) {
        explain_failures(judge, within_endpoint, true);
        explain_failures(judge, within_endpoint, false);
    }
}
