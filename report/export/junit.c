#include "report/export/junit.h"

#include <string.h>

#include "report/alloc.h"
#include "report/escape.h"
#include "report/export/hosts.h"
#include "report/json_fields.h"
#include "report/phrases.h"
#include "report/room.h"
#include "report/run_totals.h"
#include "report/summary.h"

enum outcome { PASSED, FAILED, INCOMPLETE, SKIPPED, OUTCOME_COUNT };

/* It owns its texts, which may be NULL. */
struct test_case {
    const char *class, *name;
    double seconds;
    enum outcome outcome;
    char *message, *details, *output;
};

struct suite {
    const struct run *run;
    const json_t *findings;
    struct test_case *cases;
    size_t count, outcomes[OUTCOME_COUNT];
};

static void write_text(FILE *out, const char *text)
{
    char *printable = escape_text(text, KEEP_PRINTABLE);
    for (const char *next = printable; *next; next++)
        if (strchr("<>&\"'", *next))
            fprintf(out, "&#%d;", *next);
        else
            putc_unlocked(*next, out);
    free(printable);
}

/* Adds a line in which no outside text can start another. */
static void add_line(char **lines, const char *label, const char *text)
{
    char *printable = escape_text(text, KEEP_PRINTABLE);
    append_text(lines, "\n", "%s%s", label, printable);
    free(printable);
}

static void write_lines(FILE *out, char *lines)
{
    for (char *line; (line = strsep(&lines, "\n"));) {
        write_text(out, line);
        fputs(lines ? "\n" : "", out);
    }
}

static bool is_fault(const json_t *finding)
{
    return !strcmp(text_at(finding, "severity"), "fault");
}

static void add_finding(struct test_case *to, const json_t *finding)
{
    char **lines = is_fault(finding) ? &to->details : &to->output;
    add_line(lines, is_fault(finding) ? "Fault: " : "Note: ", text_at(finding, "message"));
    if (!is_fault(finding))
        return;
    if (*text_at(finding, "next"))
        add_line(lines, "  Next: ", text_at(finding, "next"));
    to->outcome = FAILED;
    to->message = to->message ? to->message : copy_text(text_at(finding, "message"));
}

static void add_case(struct suite *suite, struct test_case added)
{
    suite->cases = grow_by_one(suite->cases, suite->count, sizeof added);
    suite->cases[suite->count++] = added;
    suite->outcomes[added.outcome]++;
}

static void add_verdict(struct suite *suite)
{
    const struct run *run = suite->run;
    struct test_case verdict = {
        .class = "meshbw",
        .name = "verdict",
        .outcome = strcmp(text_at(run->verdict, "result"), "pass") ? INCOMPLETE : PASSED,
        .message = copy_text(text_at(run->verdict, "summary")),
    };
    add_line(&verdict.output, "", verdict.message);
    for (size_t i = 0; i < json_array_size(run->notes); i++)
        add_line(&verdict.output, "Note: ", json_string_value(json_array_get(run->notes, i)));
    for (size_t i = 0; i < json_array_size(suite->findings); i++)
        add_finding(&verdict, json_array_get(suite->findings, i));
    add_case(suite, verdict);
}

static bool has_text(const json_t *array, const char *text)
{
    json_t *wanted = run_text(text);
    size_t i = 0;
    while (i < json_array_size(array) && !json_equal(wanted, json_array_get(array, i)))
        i++;
    json_decref(wanted);
    return i < json_array_size(array);
}

static void add_figures(const struct test_summary *summary, char **output)
{
    const char *unit = unit_name(summary->test->unit);
    for (const struct path_summary *path = summary->paths;
         path < summary->paths + summary->path_count; path++) {
        char *line = format_text("%s %s: %zu cells; min %.6g, median %.6g, max %.6g %s",
                                 path->commonest->transport, path->commonest->path, path->count,
                                 path->minimum, path->median, path->maximum, unit);
        add_line(output, "", line);
        free(line);
    }
    enum { MOST_TURNS = 100 };
    struct turn_totals totals = run_totals(summary->run, summary->test);
    for (uint32_t i = 0; i < totals.count && i < MOST_TURNS; i++)
        if (turn_has_total(summary->test, &totals.items[i]))
            append_text(output, "\n", "turn %u: total %.6g %s", i + 1, totals.items[i].total, unit);
    free(totals.items);
}

static void add_test(struct suite *suite, const struct run_test *test)
{
    struct test_case added = {
        .class = "meshbw.tests", .name = test->name, .seconds = test->seconds};
    struct test_summary summary = summary_of(suite->run, test);
    add_figures(&summary, &added.output);
    for (size_t i = 0; i < json_array_size(suite->findings); i++)
        if (has_text(json_object_get(json_array_get(suite->findings, i), "tests"), test->name))
            add_finding(&added, json_array_get(suite->findings, i));
    size_t missing = summary.status_counts[CELL_NOT_RUN] + summary.status_counts[CELL_UNSUPPORTED];
    if (missing && added.outcome == PASSED) {
        added.outcome = INCOMPLETE;
        added.message = format_text("%zu cell%s not measured", missing, plural_of(missing));
    }
    summary_free(&summary);
    add_case(suite, added);
}

static bool names_host(const json_t *finding, const char *host)
{
    const json_t *parts = json_object_get(finding, "parts");
    for (size_t i = 0; i < json_array_size(parts); i++)
        if (!strcmp(text_at(json_array_get(parts, i), "host"), host))
            return true;
    return false;
}

static void add_host(struct suite *suite, const char *name, const char *list)
{
    struct test_case added = {.class = "meshbw.hosts", .name = name};
    bool is_drained = !strcmp(list, "drain");
    for (size_t i = 0; is_drained && i < json_array_size(suite->findings); i++)
        if (names_host(json_array_get(suite->findings, i), name))
            add_finding(&added, json_array_get(suite->findings, i));
    if (added.outcome == PASSED && strcmp(list, "good") != 0) {
        added.outcome = is_drained ? FAILED : SKIPPED;
        added.message = copy_text(is_drained ? "to be drained" : "neither cleared nor blamed");
    }
    add_case(suite, added);
}

static void write_case(FILE *out, struct test_case *one)
{
    static const char *const elements[] = {
        [FAILED] = "failure", [INCOMPLETE] = "error", [SKIPPED] = "skipped"};
    fprintf(out, "  <testcase classname=\"%s\" name=\"", one->class);
    write_text(out, one->name);
    fprintf(out, "\" time=\"%.3f\">", one->seconds);
    if (one->outcome != PASSED) {
        fprintf(out, "<%s message=\"", elements[one->outcome]);
        write_text(out, one->message);
        fputs("\">", out);
        write_lines(out, one->details);
        fprintf(out, "</%s>", elements[one->outcome]);
    }
    if (one->output) {
        fputs("<system-out>", out);
        write_lines(out, one->output);
        fputs("</system-out>", out);
    }
    fputs("</testcase>\n", out);
    free(one->message);
    free(one->details);
    free(one->output);
}

void export_junit(FILE *out, const struct run *run)
{
    struct suite suite = {.run = run, .findings = json_object_get(run->verdict, "findings")};
    add_verdict(&suite);
    double seconds = 0;
    for (uint32_t t = 0; t < run->test_count; t++) {
        add_test(&suite, run->tests[t]);
        seconds += run->tests[t]->seconds;
    }
    json_t *hosts = export_host_lists(run);
    for (void *at = json_object_iter(hosts); at; at = json_object_iter_next(hosts, at))
        add_host(&suite, json_object_iter_key(at), json_string_value(json_object_iter_value(at)));

    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n <testsuite name=\"", out);
    write_text(out, *text_at(run->about, "label") ? text_at(run->about, "label") : "meshbw");
    fprintf(out,
            "\" tests=\"%zu\" failures=\"%zu\" errors=\"%zu\" skipped=\"%zu\" time=\"%.3f\">\n",
            suite.count, suite.outcomes[FAILED], suite.outcomes[INCOMPLETE],
            suite.outcomes[SKIPPED], seconds);
    for (size_t i = 0; i < suite.count; i++)
        write_case(out, &suite.cases[i]);
    fputs(" </testsuite>\n</testsuites>\n", out);
    free(suite.cases);
    json_decref(hosts);
}
