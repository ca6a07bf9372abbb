#include "report/nvbandwidth/log.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report/figure.h"
#include "report/lines.h"
#include "report/nvbandwidth/scan.h"
#include "report/room.h"

enum { MOST_NOTES = 40, MOST_ERRORS = 1024, ERROR_BYTES = 600 };

struct log_launch *log_add_launch(struct log *log)
{
    if (log->launch_count == LOG_MOST_LAUNCHES) {
        explain(log->why, "%.300s holds over %d runs of nvbandwidth; split it", log->path,
                LOG_MOST_LAUNCHES);
        return nullptr;
    }
    log->launches =
        with_room(log->launches, &log->launch_room, log->launch_count, sizeof(struct log_launch *));
    struct log_launch *launch = allocate(1, sizeof *launch);
    launch->number = log->launch_count;
    return log->launches[log->launch_count++] = launch;
}

struct log_result *log_add_result(struct log_launch *launch, const char *name, size_t line)
{
    launch->results = with_room(launch->results, &launch->result_room, launch->result_count,
                                sizeof *launch->results);
    struct log_result *result = &launch->results[launch->result_count++];
    *result = (struct log_result){.line = line};
    snprintf(result->name, sizeof result->name, "%s", name);
    return result;
}

struct log_result *log_open_result(const struct log_launch *launch)
{
    struct log_result *last =
        launch && launch->result_count ? &launch->results[launch->result_count - 1] : nullptr;
    return last && !last->ended ? last : nullptr;
}

float *log_add_row(struct log_result *result, uint32_t number)
{
    result->rows =
        with_room(result->rows, &result->row_room, result->row_count, sizeof *result->rows);
    float *figures = allocate(result->column_count, sizeof *figures);
    result->rows[result->row_count++] = (struct log_row){number, figures};
    return figures;
}

void log_set_version(struct log_launch *launch, const char *version)
{
    snprintf(launch->version, sizeof launch->version, "%s", version);
    uint32_t major = 0, minor = 0;
    scan_text(&version, "v");
    if (scan_whole(&version, &major) && scan_text(&version, ".") && scan_whole(&version, &minor))
        launch->release = major ? NVBANDWIDTH_NEWEST + (major > 1 || minor > 0) : (int)minor;
}

/* "NAME", "NAME (DOMAIN:BUS:DEVICE)", or that and ": (HOST)". */
static void read_model(const char *text, struct log_gpu *gpu)
{
    size_t length = strlen(text);
    const char *host = strstr(text, "): (");
    if (host && text[length - 1] == ')') {
        length = (size_t)(host - text) + 1;
        host += strlen("): (");
        snprintf(gpu->host, sizeof gpu->host, "%.*s", (int)strlen(host) - 1, host);
    }
    const char *bracket = memrchr(text, '(', length);
    unsigned long parts[3];
    char *end = (char *)bracket;
    int count = 0;
    while (end && count < 3 && *end == "(::"[count])
        parts[count++] = strtoul(end + 1, &end, 16);
    if (end && count == 3 && *end == ')' && bracket > text) {
        snprintf(gpu->pci, sizeof gpu->pci, "%04lx:%02lx:%02lx.0", parts[0], parts[1], parts[2]);
        length = (size_t)(bracket - text) - 1;
    }
    snprintf(gpu->model, sizeof gpu->model, "%.*s", (int)length, text);
}

bool log_add_gpu(struct log_launch *launch, const char *text)
{
    struct log_gpu gpu = {0};
    uint32_t number = 0;
    bool by_rank = scan_text(&text, "Process");
    if (!scan_whole(&text, &number) || number != launch->gpu_count || number >= MAX_MESH_ENDPOINTS)
        return false;
    gpu.device = number;
    if (by_rank &&
        !(scan_text(&text, "(") && scan_until(&text, "): device", gpu.host, sizeof gpu.host) &&
          scan_whole(&text, &gpu.device)))
        return false;
    if (!scan_text(&text, ": ") || (number && by_rank != launch->by_rank))
        return false;
    read_model(text, &gpu);
    launch->by_rank = by_rank;
    launch->gpus = with_room(launch->gpus, &launch->gpu_room, number, sizeof *launch->gpus);
    launch->gpus[launch->gpu_count++] = gpu;
    return true;
}

/* "... on HOST, rank = N in ...". */
static void add_reporter(json_t *error, const char *text)
{
    const char *rest = strstr(text, ", rank = ");
    const char *host = rest ? memrchr(text, ' ', (size_t)(rest - text)) : nullptr;
    uint32_t rank = 0;
    char name[LOG_TEXT_BYTES];
    if (!host || !scan_text(&host, "") || !scan_until(&host, ", rank =", name, sizeof name) ||
        !scan_whole(&host, &rank))
        return;
    json_object_update_new(error,
                           json_pack("{so sI}", "host", run_text(name), "rank", (json_int_t)rank));
}

void log_add_error(struct log *log, struct log_launch *launch, size_t line, const char *text)
{
    if (launch->results_at_error == launch->result_count + 1 ||
        json_array_size(log->errors) == MOST_ERRORS)
        return;
    launch->results_at_error = launch->result_count + 1;
    char shown[ERROR_BYTES];
    snprintf(shown, sizeof shown, "%.*s", (int)strcspn(text, "\n"), text);
    bool corrupt = strstr(text, "when checking the pattern") || strstr(text, "errorFlag") ||
                   strstr(text, "corrupt");
    json_t *error = json_pack("{sI so sb sI}", "line", (json_int_t)line, "text", run_text(shown),
                              "corrupt", corrupt, "launch", (json_int_t)launch->number);
    struct log_result *result = log_open_result(launch);
    if (result) {
        result->error = error;
        json_object_set_new(error, "test", run_text(result->name));
    }
    add_reporter(error, text);
    json_array_append_new(log->errors, error);
}

bool log_read_figure(const struct log *log, size_t line, const char *text, float *out)
{
    *out = NAN;
    return !strcmp(text, "N/A") || figure_read(text, out) ||
           explain_line(log->why, log->path, line,
                        "a cell is '%.40s', and must be N/A or a number that is not negative; "
                        "give the log as nvbandwidth printed it",
                        text);
}

void log_note(const struct log *log, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = format_text_list(format, arguments);
    va_end(arguments);
    run_note(log->run, "%s",
             json_array_size(log->run->notes) < MOST_NOTES ? text : "more notes are left out");
    free(text);
}

static void free_launch(struct log_launch *launch)
{
    for (size_t i = 0; i < launch->result_count; i++) {
        for (size_t row = 0; row < launch->results[i].row_count; row++)
            free(launch->results[i].rows[row].figures);
        free(launch->results[i].rows);
    }
    free(launch->results);
    free(launch->gpus);
    free(launch);
}

void log_free(struct log *log)
{
    for (size_t i = 0; i < log->launch_count; i++)
        free_launch(log->launches[i]);
    free(log->launches);
    json_decref(log->errors);
}
