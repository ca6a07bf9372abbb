#include "bench/doctor/exam.h"

#include <string.h>

struct exam exam_new(struct run *run, json_t *setups)
{
    return (struct exam){
        .run = run,
        .setups = setups,
        .hindered = allocate(run ? run->endpoint_count : 0, sizeof(bool)),
        .numbers = allocated(json_object()),
        .passed = allocated(json_object()),
        .not_checked = allocated(json_object()),
    };
}

void exam_free(struct exam *exam)
{
    for (size_t i = 0; i < exam->problem_count; i++) {
        free(exam->problems[i].cause);
        free(exam->problems[i].fix);
        json_decref(exam->problems[i].places);
    }
    free(exam->problems);
    free(exam->hindered);
    json_decref(exam->setups);
    json_decref(exam->numbers);
    json_decref(exam->passed);
    json_decref(exam->not_checked);
}

void count_one(json_t *tally, const char *key)
{
    json_object_set_new_nocheck(tally, key, json_integer((json_int_t)number_at(tally, key) + 1));
}

/* ---- Facts ---- */

json_t *exam_fact(const struct exam *exam, uint32_t endpoint, const char *key)
{
    json_t *fact = json_object_get(exam->run->endpoints[endpoint].about, key);
    return fact ? fact : json_object_get(json_array_get(exam->setups, endpoint), key);
}

const char *exam_text(const struct exam *exam, uint32_t endpoint, const char *key)
{
    const char *text = json_string_value(exam_fact(exam, endpoint, key));
    return text ? text : "";
}

double exam_number(const struct exam *exam, uint32_t endpoint, const char *key)
{
    return json_number_value(exam_fact(exam, endpoint, key));
}

bool exam_any(const struct exam *exam, const char *key)
{
    for (uint32_t i = 0; i < exam->run->endpoint_count; i++)
        if (exam_fact(exam, i, key))
            return true;
    return false;
}

json_t *exam_usual(const struct exam *exam, const char *key)
{
    return exam_usual_by(exam, "model", key);
}

json_t *exam_usual_by(const struct exam *exam, const char *among, const char *key)
{
    json_t *usual = allocated(json_object());
    uint32_t endpoint_count = exam->run->endpoint_count;
    float *figures = allocate(endpoint_count, sizeof *figures);
    for (uint32_t first = 0; first < endpoint_count; first++) {
        const char *group = exam_text(exam, first, among);
        if (json_object_get(usual, group))
            continue;
        size_t count = 0;
        for (uint32_t i = first; i < endpoint_count; i++)
            if (exam_fact(exam, i, key) && !strcmp(exam_text(exam, i, among), group))
                figures[count++] = (float)exam_number(exam, i, key);
        json_object_set_new(usual, group, json_real(quantile_of(figures, count, 0.75)));
    }
    free(figures);
    return usual;
}

/* ---- Problems ---- */

void exam_report(struct exam *exam, struct symptom symptom)
{
    char *key = format_text("%d %s", symptom.severity, symptom.cause);
    uint32_t number = number_name(exam->numbers, key);
    free(key);
    if (number == exam->problem_count) {
        exam->problems = grow_by_one(exam->problems, exam->problem_count++, sizeof *exam->problems);
        exam->problems[number] = (struct problem){.check = exam->check,
                                                  .severity = symptom.severity,
                                                  .cause = copy_text(symptom.cause),
                                                  .fix = copy_text(symptom.fix),
                                                  .places = allocated(json_object())};
    }
    struct problem *problem = &exam->problems[number];
    problem->is_news |= !symptom.known;
    if (!symptom.host)
        return;
    json_t *hosts = object_at(problem->places, symptom.detail ? symptom.detail : "");
    json_object_set_nocheck(object_at(hosts, symptom.host), symptom.part ? symptom.part : "",
                            json_true());
}

void exam_report_at(struct exam *exam, uint32_t endpoint, struct symptom symptom,
                    const char *detail_format, ...)
{
    va_list arguments;
    va_start(arguments, detail_format);
    char *detail = format_text_list(detail_format, arguments);
    va_end(arguments);
    symptom.detail = detail;
    symptom.host = exam->run->endpoints[endpoint].host;
    symptom.part = symptom.part ? symptom.part : exam->run->endpoints[endpoint].device;
    exam_report(exam, symptom);
    free(detail);
}

void exam_report_error(struct exam *exam, struct symptom symptom, const char *text)
{
    char *cause = copy_text(text), *fix = strstr(cause, "; ");
    if (fix) {
        *fix = '\0';
        symptom.fix = fix + strlen("; ");
    }
    symptom.cause = cause;
    exam_report(exam, symptom);
    free(cause);
}

bool exam_failed(const struct exam *exam)
{
    for (size_t i = 0; i < exam->problem_count; i++)
        if (exam->problems[i].severity != SEVERITY_NOTE)
            return true;
    return false;
}

/* ---- Polls ---- */

void poll_add(struct poll *poll, const char *group, const char *value, const char *host,
              const char *part)
{
    if (!*value)
        return;
    if (!poll->votes)
        *poll = (struct poll){allocated(json_object()), allocated(json_object())};
    char *voter = format_text("%s %s %s", value, host, part);
    if (!json_object_get(poll->votes, voter)) {
        count_one(object_at(poll->tallies, group), value);
        json_object_set_new_nocheck(poll->votes, voter,
                                    json_pack("[oooo]", json_string_nocheck(group),
                                              json_string_nocheck(value), json_string_nocheck(host),
                                              json_string_nocheck(part)));
    }
    free(voter);
}

/* The commonest of {value: count}, and of equally common ones the highest. */
static const char *poll_winner(json_t *tally)
{
    const char *winner = "";
    for (void *at = json_object_iter(tally); at; at = json_object_iter_next(tally, at)) {
        const char *value = json_object_iter_key(at);
        double lead = number_at(tally, value) - number_at(tally, winner);
        if (lead > 0 || (lead == 0 && strverscmp(value, winner) > 0))
            winner = value;
    }
    return winner;
}

bool poll_close(struct poll *poll, struct exam *exam, struct symptom symptom)
{
    json_t *votes = poll->votes;
    bool any = votes;
    json_t *winners = allocated(json_object());
    for (void *at = json_object_iter(votes); at; at = json_object_iter_next(votes, at)) {
        const char *group = "", *value = "";
        json_unpack(json_object_iter_value(at), "[ssss]", &group, &value, &symptom.host,
                    &symptom.part);
        json_t *tally = json_object_get(poll->tallies, group);
        if (!json_object_get(winners, group))
            json_object_set_new_nocheck(winners, group, json_string_nocheck(poll_winner(tally)));
        const char *winner = text_at(winners, group);
        if (!strcmp(value, winner))
            continue;
        double others = number_at(tally, winner);
        char *detail = format_text("%s, where %.0f %s %s", value, others,
                                   others == 1 ? "other has" : "others have", winner);
        symptom.detail = detail;
        exam_report(exam, symptom);
        free(detail);
    }
    json_decref(winners);
    json_decref(poll->votes);
    json_decref(poll->tallies);
    *poll = (struct poll){0};
    return any;
}
