#include "bench/nvbandwidth/figures.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report/alloc.h"

struct reading {
    const struct session *session;
    const struct run *run;
    const struct run_test *results;
    const struct path_map *map;
    const struct gpus *gpus;
    struct nvbandwidth_test facts;
};

static struct reading reading_of(const struct session *session, int test)
{
    return (struct reading){
        .session = session,
        .run = session->run,
        .results = session->run->tests[test],
        .map = &session->plan.paths.maps[session->plan.tests.items[test].kind->span],
    };
}

/* Whether the hardware lacks it, unlike a path that is there and does not work. */
static bool is_not_offered(const struct reading *reading, struct pair pair, const struct cell *cell)
{
    return cell->status == CELL_UNSUPPORTED &&
           reading->session->plan.paths.classes[path_class_of(reading->map, pair)].offered ==
               NO_TRANSPORT;
}

/* Within a host, GPUs with no peer access are N/A. Between ranks, every pair has to work. */
static bool has_failed(const struct reading *reading, struct pair pair, const struct cell *cell)
{
    return cell && cell->status != CELL_OK && cell->status != CELL_ABSENT &&
           (reading->facts.multinode || !is_not_offered(reading, pair, cell));
}

const char *figures_waiver(const struct session *session, int test)
{
    struct reading reading = reading_of(session, test);
    const char *why = nullptr;
    for (size_t i = 0; i < run_cell_count(reading.run, reading.results); i++) {
        const struct cell *cell = &reading.results->cells[i];
        if (cell->status == CELL_ABSENT)
            continue;
        if (!is_not_offered(&reading, run_cell_pair(reading.run, reading.results, i), cell))
            return nullptr;
        why = run_label_at(reading.run, cell->label)->detail;
    }
    return why;
}

/* ---- Values ---- */

/* `way` is in nvbandwidth's numbers. */
static double flow_value(const struct reading *reading, struct pair way)
{
    struct pair pair = gpus_endpoints(reading->gpus, way);
    const struct cell *cell = run_cell(reading->run, reading->results, pair.src, pair.dst);
    if (cell && cell->status == CELL_OK)
        return cell->value * (reading->facts.unit == UNIT_MICROSECONDS ? 1000.0 : 1.0);
    return has_failed(reading, pair, cell) ? 0 : NAN;
}

/* A total that lacks a failed flow would pass for a slow one. */
static double add(double total, double value)
{
    if (isnan(total) || isnan(value))
        return isnan(total) ? value : total;
    return total == 0 || value == 0 ? 0 : total + value;
}

static double total_value(const struct reading *reading, uint32_t gpu)
{
    bool in = reading->facts.sums_in, out = reading->facts.sums_out;
    double total = NAN;
    for (uint32_t other = 0; other < reading->gpus->count; other++)
        total = add(total, flow_value(reading, (struct pair){in ? other : gpu, out ? other : gpu}));
    return total;
}

/* Of three squares, the second is the way back of the first, and the third their sum. */
static double value_at(const struct reading *reading, int square, uint32_t row, uint32_t column)
{
    const struct nvbandwidth_test *facts = &reading->facts;
    if (facts->sums_in || facts->sums_out)
        return total_value(reading, column);
    if (gpus_is_square(facts->layout) && !gpus_choose(reading->gpus, row, column))
        return NAN;
    struct pair way = nvbandwidth_pair(facts->layout, reading->gpus->count, row, column);
    double there = square != 1 ? flow_value(reading, way) : NAN;
    return add(there, square != 0 ? flow_value(reading, pair_reversed(way)) : NAN);
}

static void name_matrix(const struct testcase *testcase, bool has_three, int square,
                        struct matrix *out)
{
    const char *name = testcase->name, *title = testcase->title;
    if (!has_three) {
        snprintf(out->key, sizeof out->key, "%s", name);
        snprintf(out->title, sizeof out->title, "%s", title);
    } else if (square < 2) {
        snprintf(out->key, sizeof out->key, "%s_%s%d", name,
                 strstr(name, "_read_") ? "read" : "write", square + 1);
        snprintf(out->title, sizeof out->title, "%s%d bandwidth (GB/s)", title, square + 1);
    } else {
        snprintf(out->key, sizeof out->key, "%s_total", name);
        snprintf(out->title, sizeof out->title, "%.*s Total bandwidth (GB/s)",
                 (int)(strrchr(title, ' ') - title), title);
    }
}

static void fill_matrix(const struct reading *reading, int square, struct matrix *out)
{
    enum nvbandwidth_layout layout = reading->facts.layout;
    uint32_t count = reading->gpus->count;
    out->rows = gpus_is_square(layout) || layout == LAYOUT_BISECTION ? count : 1;
    out->columns = gpus_is_square(layout) || layout == LAYOUT_BY_DEVICE ? count : 1;
    out->values = allocate((size_t)out->rows * out->columns, sizeof *out->values);
    for (uint32_t row = 0; row < out->rows; row++)
        for (uint32_t column = 0; column < out->columns; column++)
            out->values[(size_t)row * out->columns + column] =
                value_at(reading, square, row, column);
}

/* ---- Failures ---- */

struct charge {
    size_t failures; /* of the cells that the endpoint is an end of */
    bool blamed;
    size_t example; /* a cell's index */
};

/* DCGM takes "on HOST, rank = N" as the GPU to fail. */
static json_t *describe_charge(const struct reading *reading, const char *name, uint32_t endpoint,
                               const struct charge *charge)
{
    const struct run *run = reading->run;
    const struct cell *cell = &reading->results->cells[charge->example];
    struct pair pair = run_cell_pair(run, reading->results, charge->example);
    char *src = run_endpoint_name(run, pair.src), *dst = run_endpoint_name(run, pair.dst);
    char *place = reading->facts.multinode
                      ? format_text("%s, rank = %u", run->endpoints[endpoint].host, endpoint)
                      : run_endpoint_name(run, endpoint);
    char *way = pair.src == pair.dst ? copy_text("") : format_text("%s to %s: ", src, dst);
    char *line =
        format_text("%s: %zu transfer%s failed on %s; %s%s: %s", name, charge->failures,
                    charge->failures == 1 ? "" : "s", place, way, cell_status_name(cell->status),
                    run_label_at(run, cell->label)->detail);
    json_t *text = run_text(line);
    free(line);
    free(way);
    free(place);
    free(dst);
    free(src);
    return text;
}

static void blame(struct charge *charge, const struct charge *other_end, size_t cell)
{
    if (charge->blamed || charge->failures < other_end->failures)
        return;
    charge->blamed = true;
    charge->example = cell;
}

/*
 * A failed cell is laid to the end with more of them, or to both: one dead GPU is one line. Cells
 * that were not run count only where no other cell explains them.
 */
static json_t *list_failures(const struct reading *reading, const char *name, bool with_not_run)
{
    const struct run *run = reading->run;
    struct charge *charges = allocate(run->endpoint_count, sizeof *charges);
    for (int pass = 0; pass < 2; pass++)
        for (size_t i = 0; i < run_cell_count(run, reading->results); i++) {
            struct pair pair = run_cell_pair(run, reading->results, i);
            struct charge *src = &charges[pair.src], *dst = &charges[pair.dst];
            const struct cell *cell = &reading->results->cells[i];
            if (!has_failed(reading, pair, cell) || (cell->status == CELL_NOT_RUN && !with_not_run))
                continue;
            if (pass == 0)
                src->failures++, dst->failures += dst != src;
            else
                blame(src, dst, i), blame(dst, src, i);
        }
    json_t *lines = json_array();
    for (uint32_t endpoint = 0; endpoint < run->endpoint_count; endpoint++)
        if (charges[endpoint].blamed)
            json_array_append_new(lines,
                                  describe_charge(reading, name, endpoint, &charges[endpoint]));
    free(charges);
    if (json_array_size(lines) || with_not_run)
        return lines;
    json_decref(lines);
    return list_failures(reading, name, true);
}

struct figures figures_of(const struct testcase *testcase, const struct session *session, int test,
                          const struct gpus *gpus)
{
    struct reading reading = reading_of(session, test);
    reading.gpus = gpus;
    reading.facts = testcase_facts(testcase);
    struct figures figures = {
        .facts = reading.facts,
        .matrix_count = reading.facts.has_three ? MOST_MATRICES : 1,
        .failures = list_failures(&reading, testcase->name, false),
    };
    for (int square = 0; square < figures.matrix_count; square++) {
        name_matrix(testcase, reading.facts.has_three, square, &figures.matrices[square]);
        fill_matrix(&reading, square, &figures.matrices[square]);
    }
    return figures;
}

struct totals figures_total(const struct matrix *matrix)
{
    struct totals totals = {0};
    size_t count = 0;
    for (size_t i = 0; i < (size_t)matrix->rows * matrix->columns; i++) {
        double value = matrix->values[i];
        if (isnan(value))
            continue;
        totals.least = count++ ? fmin(totals.least, value) : value;
        totals.most = fmax(totals.most, value);
        totals.sum += value;
    }
    totals.mean = count ? totals.sum / (double)count : 0;
    return totals;
}

void figures_free(struct figures *figures)
{
    for (int i = 0; i < figures->matrix_count; i++)
        free(figures->matrices[i].values);
    json_decref(figures->failures);
}
