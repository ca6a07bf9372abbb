#include "report/nvbandwidth/matrix.h"

#include <math.h>
#include <string.h>

#include "report/alloc.h"
#include "report/json_fields.h"
#include "report/nvbandwidth/gpus.h"
#include "report/phrases.h"

enum { MOST_CELLS = 1 << 25 };
static const float PCIE5_X16_GBPS = 64;

struct placer {
    struct log *log;
    bool by_nvlink; /* within a host */
    size_t cells, figures;
};

static bool is_square(const struct matrix *matrix)
{
    return matrix->test.layout == LAYOUT_ROW_SENDS || matrix->test.layout == LAYOUT_ROW_RECEIVES;
}

static uint32_t rows_due(const struct matrix *matrix)
{
    return matrix->test.layout == LAYOUT_BY_DEVICE ? 1 : matrix->count;
}

static uint32_t columns_due(const struct matrix *matrix)
{
    return matrix->test.layout == LAYOUT_BISECTION ? 1 : matrix->count;
}

static bool fits(const struct matrix *matrix)
{
    const struct log_result *result = matrix->result;
    return !result->row_count || (result->column_count == columns_due(matrix) &&
                                  result->rows[result->row_count - 1].number < rows_due(matrix));
}

static size_t count_above(const struct log_result *result, float least)
{
    size_t count = 0;
    for (size_t row = 0; row < result->row_count; row++)
        for (uint32_t column = 0; column < result->column_count; column++)
            count += result->rows[row].figures[column] > least;
    return count;
}

/* A log names no path. Where most pairs are faster than PCIe can be, it is NVLink. */
static bool shows_nvlink(const struct matrix *matrices, size_t count)
{
    size_t fast = 0, all = 0;
    for (const struct matrix *one = matrices; one < matrices + count; one++)
        if (is_square(one) && one->test.unit == UNIT_GBPS && !one->test.is_sum) {
            fast += count_above(one->result, PCIE5_X16_GBPS);
            all += count_above(one->result, 0);
        }
    return 2 * fast > all;
}

/* As the nvlink plugin names it. A total over NVLinks has none, and so no limit. */
static const char *path_of(const struct placer *placer, const struct matrix *matrix,
                           struct pair pair)
{
    const struct run_endpoint *src = &placer->log->run->endpoints[pair.src],
                              *dst = &placer->log->run->endpoints[pair.dst];
    if (matrix->test.with_host)
        return "host";
    if (strstr(matrix->result->name, "_local_"))
        return "local";
    if (matrix->test.layout == LAYOUT_BY_DEVICE)
        return placer->by_nvlink || matrix->test.multinode ? "" : "p2p";
    if (matrix->test.is_sum)
        return "p2p";
    if (strcmp(src->host, dst->host) != 0)
        return "mnnvl";
    if (!strcmp(src->device, dst->device))
        return "local";
    return placer->by_nvlink || matrix->test.multinode ? "nvlink" : "p2p";
}

/* False where the matrix has no cell of the run. */
static bool pair_at(const struct matrix *matrix, uint32_t row, uint32_t column, struct pair *out)
{
    struct pair own = nvbandwidth_pair(matrix->test.layout, matrix->count, row, column);
    *out = (struct pair){matrix->ids[own.src], matrix->ids[own.dst]};
    return out->src != NO_GPU && out->dst != NO_GPU &&
           (out->src == out->dst) == (matrix->test.layout == LAYOUT_BY_DEVICE);
}

static bool overlaps(const struct run *run, const struct run_test *test,
                     const struct matrix *matrix)
{
    struct pair pair;
    for (uint32_t row = 0; row < rows_due(matrix); row++)
        for (uint32_t column = 0; column < columns_due(matrix); column++)
            if (pair_at(matrix, row, column, &pair) &&
                run_cell(run, test, pair.src, pair.dst)->status != CELL_ABSENT)
                return true;
    return false;
}

static bool refuse_size(const struct log *log)
{
    return explain(log->why, "%.300s needs over %d matrices or %d cells; split it", log->path,
                   RUN_MOST_TESTS, MOST_CELLS);
}

static struct run_test *add_test(struct placer *placer, const struct matrix *matrix,
                                 const char *name)
{
    struct run *run = placer->log->run;
    bool within_endpoint = matrix->test.layout == LAYOUT_BY_DEVICE;
    size_t count = within_endpoint ? run->endpoint_count : pair_set_size(&run->pairs);
    if (run->test_count == RUN_MOST_TESTS || (placer->cells += count) > MOST_CELLS) {
        refuse_size(placer->log);
        return nullptr;
    }
    struct run_test *test = run_adopt_test(run, name, matrix->test.unit, within_endpoint,
                                           allocate(count, sizeof(struct cell)));
    json_object_update_new(test->parameters,
                           json_pack("{ss sb ss}", "engine", matrix->test.engine, "finished", true,
                                     "imported_as", matrix->result->name));
    const char *ours = matrix->test.ours;
    bool has_engine = *ours && matrix->test.unit == UNIT_GBPS;
    json_object_set_new(test->parameters, "kind",
                        has_engine ? json_stringn(ours, (size_t)(strrchr(ours, '_') - ours))
                                   : json_stringn(name, strcspn(name, "#")));
    return test;
}

/* Hosts that ran alone share a test. Cells that were measured before go to NAME#2, and so on. */
static struct run_test *test_for(struct placer *placer, const struct matrix *matrix)
{
    const struct run *run = placer->log->run;
    char stem[NVBANDWIDTH_NAME_BYTES + 8], name[NVBANDWIDTH_NAME_BYTES + 24];
    if (matrix->test.sums_in || matrix->test.sums_out)
        snprintf(stem, sizeof stem, "%s_total", matrix->test.measured_by);
    else
        snprintf(stem, sizeof stem, "%s",
                 *matrix->test.ours ? matrix->test.ours : matrix->result->name);
    snprintf(name, sizeof name, "%s", stem);
    int repeat = 1;
    for (uint32_t t = 0; t < run->test_count; t++) {
        if (strcmp(run->tests[t]->name, name) != 0)
            continue;
        if (!overlaps(run, run->tests[t], matrix))
            return run->tests[t];
        snprintf(name, sizeof name, "%s#%d", stem, ++repeat);
    }
    if (repeat > 1)
        log_note(placer->log, "the log has %s more than once: see %s#2", stem, stem);
    return add_test(placer, matrix, name);
}

/* `figure` is NULL in a row that the log lacks. */
static struct cell cell_of(struct placer *placer, const struct matrix *matrix, struct pair pair,
                           const float *figure, bool is_sample)
{
    struct cell cell = {.status = CELL_NOT_RUN};
    struct cell_label label = {"nvlink", path_of(placer, matrix, pair), "", 0};
    if (!figure)
        return cell;
    if (*figure == 0 && matrix->result->error) {
        /* meshbw's own front end prints a failed cell so. */
        cell.status = json_is_true(json_object_get(matrix->result->error, "corrupt")) ? CELL_CORRUPT
                                                                                      : CELL_FAILED;
        label.detail = text_at(matrix->result->error, "text");
        json_object_set_new(matrix->result->error, "in_cells", json_true());
    } else if (isnan(*figure) || (*figure == 0 && matrix->test.has_three && matrix->is_from_v10 &&
                                  !matrix->test.multinode)) {
        /* From v0.10, a two-way test prints 0 for a pair with no peer access. */
        cell.status = is_sample ? CELL_ABSENT : CELL_UNSUPPORTED;
        label.detail = "nvbandwidth gives no figure, as with no peer access";
    } else {
        double scale = matrix->test.unit == UNIT_MICROSECONDS ? 1e-3
                       : matrix->test.counts_twice            ? 0.5
                                                              : 1;
        cell = (struct cell){(float)(*figure * scale), NAN, 0, CELL_OK};
        label.detail =
            matrix->test.is_sum ? "by nvbandwidth; the sum of both ways" : "by nvbandwidth";
        placer->figures++;
    }
    cell.label = cell.status == CELL_ABSENT ? 0 : run_label(placer->log->run, &label);
    return cell;
}

/* Where meshbw's test is a loaded one. Else 0. */
static uint16_t turn_of(const struct matrix *matrix, uint32_t column)
{
    const char *ours = matrix->test.ours;
    if (matrix->test.layout == LAYOUT_BISECTION || (matrix->test.with_host && strstr(ours, "all_")))
        return 1;
    return matrix->test.with_host && strstr(ours, "duplex") ? (uint16_t)(column + 1) : 0;
}

static void put(struct run *run, struct run_test *test, struct pair pair, struct cell cell,
                uint16_t turn)
{
    struct cell *place = run_cell(run, test, pair.src, pair.dst);
    *place = cell;
    if (turn)
        run_set_turn(run, test, (size_t)(place - test->cells), turn);
}

static void fill(struct placer *placer, struct run_test *test, const struct matrix *matrix)
{
    const struct log_result *result = matrix->result;
    size_t next = 0, row_count = fits(matrix) ? result->row_count : 0;
    /* --targetNumPairs and --pair print N/A for the pairs that they leave out. */
    bool is_sample = is_square(matrix) && (matrix->test.multinode ||
                                           (matrix->is_from_v10 && count_above(result, 0) == 2));
    struct pair pair;
    for (uint32_t row = 0; row < rows_due(matrix); row++) {
        const float *figures = next < row_count && result->rows[next].number == row
                                   ? result->rows[next++].figures
                                   : nullptr;
        for (uint32_t column = 0; column < columns_due(matrix); column++)
            if (pair_at(matrix, row, column, &pair))
                put(placer->log->run, test, pair,
                    cell_of(placer, matrix, pair, figures ? &figures[column] : nullptr, is_sample),
                    turn_of(matrix, column));
    }
    if (!fits(matrix))
        log_note(placer->log,
                 "%s, from line %zu, is left out: its matrix is %zu by %u, and for %u GPU%s it "
                 "would be %u by %u",
                 result->name, result->line, result->row_count, result->column_count, matrix->count,
                 plural_of(matrix->count), rows_due(matrix), columns_due(matrix));
    else if (result->ended && row_count < rows_due(matrix))
        log_note(placer->log, "%s, from line %zu, has rows that are missing or broken",
                 result->name, result->line);
}

bool matrices_place(struct log *log, const struct matrix *matrices, size_t count, size_t *figures)
{
    size_t least_cells = 0;
    for (const struct matrix *one = matrices; one < matrices + count; one++)
        least_cells += (size_t)rows_due(one) * columns_due(one);
    if (least_cells > MOST_CELLS)
        return refuse_size(log);
    struct placer placer = {.log = log, .by_nvlink = shows_nvlink(matrices, count)};
    /* A test of all ranks takes the plain name from the same test of the first host. */
    for (int multinode = 1; multinode >= 0; multinode--)
        for (const struct matrix *one = matrices; one < matrices + count; one++) {
            if (one->test.multinode != multinode)
                continue;
            struct run_test *test = test_for(&placer, one);
            if (!test)
                return false;
            fill(&placer, test, one);
        }
    *figures = placer.figures;
    return true;
}
