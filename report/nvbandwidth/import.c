#include "report/nvbandwidth/import.h"

#include <string.h>

#include "report/nvbandwidth/gpus.h"
#include "report/nvbandwidth/matrix.h"
#include "report/nvbandwidth/read.h"
#include "report/phrases.h"
#include "report/room.h"

/* Without a version line, the number of squares still tells the releases up to v0.5 from later. */
enum { LAST_WITH_ONE_SQUARE = 5, USUAL_RELEASE = 8 };

struct importer {
    struct log log;
    struct gpus gpus;
    struct matrix *matrices;
    size_t matrix_count, matrix_room;
};

/* The header of a cells.csv, which may have a title above it. */
static bool has_header(const char *text)
{
    enum { MOST_LINES = 20 };
    for (int count = 0; *text && count < MOST_LINES; count++) {
        char line[LOG_TEXT_BYTES];
        size_t length = strcspn(text, "\r\n");
        snprintf(line, sizeof line, "%.*s", (int)length, text);
        if (strcasestr(line, "src") && strcasestr(line, "dst") && strcasestr(line, "unit"))
            return true;
        text += length + strspn(text + length, "\r\n");
    }
    return false;
}

bool nvbandwidth_is_log(const char *start)
{
    /* meshbw's own files may quote a log. */
    return !strstr(start, "\"format_version\"") && !has_header(start) && log_shows_in(start);
}

static bool find_test(const struct log *log, const struct log_launch *launch,
                      const struct log_result *result, struct nvbandwidth_test *out)
{
    int release = launch->release ? launch->release : USUAL_RELEASE;
    if (!nvbandwidth_test_find(result->name, release, out))
        return false;
    if (result->row_count && result->has_three != out->has_three)
        nvbandwidth_test_find(result->name,
                              result->has_three ? USUAL_RELEASE : LAST_WITH_ONE_SQUARE, out);
    if (!launch->release && out->has_three)
        log_note(log, "the log has no version, so its two-way tests are laid out as v0.%d's",
                 release);
    return true;
}

/* How many GPUs the matrix is for. */
static uint32_t count_gpus(const struct log_launch *launch, const struct matrix *matrix)
{
    size_t listed = gpus_listed(launch, matrix->test.multinode);
    if (listed)
        return (uint32_t)listed;
    const struct log_result *result = matrix->result;
    if (matrix->test.layout != LAYOUT_BISECTION)
        return result->column_count;
    return result->ended ? (uint32_t)result->row_count : 0;
}

static bool add_matrix(struct importer *importer, const struct log_launch *launch,
                       const struct log_result *result)
{
    struct log *log = &importer->log;
    struct matrix matrix = {.result = result, .is_from_v10 = launch->release >= 10};
    log->is_cut |= !result->ended;
    if (!find_test(log, launch, result, &matrix.test)) {
        log_note(log, "%s is left out: meshbw does not know how its matrix is laid out",
                 result->name);
        return true;
    }
    if (matrix.test.layout == LAYOUT_ONE_FIGURE) {
        if (result->row_count && result->column_count)
            log_note(log, "%s has no cells, but one figure for all GPUs: %g GB/s", result->name,
                     result->rows[0].figures[0]);
        return true;
    }
    matrix.count = count_gpus(launch, &matrix);
    log->is_cut |= !matrix.count;
    if (!matrix.count)
        return true;
    if (!(matrix.ids = gpus_find(&importer->gpus, launch, matrix.test.multinode, matrix.count)))
        return false;
    importer->matrices = with_room(importer->matrices, &importer->matrix_room,
                                   importer->matrix_count, sizeof matrix);
    importer->matrices[importer->matrix_count++] = matrix;
    return true;
}

static bool add_launch(struct importer *importer, const struct log_launch *launch)
{
    struct log *log = &importer->log;
    if (launch->release > NVBANDWIDTH_NEWEST)
        log_note(log, "nvbandwidth %s is read as v1.0, the newest that meshbw knows",
                 launch->version);
    log->is_cut |= *launch->driver && !launch->result_count && !log->waived;
    for (size_t i = 0; i < launch->result_count; i++)
        if (!add_matrix(importer, launch, &launch->results[i]))
            return false;
    return true;
}

static bool explain_no_matrix(const struct log *log)
{
    const char *reason = "no test ran";
    if (log->lone_sums)
        reason =
            "it has only totals (SUM or PERF lines); give the whole of the output, as text or JSON";
    else if (log->is_cut)
        reason = "it is cut short before its first row";
    else if (json_array_size(log->run->notes))
        reason = json_string_value(json_array_get(log->run->notes, 0));
    else if (log->waived)
        reason = "every test was waived";
    return explain(log->why, "%.300s is nvbandwidth's output, but holds no matrix: %s", log->path,
                   reason);
}

static void describe(const struct log *log)
{
    const char *version = log->launch_count ? log->launches[0]->version : "";
    json_object_set_new(log->run->about, "imported",
                        json_pack("{ss so sI sO}", "tool", "nvbandwidth", "version",
                                  run_text(version), "waived", (json_int_t)log->waived, "errors",
                                  log->errors));
    if (log->waived)
        log_note(log, "nvbandwidth waived %zu test%s", log->waived, plural_of(log->waived));
    if (log->lone_sums)
        log_note(log, "the log has %zu SUM line%s with no matrix", log->lone_sums,
                 plural_of(log->lone_sums));
    if (log->is_cut && !json_array_size(log->errors))
        log_note(log, "the log is cut short");
    log->run->complete = !log->is_cut && !log->lone_sums;
}

static bool import(struct importer *importer, struct lines *lines)
{
    struct log *log = &importer->log;
    if (!log_read(log, lines))
        return false;
    for (size_t i = 0; i < log->launch_count; i++)
        if (!add_launch(importer, log->launches[i]))
            return false;
    size_t figures = 0;
    if (!gpus_place_errors(&importer->gpus) ||
        !matrices_place(log, importer->matrices, importer->matrix_count, &figures))
        return false;
    if (!figures && !json_array_size(log->errors))
        return explain_no_matrix(log);
    describe(log);
    return true;
}

struct run *nvbandwidth_import(struct lines *lines, char why[WHY_BYTES])
{
    struct run *run = run_new(0);
    struct importer importer = {
        .log = {.path = lines_path(lines), .why = why, .run = run, .errors = json_array()},
        .gpus = {.log = &importer.log, .ids = json_object()},
    };
    if (!import(&importer, lines)) {
        run_free(run);
        run = nullptr;
    }
    for (size_t i = 0; i < importer.matrix_count; i++)
        free(importer.matrices[i].ids);
    free(importer.matrices);
    json_decref(importer.gpus.ids);
    log_free(&importer.log);
    lines_close(lines);
    return run;
}
