#include "report/compare/text.h"

#include <string.h>

#include "report/alloc.h"
#include "report/escape.h"
#include "report/figure_text.h"
#include "report/json_fields.h"
#include "report/phrases.h"
#include "report/text_line.h"
#include "report/verdict_text.h"

enum { MOST_LINES = 12, MOST_CLASSES = 40, TITLE_WIDTH = 50, COLUMN_WIDTH = 11 };

/* A row's title is outside text, so it never starts a line. */
static void print_title(FILE *out, const char *title)
{
    char *safe = escape_text(title, KEEP_ASCII);
    fprintf(out, "  %-*s", TITLE_WIDTH, safe);
    free(safe);
}

static void print_each(FILE *out, const char *title, const json_t *texts)
{
    size_t count = json_array_size(texts);
    for (size_t i = 0; i < count && i < MOST_LINES; i++)
        text_print_line(out, "%s: %s", title, json_string_value(json_array_get(texts, i)));
    if (count > MOST_LINES)
        text_print_line(out, "%s: %zu more; the JSON has them.", title, count - MOST_LINES);
}

static void print_heading(FILE *out, const char *title, const json_t *run)
{
    const char *started = text_at(run, "started");
    size_t count = (size_t)number_at(run, "endpoints");
    text_print_line(out, "%s: %s, %zu endpoint%s%s%s", title, text_at(run, "name"), count,
                    plural_of(count), *started ? ", started " : "", started);
}

/* Whether another class has the same test and path, and differs in this key. */
static bool is_split_by(const json_t *classes, const json_t *class, const char *key)
{
    for (size_t i = 0; i < json_array_size(classes); i++) {
        const json_t *other = json_array_get(classes, i);
        if (!strcmp(text_at(other, "test"), text_at(class, "test")) &&
            !strcmp(text_at(other, "path"), text_at(class, "path")) &&
            !json_equal(json_object_get(other, key), json_object_get(class, key)))
            return true;
    }
    return false;
}

static void print_class(FILE *out, const json_t *classes, const json_t *class)
{
    char *title = format_text("%s %s", text_at(class, "test"), text_at(class, "path"));
    if (json_is_true(json_object_get(class, "same_host")) &&
        is_split_by(classes, class, "same_host"))
        append_text(&title, ", ", "in a host");
    else if (number_at(class, "distance") > 1 && is_split_by(classes, class, "distance"))
        append_text(&title, ", ", "distance %.0f", number_at(class, "distance"));
    print_title(out, title);
    free(title);
    fprintf(out, "%8.0f %10s %10s %-4s %+7.1f%%\n", number_at(class, "cells"),
            text_figure(number_at(class, "before")).text,
            text_figure(number_at(class, "after")).text, text_at(class, "unit"),
            round(1000 * number_at(class, "change")) / 10 + 0.0);
}

static void print_coverage(FILE *out, const json_t *coverage)
{
    const json_t *classes = json_object_get(coverage, "classes");
    size_t count = json_array_size(classes);
    if (count)
        fprintf(out, "\n%-*s%8s %10s %10s %13s\n", TITLE_WIDTH + 2, "Typical figures", "cells",
                "before", "after", "change");
    for (size_t i = 0; i < count && i < MOST_CLASSES; i++)
        print_class(out, classes, json_array_get(classes, i));
    if (count > MOST_CLASSES)
        fprintf(out, "  %zu more; the JSON has them.\n", count - MOST_CLASSES);
    fputc('\n', out);
    verdict_print_not_judged(out, coverage);
}

static void print_comparison(FILE *out, const json_t *verdict)
{
    static const char *const changes[][2] = {
        {"added", "Added"}, {"missing", "Missing"}, {"replaced", "Replaced"}, {"moved", "Moved"}};
    print_heading(out, "Before", json_object_get(verdict, "before"));
    print_heading(out, "After", json_object_get(verdict, "after"));
    print_coverage(out, json_object_get(verdict, "coverage"));
    for (size_t i = 0; i < sizeof changes / sizeof *changes; i++)
        print_each(out, changes[i][1],
                   json_object_get(json_object_get(verdict, "devices"), changes[i][0]));
    print_each(out, "Changed", json_object_get(verdict, "differences"));
    verdict_print_findings(out, json_object_get(verdict, "findings"));
}

void comparisons_print(FILE *out, const json_t *verdict)
{
    const json_t *several = json_object_get(verdict, "comparisons");
    for (size_t i = 0; i < json_array_size(several); i++) {
        print_comparison(out, json_array_get(several, i));
        text_print_line(out, "This run: %s", text_at(json_array_get(several, i), "summary"));
        fputc('\n', out);
    }
    if (!several)
        print_comparison(out, verdict);
    text_print_line(out, "Verdict: %s", text_at(verdict, "summary"));
}

/* A name that is too long for its column gives way to the layout's number. */
static char *column_name(const json_t *layouts, size_t index)
{
    char *name = escape_text(text_at(json_array_get(layouts, index), "name"), KEEP_ASCII);
    if (strlen(name) < COLUMN_WIDTH)
        return name;
    free(name);
    return format_text("#%zu", index + 1);
}

static void print_row(FILE *out, const json_t *layouts, const json_t *row)
{
    char *title = format_text("%s, %s", text_at(row, "title"), text_at(row, "unit"));
    print_title(out, title);
    free(title);
    for (size_t i = 0; i < json_array_size(layouts); i++) {
        const json_t *value = json_array_get(json_object_get(row, "values"), i);
        if (!strcmp(text_at(row, "measure"), "share"))
            fprintf(out, "%*.1f", COLUMN_WIDTH, json_number_value(value));
        else
            fprintf(out, "%*s", COLUMN_WIDTH,
                    json_is_null(value) ? "-" : text_figure(json_number_value(value)).text);
    }
    if (json_object_get(row, "best")) {
        char *name = column_name(layouts, (size_t)number_at(row, "best"));
        double lead = number_at(row, "lead");
        if (lead < 1)
            fprintf(out, "  %s by %.0f%%", name, 100 * lead);
        else
            fprintf(out, "  %s, %.1f times", name, 1 + lead);
        free(name);
    }
    fputc('\n', out);
}

static void print_worst_pairs(FILE *out, const json_t *layouts, const json_t *rows)
{
    const json_t *row = nullptr;
    for (size_t i = 0; i < json_array_size(rows) && !json_object_get(row, "pairs"); i++)
        row = json_array_get(rows, i);
    for (size_t i = 0; i < json_array_size(layouts); i++) {
        const char *pair = json_string_value(json_array_get(json_object_get(row, "pairs"), i));
        if (pair)
            text_print_line(out, "Worst pair of %s in %s: %s",
                            text_at(json_array_get(layouts, i), "name"), text_at(row, "test"),
                            pair);
    }
}

void layouts_print(FILE *out, const json_t *result)
{
    const json_t *layouts = json_object_get(result, "layouts"),
                 *rows = json_object_get(result, "rows");
    for (size_t i = 0; i < json_array_size(layouts); i++) {
        char *title = format_text("Layout #%zu", i + 1);
        print_heading(out, title, json_array_get(layouts, i));
        free(title);
    }
    fputc('\n', out);
    print_title(out, "");
    for (size_t i = 0; i < json_array_size(layouts); i++) {
        char *name = column_name(layouts, i);
        fprintf(out, "%*s", COLUMN_WIDTH, name);
        free(name);
    }
    fputs("  better\n", out);
    for (size_t i = 0; i < json_array_size(rows); i++)
        print_row(out, layouts, json_array_get(rows, i));
    fputc('\n', out);
    print_worst_pairs(out, layouts, rows);
    print_each(out, "Note", json_object_get(result, "notes"));
    text_print_line(out, "Verdict: %s", text_at(result, "summary"));
}
