#include "report/verdict_text.h"

#include <string.h>

#include "report/alloc.h"
#include "report/figure_text.h"
#include "report/json_fields.h"
#include "report/phrases.h"
#include "report/text_line.h"

enum { MOST_FAULTS = 12, MOST_NOTES = 6, MOST_PARTS = 4, MOST_LISTED = 8 };

/* "a, b and 3 more", of an array of texts. The caller frees it. */
static char *list_of(const json_t *names)
{
    char *text = nullptr;
    for (size_t i = 0; i < json_array_size(names) && i < MOST_LISTED; i++)
        append_text(&text, ", ", "%s", json_string_value(json_array_get(names, i)));
    if (json_array_size(names) > MOST_LISTED)
        append_text(&text, " and ", "%zu more", json_array_size(names) - MOST_LISTED);
    return text ? text : copy_text("none");
}

static void print_list(FILE *out, const char *title, const json_t *names)
{
    if (!json_array_size(names))
        return;
    char *list = list_of(names);
    text_print_line(out, "%s: %s", title, list);
    free(list);
}

static void print_part(FILE *out, const json_t *part)
{
    static const struct {
        const char *key, *title;
    } facts[] = {{"model", ""},   {"uuid", "UUID "},  {"serial", "serial "}, {"pci", "PCI "},
                 {"nic", "NIC "}, {"nic_pci", "at "}, {"switch_port", ""}};
    char *known = nullptr;
    for (size_t i = 0; i < sizeof facts / sizeof *facts; i++)
        if (*text_at(part, facts[i].key))
            append_text(&known, ", ", "%s%s", facts[i].title, text_at(part, facts[i].key));
    if (known)
        text_print_line(out, "  Part: %s %s: %s", text_at(part, "host"), text_at(part, "device"),
                        known);
    free(known);
}

static void print_finding(FILE *out, const json_t *finding, bool is_fault)
{
    text_print_line(out, "%s (%s, %s, %s): %s", is_fault ? "Fault" : "Note",
                    text_at(finding, "kind"), text_at(finding, "scope"),
                    text_at(finding, "direction"), text_at(finding, "message"));
    const json_t *differences = json_object_get(finding, "differences");
    for (size_t i = 0; i < json_array_size(differences) && i < MOST_LISTED; i++)
        text_print_line(out, "  Differs: %s", json_string_value(json_array_get(differences, i)));
    if (!is_fault)
        return;
    const json_t *parts = json_object_get(finding, "parts");
    for (size_t i = 0; i < json_array_size(parts) && i < MOST_PARTS; i++)
        print_part(out, json_array_get(parts, i));
    print_list(out, "  Seen in", json_object_get(finding, "tests"));
    if (*text_at(finding, "next"))
        text_print_line(out, "  Next: %s", text_at(finding, "next"));
}

static void print_findings(FILE *out, const json_t *findings, bool faults)
{
    size_t count = 0, most = faults ? MOST_FAULTS : MOST_NOTES;
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);
        if (!strcmp(text_at(finding, "severity"), "fault") != faults)
            continue;
        if (count < most)
            print_finding(out, finding, faults);
        count += count >= most ? (size_t)fmax(1, number_at(finding, "unlisted")) : 1;
    }
    if (count > most)
        text_print_line(out, "%zu more %s%s; the JSON has more.", count - most,
                        faults ? "fault" : "note", plural_of(count - most));
}

void verdict_print_findings(FILE *out, const json_t *findings)
{
    print_findings(out, findings, false);
    print_findings(out, findings, true);
}

static void print_expectations(FILE *out, const json_t *expectations)
{
    for (size_t i = 0; i < json_array_size(expectations) && i < MOST_LISTED; i++) {
        const json_t *entry = json_array_get(expectations, i);
        text_print_line(out, "Expected: %s on %s: %s %s, for %s; the median is %s",
                        text_at(entry, "test"), text_at(entry, "path"),
                        text_figure(number_at(entry, "expected")).text, text_at(entry, "unit"),
                        text_at(entry, "basis"), text_figure(number_at(entry, "measured")).text);
    }
}

static void print_coverage(FILE *out, const json_t *coverage)
{
    static const char *const counted[][2] = {
        {"hosts", "host"}, {"endpoints", "endpoint"}, {"domains", "NVLink domain"}};
    char *text = nullptr;
    for (size_t i = 0; i < sizeof counted / sizeof *counted; i++) {
        size_t count = (size_t)number_at(coverage, counted[i][0]);
        if (count)
            append_text(&text, ", ", "%zu %s%s", count, counted[i][1], plural_of(count));
    }
    append_text(&text, ", ", "%.0f of %.0f ordered pairs", number_at(coverage, "pairs_measured"),
                number_at(coverage, "pairs"));
    char *tests = list_of(json_object_get(coverage, "tests"));
    char *paths = list_of(json_object_get(coverage, "paths"));
    text_print_line(out, "Covered: %s; tests: %s; paths: %s", text, tests, paths);
    free(paths);
    free(tests);
    free(text);
}

static void print_pod(FILE *out, const json_t *pod)
{
    const char *measured = text_at(pod, "measured");
    if (pod)
        text_print_line(out, "IPU-Links: declared a %s; %s%s", text_at(pod, "declared"),
                        *measured ? "measured as a " : "no latencies tell the shape", measured);
}

void verdict_print_not_judged(FILE *out, const json_t *coverage)
{
    const json_t *skipped = json_object_get(coverage, "not_judged");
    for (size_t i = 0; i < json_array_size(skipped) && i < MOST_LISTED; i++)
        text_print_line(out, "Not judged: %s: %s", text_at(json_array_get(skipped, i), "what"),
                        text_at(json_array_get(skipped, i), "why"));
}

void verdict_print(FILE *out, const struct run *run)
{
    const json_t *verdict = run->verdict, *hosts = json_object_get(verdict, "hosts");
    const json_t *coverage = json_object_get(verdict, "coverage");
    print_coverage(out, coverage);
    print_pod(out, json_object_get(coverage, "pod"));
    verdict_print_not_judged(out, coverage);
    print_expectations(out, json_object_get(verdict, "expectations"));
    verdict_print_findings(out, json_object_get(verdict, "findings"));
    if (!strcmp(text_at(verdict, "result"), "fail")) {
        char *drain = list_of(json_object_get(hosts, "drain"));
        text_print_line(out, "Hosts: %zu of %.0f are good together; to drain: %s",
                        json_array_size(json_object_get(hosts, "good")),
                        number_at(coverage, "hosts"), drain);
        free(drain);
    }
    text_print_line(out, "Verdict: %s", text_at(verdict, "summary"));
}
