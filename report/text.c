#include "report/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "report/alloc.h"
#include "report/escape.h"
#include "report/json_counts.h"
#include "report/phrases.h"
#include "report/summary.h"
#include "report/sweep_text.h"
#include "report/text_line.h"
#include "report/text_matrix.h"
#include "report/text_totals.h"
#include "report/verdict_text.h"

enum { MOST_MODELS = 3, MOST_PATHS = 12, MOST_WORST = 3, MOST_FAULTS = 8, MOST_NOTES = 20 };

void text_print_safely(FILE *out, const char *text)
{
    char *safe = escape_text(text, KEEP_PRINTABLE);
    fputs(safe, out);
    free(safe);
}

static void count_name(json_t *counts, const char *name)
{
    if (name && *name)
        count_more(counts, name, 1);
}

static void print_header(FILE *out, const struct run *run)
{
    json_t *hosts = json_object();
    json_t *models = json_object();
    json_t *uuids = json_object();
    for (uint32_t i = 0; i < run->endpoint_count; i++) {
        count_name(hosts, run->endpoints[i].host);
        /* Ranks that share a device do not make it two. */
        const char *uuid = json_string_value(json_object_get(run->endpoints[i].about, "uuid"));
        if (!uuid || !json_object_get(uuids, uuid))
            count_name(models,
                       json_string_value(json_object_get(run->endpoints[i].about, "model")));
        count_name(uuids, uuid);
    }
    char *line = format_text("meshbw: %u endpoint%s on %zu host%s", run->endpoint_count,
                             plural_of(run->endpoint_count), json_object_size(hosts),
                             plural_of(json_object_size(hosts)));
    void *model = json_object_iter(models);
    for (int shown = 0; model && shown < MOST_MODELS; shown++) {
        char *longer = format_text("%s, %" JSON_INTEGER_FORMAT " x %s", line,
                                   json_integer_value(json_object_iter_value(model)),
                                   json_object_iter_key(model));
        free(line);
        line = longer;
        model = json_object_iter_next(models, model);
    }
    text_print_line(out, "%s%s", line, model ? ", and other models" : "");
    free(line);
    json_decref(uuids);
    json_decref(models);
    json_decref(hosts);
}

static void print_path(FILE *out, const struct path_summary *path, int name_width)
{
    const struct cell_label *label = path->commonest;
    char *name = format_text("%s %s", label->transport, label->path);
    char *row = format_text("  %-*s %8zu %10s %9s %9s %9s", name_width, name, path->count,
                            text_size(label->bytes).text, text_figure(path->minimum).text,
                            text_figure(path->median).text, text_figure(path->maximum).text);
    char *detail = *label->detail && path->detail_count < path->count
                       ? format_text("%s (%zu of these cells)", label->detail, path->detail_count)
                       : copy_text(label->detail);
    if (strlen(row) + 2 + strlen(detail) <= TEXT_COLUMNS || !*detail) {
        text_print_line(out, "%s%s%s", row, *detail ? "  " : "", detail);
    } else {
        text_print_line(out, "%s", row);
        text_print_line(out, "      %s", detail);
    }
    if (path->least_bytes != path->most_bytes)
        text_print_line(out, "      sizes range from %s to %s", text_size(path->least_bytes).text,
                        text_size(path->most_bytes).text);
    free(detail);
    free(row);
    free(name);
}

static void print_paths(FILE *out, const struct test_summary *summary)
{
    uint32_t shown = summary->path_count < MOST_PATHS ? summary->path_count : MOST_PATHS;
    int width = (int)strlen("path");
    for (uint32_t i = 0; i < shown; i++) {
        const struct cell_label *label = summary->paths[i].commonest;
        width = (int)fmax(width, (double)(strlen(label->transport) + 1 + strlen(label->path)));
    }
    text_print_line(out, "  %-*s %8s %10s %9s %9s %9s", width, "path", "cells", "size", "min",
                    "median", "max");
    for (uint32_t i = 0; i < shown; i++)
        print_path(out, &summary->paths[i], width);
    if (shown < summary->path_count)
        text_print_line(out, "  and %u more paths, in cells.csv", summary->path_count - shown);
}

/* The caller frees it. */
static char *cell_name(const struct test_summary *summary, const struct cell *cell)
{
    struct pair pair =
        run_cell_pair(summary->run, summary->test, (size_t)(cell - summary->test->cells));
    char *src = run_endpoint_name(summary->run, pair.src);
    if (pair.src == pair.dst)
        return src;
    char *dst = run_endpoint_name(summary->run, pair.dst);
    char *name = format_text("%s -> %s", src, dst);
    free(src);
    free(dst);
    return name;
}

static void print_worst(FILE *out, const struct test_summary *summary)
{
    const double least_visible = 0.0005; /* prints as 0.1% */
    struct {
        const struct cell *cell;
        double shortfall;
    } worst[MOST_WORST + 1] = {0}; /* the last is scratch */
    for (size_t i = 0, count = run_cell_count(summary->run, summary->test); i < count; i++) {
        const struct cell *cell = &summary->test->cells[i];
        double shortfall = cell->status == CELL_OK ? summary_shortfall(summary, cell) : 0;
        int place = MOST_WORST;
        for (; place > 0 && shortfall > worst[place - 1].shortfall; place--)
            worst[place] = worst[place - 1];
        worst[place].cell = cell;
        worst[place].shortfall = shortfall;
    }
    for (int i = 0; i < MOST_WORST && worst[i].shortfall >= least_visible; i++) {
        const struct cell *cell = worst[i].cell;
        char *name = cell_name(summary, cell);
        double doubt = cell->uncertainty / cell->value;
        char caveat[32] = "";
        if (doubt > worst[i].shortfall / 2 && doubt > 0.02)
            snprintf(caveat, sizeof caveat, ", uncertain by %.0f%%", 100 * doubt);
        text_print_line(out, "  %-6s %s: %s %s, %.1f%% %s its path's median%s", i ? "" : "worst",
                        name, text_figure(cell->value).text, unit_name(summary->test->unit),
                        100 * worst[i].shortfall,
                        summary->test->unit == UNIT_GBPS ? "below" : "above", caveat);
        free(name);
    }
}

/* Each status has its own allowance, so that many timeouts cannot hide one corrupt cell. */
static void print_unmeasured(FILE *out, const struct test_summary *summary, enum cell_status status)
{
    size_t count = summary->status_counts[status];
    size_t most = cell_status_is_fault(status) ? MOST_FAULTS : 1;
    size_t shown = 0;
    for (const struct cell *cell = summary->test->cells; shown < count && shown < most; cell++) {
        if (cell->status != status)
            continue;
        const char *cause = run_label_at(summary->run, cell->label)->detail;
        char *name = cell_name(summary, cell);
        text_print_line(out, "  %s: %s%s%s", cell_status_name(status), name, *cause ? ": " : "",
                        cause);
        free(name);
        shown++;
    }
    if (shown < count)
        text_print_line(out, "  %s: %zu more cell%s, in cells.csv", cell_status_name(status),
                        count - shown, plural_of(count - shown));
}

static void print_test(FILE *out, bool colour, const struct run *run, const struct run_test *test)
{
    struct test_summary summary = summary_of(run, test);
    putc('\n', out);
    bool has_matrix = text_has_matrix(run, test);
    const char *layout = has_matrix ? "rows send, columns receive" : "each endpoint with its peers";
    if (test->within_endpoint)
        layout = test_is_loaded(test) ? "each endpoint" : "each endpoint by itself";
    text_print_line(out, "== %s (%s): %s%s", test->name, unit_name(test->unit), layout,
                    test_is_loaded(test) ? "; under load" : "");
    if (summary.path_count) {
        print_paths(out, &summary);
        if (has_matrix) {
            putc('\n', out);
            text_print_matrix(out, colour, &summary);
        }
        print_worst(out, &summary);
        text_print_totals(out, run, test);
    } else {
        text_print_line(out, "  No cell was measured.");
    }
    for (int status = 0; status < CELL_STATUS_COUNT; status++)
        if (status != CELL_ABSENT && status != CELL_OK)
            print_unmeasured(out, &summary, status);
    sweep_print(out, run, test);
    summary_free(&summary);
}

void text_print_verdict(FILE *out, const struct run *run)
{
    size_t count = json_array_size(run->notes);
    for (size_t i = 0; i < count && i < MOST_NOTES; i++)
        text_print_line(out, "Note: %s", json_string_value(json_array_get(run->notes, i)));
    if (count > MOST_NOTES)
        text_print_line(out, "Note: %zu more, in run.json", count - MOST_NOTES);
    verdict_print(out, run);
}

void text_print_run(FILE *out, const struct run *run)
{
    const char *no_colour = getenv("NO_COLOR");
    bool colour = isatty(fileno(out)) && (!no_colour || !*no_colour);
    print_header(out, run);
    for (uint32_t i = 0; i < run->test_count; i++)
        print_test(out, colour, run, run->tests[i]);
    putc('\n', out);
    text_print_verdict(out, run);
}
