#include "report/verdict/judge.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report/cause_words.h"

struct judge judge_new(const struct run *run)
{
    return (struct judge){
        .run = run,
        .parts = parts_of(run),
        .pod = pod_of(run),
        .findings = findings_new(run->endpoint_count),
        .usual = json_object(),
        .classes = json_array(),
        .not_judged = json_array(),
        .expectations = json_array(),
    };
}

void judge_free(struct judge *judge)
{
    findings_free(&judge->findings);
    parts_free(&judge->parts);
    pod_free(judge->pod);
    free(judge->clues);
    free(judge->unstable[0]);
    free(judge->unstable[1]);
    json_decref(judge->usual);
    json_decref(judge->classes);
    json_decref(judge->not_judged);
    json_decref(judge->expectations);
}

const struct pair_set *judge_pairs(const struct judge *judge, bool within_endpoint)
{
    return within_endpoint ? &judge->parts.diagonal : &judge->run->pairs;
}

struct evidence judge_evidence(struct judge *judge, bool within_endpoint)
{
    const struct pair_set *pairs = judge_pairs(judge, within_endpoint);
    free(judge->clues);
    judge->clues = allocate(pair_set_size(pairs), sizeof *judge->clues);
    return (struct evidence){.pairs = pairs, .clues = judge->clues};
}

const json_t *judge_class_of(const struct judge *judge, struct pair pair)
{
    const struct run *run = judge->run;
    size_t number = pair_set_find(&run->pairs, pair);
    if (!run->paths.class_of || number == NO_PAIR || run->paths.class_of[number] < 0)
        return nullptr;
    return json_array_get(run->paths.classes, (size_t)run->paths.class_of[number]);
}

unsigned judge_layer_of(const struct judge *judge, const struct pair_walk *at)
{
    const int8_t *class_of = at->set == &judge->run->pairs ? judge->run->paths.class_of : nullptr;
    if (class_of && class_of[at->number] >= 0)
        return (unsigned)class_of[at->number];
    return INT8_MAX + 1 + parts_share_host(&judge->parts, at->pair);
}

const char *judge_doubt(const struct judge *judge, const struct run_test *test, struct pair pair)
{
    const json_t *finished = json_object_get(test->parameters, "finished");
    if (finished ? !json_is_true(finished) : !judge->run->complete)
        return "the test ended before its slow cells were measured again alone";
    const struct cell_label *label =
        run_label_at(judge->run, run_cell(judge->run, test, pair.src, pair.dst)->label);
    const json_t *class = judge_class_of(judge, pair);
    const json_t *unconfirmed = json_object_get(test->parameters, "unconfirmed");
    for (size_t i = 0; i < json_array_size(unconfirmed); i++) {
        const json_t *entry = json_array_get(unconfirmed, i);
        if (!strcmp(text_at(entry, "transport"), label->transport) &&
            !strcmp(text_at(entry, "class"), class ? text_at(class, "class") : label->path))
            return "time ran out while its pairs still slowed each other";
    }
    return nullptr;
}

void judge_skip(struct judge *judge, char *what, const char *why)
{
    json_t *entry = json_pack("{so so}", "what", run_text(what), "why", run_text(why));
    free(what);
    bool known = false;
    for (size_t i = 0; !known && i < json_array_size(judge->not_judged); i++)
        known = json_equal(entry, json_array_get(judge->not_judged, i));
    if (!known)
        json_array_append(judge->not_judged, entry);
    json_decref(entry);
}

struct finding judge_finding(const struct judge *judge, enum finding_kind kind, struct cause *cause,
                             const struct run_test *test)
{
    struct finding finding = {
        .kind = kind, .fault = true, .cause = *cause, .readings = json_array()};
    cause->members = nullptr;
    if (test) {
        struct pair pair = cause->samples[0];
        const struct cell_label *label =
            run_label_at(judge->run, run_cell(judge->run, test, pair.src, pair.dst)->label);
        finding.transport = label->transport;
        finding.path = label->path;
        finding.remark = strstr(label->detail, WORDS_MTU) ? label->detail : nullptr;
        finding.indirect = test_is_indirect(test);
    }
    return finding;
}

json_t *judge_reading(const struct run_test *test, double measured, double expected,
                      const char *basis)
{
    json_t *reading =
        json_pack("{so so so ss}", "test", run_text(test->name), "measured", figure_json(measured),
                  "expected", figure_json(expected), "unit", unit_name(test->unit));
    if (basis)
        json_object_set_new(reading, "basis", run_text(basis));
    return reading;
}

bool test_is_indirect(const struct run_test *test)
{
    return test->unit == UNIT_MICROSECONDS || test_is_loaded(test) ||
           strstr(test->name, "duplex") || strstr(test->name, "bidirectional");
}
