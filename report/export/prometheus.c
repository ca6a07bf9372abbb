#include "report/export/prometheus.h"

#include <string.h>
#include <time.h>

#include "report/alloc.h"
#include "report/export/hosts.h"
#include "report/export/metrics.h"
#include "report/json_counts.h"
#include "report/json_fields.h"
#include "report/run_totals.h"
#include "report/summary.h"

/* A server keeps every series in memory. Larger runs give their summaries alone. */
enum { MOST_CELL_SERIES = 100000 };

struct digits {
    char text[24];
};

static struct digits digits_of(double number)
{
    struct digits digits;
    snprintf(digits.text, sizeof digits.text, "%.0f", number);
    return digits;
}

/* Empty for NO_ENDPOINT. */
static struct digits id_of(uint32_t endpoint)
{
    return endpoint == NO_ENDPOINT ? (struct digits){""} : digits_of(endpoint);
}

/* In bytes a second or seconds, with the six digits that a cell has. */
static double in_base_unit(enum unit unit, double figure)
{
    char text[32];
    snprintf(text, sizeof text, "%.6g", figure * (unit == UNIT_GBPS ? 1e9 : 1e-6));
    return strtod(text, nullptr);
}

static void write_about(FILE *out, const struct run *run)
{
    static const char *const results[] = {"pass", "fail", "incomplete"};
    metric_sample(&(struct metric){out, "run_info", "The run's label and program.", 0}, 1, "label",
                  text_at(run->about, "label"), "version", text_at(run->about, "meshbw_version"),
                  "imported_from", text_at(json_object_get(run->about, "imported"), "tool"),
                  nullptr);
    struct tm started = {0};
    if (strptime(text_at(run->about, "started"), "%Y-%m-%dT%H:%M:%SZ", &started))
        metric_sample(&(struct metric){out, "start_time_seconds", "When the run began.", 0},
                      (double)timegm(&started), nullptr);
    struct metric verdict = {out, "verdict", "1 for the run's result, and 0 for the others.", 0};
    for (size_t i = 0; i < sizeof results / sizeof *results; i++)
        metric_sample(&verdict, !strcmp(text_at(run->verdict, "result"), results[i]), "result",
                      results[i], nullptr);
}

static void write_findings(FILE *out, const struct run *run)
{
    static const char *const severities[] = {"fault", "note"};
    const json_t *findings = json_object_get(run->verdict, "findings");
    struct metric metric = {out, "findings", "The verdict's findings.", 0};
    for (size_t s = 0; s < sizeof severities / sizeof *severities; s++) {
        json_t *counts = json_object();
        for (size_t i = 0; i < json_array_size(findings); i++) {
            const json_t *finding = json_array_get(findings, i);
            const char *kind = text_at(finding, "kind");
            if (!strcmp(text_at(finding, "severity"), severities[s]))
                count_more(counts, kind, (json_int_t)fmax(1, number_at(finding, "unlisted")));
        }
        for (void *at = json_object_iter(counts); at; at = json_object_iter_next(counts, at))
            metric_sample(&metric, json_number_value(json_object_iter_value(at)), "severity",
                          severities[s], "kind", json_object_iter_key(at), nullptr);
        json_decref(counts);
    }
}

static void write_hosts(struct metric metric, json_t *hosts, const char *list)
{
    for (void *at = json_object_iter(hosts); at; at = json_object_iter_next(hosts, at))
        metric_sample(&metric, !strcmp(json_string_value(json_object_iter_value(at)), list), "host",
                      json_object_iter_key(at), nullptr);
}

static void write_parts(FILE *out, const struct run *run)
{
    json_t *hosts = export_host_lists(run);
    write_hosts((struct metric){out, "host_good", "1 if the host is in hosts.good.", 0}, hosts,
                "good");
    write_hosts((struct metric){out, "host_drain", "1 if the host is in hosts.drain.", 0}, hosts,
                "drain");
    json_decref(hosts);
    struct metric metric = {out, "endpoint_info", "The identity of each src and dst.", 0};
    for (uint32_t i = 0; i < run->endpoint_count; i++) {
        const struct run_endpoint *one = &run->endpoints[i];
        metric_sample(&metric, 1, "id", id_of(i).text, "host", one->host, "device", one->device,
                      "model", text_at(one->about, "model"), "uuid", text_at(one->about, "uuid"),
                      "driver", text_at(one->about, "driver"), "firmware",
                      text_at(one->about, "firmware"), nullptr);
    }
}

static void write_statuses(struct metric *metric, const struct test_summary *summary)
{
    for (int status = CELL_OK; status < CELL_STATUS_COUNT; status++)
        metric_sample(metric, (double)summary->status_counts[status], "test", summary->test->name,
                      "status", cell_status_name(status), nullptr);
}

static void write_paths(struct metric *metric, const struct test_summary *summary)
{
    static const char *const names[] = {"min", "median", "max"};
    for (uint32_t p = 0; p < summary->path_count; p++) {
        const struct path_summary *path = &summary->paths[p];
        double figures[] = {path->minimum, path->median, path->maximum};
        for (size_t i = 0; i < sizeof names / sizeof *names; i++)
            metric_sample(metric, in_base_unit(summary->test->unit, figures[i]), "test",
                          summary->test->name, "transport", path->commonest->transport, "path",
                          path->commonest->path, "statistic", names[i], nullptr);
    }
}

static void write_totals(struct metric *metric, const struct test_summary *summary)
{
    struct turn_totals totals = run_totals(summary->run, summary->test);
    for (uint32_t i = 0; i < totals.count; i++) {
        const struct turn_total *turn = &totals.items[i];
        if (turn_has_total(summary->test, turn))
            metric_sample(metric, in_base_unit(UNIT_GBPS, turn->total), "test", summary->test->name,
                          "turn", digits_of(i + 1).text, "src", id_of(turn->src).text, "dst",
                          id_of(turn->dst).text, nullptr);
    }
    free(totals.items);
}

static void write_curves(struct metric *metric, const struct test_summary *summary)
{
    const json_t *curves = json_object_get(summary->test->parameters, "sweep");
    for (size_t c = 0; c < json_array_size(curves); c++) {
        const json_t *curve = json_array_get(curves, c), *points = json_object_get(curve, "points");
        for (size_t i = 0; i < json_array_size(points); i++)
            metric_sample(
                metric, in_base_unit(UNIT_GBPS, number_at(json_array_get(points, i), "value")),
                "test", summary->test->name, "transport", text_at(curve, "transport"), "path",
                text_at(curve, "class"), "src", digits_of(number_at(curve, "src")).text, "dst",
                digits_of(number_at(curve, "dst")).text, "bytes",
                digits_of(number_at(json_array_get(points, i), "bytes")).text, nullptr);
    }
}

static void write_cell(struct metric *metric, const struct test_summary *summary, size_t index)
{
    const struct run *run = summary->run;
    const struct cell *cell = &summary->test->cells[index];
    const struct cell_label *label = run_label_at(run, cell->label);
    struct pair pair = run_cell_pair(run, summary->test, index);
    const struct run_endpoint *src = &run->endpoints[pair.src], *dst = &run->endpoints[pair.dst];
    bool is_ok = cell->status == CELL_OK;
    metric_sample(metric, is_ok ? in_base_unit(summary->test->unit, cell->value) : 1, "test",
                  summary->test->name, "src", id_of(pair.src).text, "dst", id_of(pair.dst).text,
                  "src_host", src->host, "src_device", src->device, "dst_host", dst->host,
                  "dst_device", dst->device, "transport", label->transport, "path", label->path,
                  "status", is_ok ? "" : cell_status_name(cell->status), nullptr);
}

static void write_figures(struct metric *metric, const struct test_summary *summary)
{
    for (size_t i = 0; i < run_cell_count(summary->run, summary->test); i++)
        if (summary->test->cells[i].status == CELL_OK)
            write_cell(metric, summary, i);
}

static void write_failures(struct metric *metric, const struct test_summary *summary)
{
    for (size_t i = 0; i < run_cell_count(summary->run, summary->test); i++)
        if (cell_status_is_fault(summary->test->cells[i].status))
            write_cell(metric, summary, i);
}

enum { BANDWIDTHS = 1 << UNIT_GBPS, LATENCIES = 1 << UNIT_MICROSECONDS, BY_CELL = 4 };

static const struct {
    const char *name, *help;
    void (*write)(struct metric *, const struct test_summary *);
    unsigned traits;
} test_metrics[] = {
    {"cells", "A test's cells of each status.", write_statuses, BANDWIDTHS | LATENCIES},
    {"path_bandwidth_bytes_per_second", "Over the cells that took one kind of path.", write_paths,
     BANDWIDTHS},
    {"path_latency_seconds", "Over the cells that took one kind of path.", write_paths, LATENCIES},
    {"turn_bandwidth_bytes_per_second", "The total of flows that ran together.", write_totals,
     BANDWIDTHS},
    {"sweep_bandwidth_bytes_per_second", "One pair, by message size.", write_curves, BANDWIDTHS},
    {"bandwidth_bytes_per_second", "A cell; data moves from src to dst.", write_figures,
     BANDWIDTHS | BY_CELL},
    {"latency_seconds", "A cell; data moves from src to dst.", write_figures, LATENCIES | BY_CELL},
    {"cell_failed", "1 for a cell that was tried and went wrong.", write_failures,
     BANDWIDTHS | LATENCIES | BY_CELL},
};

void export_prometheus(FILE *out, const struct run *run)
{
    write_about(out, run);
    write_findings(out, run);
    write_parts(out, run);
    const json_t *cells = json_object_get(run->verdict, "cells");
    double series = number_at(cells, "ok") + number_at(cells, "failed");
    metric_sample(&(struct metric){out, "cells_left_out",
                                   "Cells with no series, as the run has too many.", 0},
                  series > MOST_CELL_SERIES ? series : 0, nullptr);
    struct test_summary *summaries = allocate(run->test_count, sizeof *summaries);
    for (uint32_t t = 0; t < run->test_count; t++)
        summaries[t] = summary_of(run, run->tests[t]);
    for (size_t m = 0; m < sizeof test_metrics / sizeof *test_metrics; m++) {
        struct metric metric = {out, test_metrics[m].name, test_metrics[m].help, 0};
        unsigned traits = test_metrics[m].traits;
        for (uint32_t t = 0; t < run->test_count; t++)
            if (traits & 1U << run->tests[t]->unit &&
                !(traits & BY_CELL && series > MOST_CELL_SERIES))
                test_metrics[m].write(&metric, &summaries[t]);
    }
    for (uint32_t t = 0; t < run->test_count; t++)
        summary_free(&summaries[t]);
    free(summaries);
}
