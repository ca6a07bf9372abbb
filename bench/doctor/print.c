#include "bench/doctor/print.h"

#include <string.h>

#include "bench/doctor/ranges.h"
#include "report/text_line.h"

/* Groups of hosts in a problem's line; the JSON has them all. */
enum { MOST_GROUPS = 8, MOST_WARNINGS = 12 };

static const struct {
    const char *name, *heading;
} SEVERITIES[] = {
    [SEVERITY_STOPS] = {"stops", "Stops a run"},
    [SEVERITY_SPOILS] = {"spoils", "Spoils a run"},
    [SEVERITY_NOTE] = {"note", "Note"},
};

/* ---- Places ---- */

static json_t *keys_of(json_t *object)
{
    json_t *keys = allocated(json_array());
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at))
        if (*json_object_iter_key(at))
            json_array_append_new(keys, run_text(json_object_iter_key(at)));
    return keys;
}

/* Hosts that have the same parts become one entry of `groups`. */
static void add_groups(json_t *groups, const char *detail, json_t *hosts)
{
    json_t *by_parts = allocated(json_object());
    for (void *at = json_object_iter(hosts); at; at = json_object_iter_next(hosts, at)) {
        char *parts = ranges_fold(json_object_iter_value(at));
        json_object_set_nocheck(object_at(by_parts, parts), json_object_iter_key(at),
                                json_object_iter_value(at));
        free(parts);
    }
    for (void *at = json_object_iter(by_parts); at; at = json_object_iter_next(by_parts, at)) {
        json_t *alike = json_object_iter_value(at);
        char *text = ranges_fold(alike);
        if (*json_object_iter_key(at))
            append_text(&text, " ", "%s", json_object_iter_key(at));
        if (*detail)
            append_text(&text, " ", "(%s)", detail);
        json_array_append_new(
            groups, json_pack("{so so so so}", "text", run_text(text), "hosts", keys_of(alike),
                              "parts", keys_of(json_object_iter_value(json_object_iter(alike))),
                              "detail", run_text(detail)));
        free(text);
    }
    json_decref(by_parts);
}

static json_t *problem_json(const struct problem *problem)
{
    json_t *places = problem->places, *groups = allocated(json_array());
    json_t *hosts = allocated(json_object());
    for (void *at = json_object_iter(places); at; at = json_object_iter_next(places, at)) {
        add_groups(groups, json_object_iter_key(at), json_object_iter_value(at));
        json_object_update(hosts, json_object_iter_value(at));
    }
    char *ranges = ranges_fold(hosts);
    json_t *entry =
        json_pack("{ss ss so so so so}", "check", problem->check, "severity",
                  SEVERITIES[problem->severity].name, "cause", run_text(problem->cause), "fix",
                  run_text(problem->fix), "hosts", run_text(ranges), "places", groups);
    free(ranges);
    json_decref(hosts);
    return allocated(entry);
}

char *exam_places(const struct problem *problem)
{
    json_t *entry = problem_json(problem);
    const json_t *groups = json_object_get(entry, "places");
    char *text = nullptr;
    for (size_t i = 0; i < json_array_size(groups) && i < MOST_GROUPS; i++)
        append_text(&text, "; ", "%s", text_at(json_array_get(groups, i), "text"));
    if (json_array_size(groups) > MOST_GROUPS)
        append_text(&text, "; ", "and %zu more, all within %s",
                    json_array_size(groups) - MOST_GROUPS, text_at(entry, "hosts"));
    json_decref(entry);
    return text;
}

/* ---- doctor ---- */

static json_int_t count_hosts(const struct run *run)
{
    json_t *hosts = allocated(json_object());
    for (uint32_t i = 0; run && i < run->endpoint_count; i++)
        number_name(hosts, run->endpoints[i].host);
    json_int_t count = (json_int_t)json_object_size(hosts);
    json_decref(hosts);
    return count;
}

json_t *exam_json(const struct exam *exam)
{
    json_t *problems = allocated(json_array());
    for (enum severity severity = 0; severity <= SEVERITY_NOTE; severity++)
        for (size_t i = 0; i < exam->problem_count; i++)
            if (exam->problems[i].severity == severity)
                json_array_append_new(problems, problem_json(&exam->problems[i]));
    return allocated(json_pack("{ss sI sI so sO sO}", "result", exam_failed(exam) ? "fail" : "pass",
                               "hosts", count_hosts(exam->run), "endpoints",
                               (json_int_t)(exam->run ? exam->run->endpoint_count : 0), "problems",
                               problems, "passed", exam->passed, "not_checked", exam->not_checked));
}

/* Checks that have the same text share a line. */
static void print_checks(FILE *out, const char *heading, json_t *checks)
{
    json_t *by_text = allocated(json_object());
    for (void *at = json_object_iter(checks); at; at = json_object_iter_next(checks, at)) {
        const char *text = json_string_value(json_object_iter_value(at));
        const char *before = text_at(by_text, text);
        json_object_set_new(
            by_text, text,
            json_sprintf("%s%s%s", before, *before ? ", " : "", json_object_iter_key(at)));
    }
    if (json_object_size(by_text))
        text_print_line(out, "%s:", heading);
    for (void *at = json_object_iter(by_text); at; at = json_object_iter_next(by_text, at))
        text_print_line(out, "  %s: %s", json_string_value(json_object_iter_value(at)),
                        json_object_iter_key(at));
    json_decref(by_text);
}

static void print_problem(FILE *out, const struct problem *problem)
{
    char *places = exam_places(problem);
    fputc('\n', out);
    text_print_line(out, "%s (%s): %s", SEVERITIES[problem->severity].heading, problem->check,
                    problem->cause);
    if (places)
        text_print_line(out, "  Where: %s", places);
    text_print_line(out, "  Fix: %s", problem->fix);
    free(places);
}

void exam_print(FILE *out, const struct exam *exam)
{
    size_t hosts = (size_t)count_hosts(exam->run), counts[SEVERITY_NOTE + 1] = {0};
    if (exam->run)
        text_print_line(out, "%u endpoint%s on %zu host%s", exam->run->endpoint_count,
                        plural_of(exam->run->endpoint_count), hosts, plural_of(hosts));
    print_checks(out, "Passed", exam->passed);
    print_checks(out, "Not checked", exam->not_checked);
    for (enum severity severity = 0; severity <= SEVERITY_NOTE; severity++)
        for (size_t i = 0; i < exam->problem_count; i++)
            if (exam->problems[i].severity == severity) {
                print_problem(out, &exam->problems[i]);
                counts[severity]++;
            }
    size_t faults = counts[SEVERITY_STOPS] + counts[SEVERITY_SPOILS];
    if (faults)
        fprintf(out, "\nResult: fail: %zu problem%s would stop or spoil a run.\n", faults,
                plural_of(faults));
    else
        fputs("\nResult: pass: nothing was found that would stop or spoil a run.\n", out);
}

/* ---- A run ---- */

void exam_warn(FILE *out, const struct exam *exam, struct run *run)
{
    size_t count = 0;
    for (size_t i = 0; i < exam->problem_count; i++) {
        const struct problem *problem = &exam->problems[i];
        if (problem->severity == SEVERITY_NOTE)
            continue;
        char *places = exam_places(problem);
        char *line = format_text("%s%s%s. Fix: %s", problem->cause, places ? ": " : "",
                                 places ? places : "", problem->fix);
        if (count++ < MOST_WARNINGS)
            text_print_line(out, "Warning: %s", line);
        if (problem->is_news)
            run_note(run, "%s", line);
        free(line);
        free(places);
    }
    if (count > MOST_WARNINGS)
        text_print_line(out, "Warning: %zu more; 'meshbw doctor' lists them",
                        count - MOST_WARNINGS);
}
