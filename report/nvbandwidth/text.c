#include "report/nvbandwidth/text.h"

#include <math.h>

#include "report/figure.h"
#include "report/nvbandwidth/scan.h"

enum { WORD_BYTES = 64 };

static bool starts_with(const char *text, const char *start)
{
    return scan_text(&text, start);
}

static bool scan_running(const char *text, char name[NVBANDWIDTH_NAME_BYTES])
{
    if (!scan_text(&text, "Running ") || !scan_until(&text, ".", name, NVBANDWIDTH_NAME_BYTES))
        return false;
    return !*text && strchr(name, '_') &&
           !name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_")];
}

static bool scan_sum(const char **text, char key[NVBANDWIDTH_NAME_BYTES])
{
    return (scan_text(text, "SUM ") || scan_text(text, "&&&& PERF ")) &&
           scan_word(text, key, NVBANDWIDTH_NAME_BYTES);
}

static bool is_test(const char *name)
{
    struct nvbandwidth_test test;
    return nvbandwidth_test_find(name, NVBANDWIDTH_NEWEST, &test);
}

bool text_is_start(const char *text)
{
    char name[NVBANDWIDTH_NAME_BYTES];
    return starts_with(text, NVBANDWIDTH_BANNER) ||
           ((scan_running(text, name) || scan_sum(&text, name)) && is_test(name));
}

bool text_is_error(const char *text)
{
    static const char *const marks[] = {
        "[CUDA_ERROR_",
        "[cudaError",
        "NVML_ERROR: [",
        "ASSERT in expression ",
        "Invalid value when checking the pattern",
        "CUDA runtime sanity check failed",
        "&&&& nvbandwidth test FAILED",
    };
    for (size_t i = 0; i < sizeof marks / sizeof *marks; i++)
        if (strstr(text, marks[i]))
            return true;
    return false;
}

/* Other programs print these too, so they count only while nvbandwidth runs. */
static bool is_error_in_launch(const char *text)
{
    return starts_with(text, "ERROR") || starts_with(text, "Error:") ||
           strstr(text, " in expression ") || strstr(text, "MPI_ABORT was invoked") ||
           strstr(text, "Segmentation fault");
}

/* What Slurm, Open MPI and a shell say of a job that was stopped. */
static bool tells_of_kill(const char *text)
{
    return strstr(text, " CANCELLED AT ") || strstr(text, " exited on signal ") ||
           !strcmp(text, "Killed") || !strcmp(text, "Terminated");
}

static bool begin_launch(struct log *log, struct text_state *state)
{
    *state = (struct text_state){.launch = log_add_launch(log)};
    return state->launch;
}

/* "0 1 2 ...". Returns how many, or 0. */
static uint32_t count_headings(const char *text)
{
    uint32_t count = 0;
    for (uint32_t number; scan_whole(&text, &number); count++)
        if (number != count)
            return 0;
    return *text ? 0 : count;
}

static uint32_t count_words(const char *text)
{
    uint32_t count = 0;
    for (; *(text = skip_blanks(text)); count++)
        text += strcspn(text, " \t");
    return count;
}

/* A row that was cut, or that another writer broke into, is left out. */
static bool take_row(struct log *log, struct log_result *result, const struct line *line)
{
    const char *text = line->text;
    uint32_t number, peer;
    if (!scan_whole(&text, &number) || (scan_text(&text, "->") && !scan_whole(&text, &peer)) ||
        *text != ' ' || line->torn || count_words(text) != result->column_count ||
        (!starts_with(text, "N/A") && !strchr("0123456789-ni", *skip_blanks(text))))
        return true;
    if (result->row_count && number <= result->rows[result->row_count - 1].number)
        return explain_line(log->why, log->path, line->number,
                            "row %u of %s is repeated or out of order; if several programs "
                            "wrote to this file at once, run each with a tag or a file of its own",
                            number, result->name);
    char word[WORD_BYTES];
    for (float *figure = log_add_row(result, number); scan_word(&text, word, sizeof word); figure++)
        if (!log_read_figure(log, line->number, word, figure))
            return false;
    return true;
}

static void check_sum(const struct log *log, const struct log_result *result, const char *text,
                      size_t line)
{
    char word[WORD_BYTES];
    float printed = 0;
    double sum = 0;
    for (size_t row = 0; row < result->row_count; row++)
        for (uint32_t column = 0; column < result->column_count; column++)
            sum += fmax(result->rows[row].figures[column], 0);
    /* Each cell is rounded to a hundredth. */
    double slack = 0.005 * ((double)result->row_count * result->column_count + 1) + 1e-6 * sum;
    if (scan_word(&text, word, sizeof word) && figure_read(word, &printed) &&
        fabs(printed - sum) > slack)
        log_note(
            log,
            "the cells of %s add up to %.2f, but line %zu says %s: the log was edited or damaged",
            result->name, sum, line, word);
}

static void take_sum(struct log *log, struct text_state *state, const char *key, const char *rest,
                     const struct line *line)
{
    struct log_result *result = log_open_result(state->launch);
    if (!result || !starts_with(key, result->name)) {
        log->lone_sums++;
        state->is_past_matrix = true;
        return;
    }
    const char *suffix = key + strlen(result->name);
    if (!state->is_past_matrix && !line->torn)
        check_sum(log, result, rest, line->number);
    state->is_past_matrix = true;
    result->has_three |= *suffix != '\0';
    result->ended = !*suffix || !strcmp(suffix, "_total");
}

static bool take_matrix_line(struct log *log, struct text_state *state, const struct line *line)
{
    struct log_result *result = log_open_result(state->launch);
    result->has_three |= strstr(line->text, "1 bandwidth") != nullptr;
    state->is_past_matrix = result->has_three && strstr(line->text, "2 bandwidth");
    if (result->column_count)
        return take_row(log, result, line);
    result->column_count = line->torn ? 0 : count_headings(line->text);
    return true;
}

static void take_preamble(struct text_state *state, const char *text)
{
    struct log_launch *launch = state->launch;
    if (scan_text(&text, "Driver Version:"))
        scan_word(&text, launch->driver, sizeof launch->driver);
    else if (starts_with(text, "Process "))
        log_add_gpu(launch, text);
    else if (scan_text(&text, "Device ") && log_add_gpu(launch, text) && launch->gpu_count == 1)
        snprintf(launch->host, sizeof launch->host, "%s", state->last_word);
}

static bool take_in_launch(struct log *log, struct text_state *state, const struct line *line)
{
    const char *text = line->text;
    if (text_is_error(text) || (!state->has_closed && is_error_in_launch(text)))
        log_add_error(log, state->launch, line->number, text);
    else if (starts_with(text, "Waived") || starts_with(text, "Waiving "))
        log->waived++;
    else if (starts_with(text, "NOTE: The reported results"))
        state->has_closed = true;
    else if (starts_with(text, "NOTE: You have chosen a buffer") ||
             starts_with(text, "Warning: there are more processes") ||
             starts_with(text, "Unhealthy fabric nodes"))
        log_note(log, "nvbandwidth says: %.300s", text);
    else if (!state->launch->result_count)
        take_preamble(state, text);
    else if (log_open_result(state->launch) && !state->is_past_matrix)
        return take_matrix_line(log, state, line);
    snprintf(state->last_word, sizeof state->last_word, "%s", count_words(text) == 1 ? text : "");
    return true;
}

bool text_take(struct log *log, struct text_state *state, const struct line *line)
{
    char name[NVBANDWIDTH_NAME_BYTES];
    /* A run that was cut in mid-line leaves the next one's banner on that line. */
    const char *rest = strstr(line->text, NVBANDWIDTH_BANNER);
    if (rest) {
        if (!begin_launch(log, state))
            return false;
        log_set_version(state->launch, skip_blanks(rest + strlen(NVBANDWIDTH_BANNER)));
        return true;
    }
    bool is_live = state->launch && !state->has_closed;
    if (scan_running(line->text, name) && (is_live || is_test(name))) {
        if (!is_live && !begin_launch(log, state))
            return false;
        log_add_result(state->launch, name, line->number);
        state->is_past_matrix = false;
        return true;
    }
    rest = line->text;
    if (scan_sum(&rest, name)) {
        take_sum(log, state, name, rest, line);
        return true;
    }
    log->is_cut |= is_live && (tells_of_kill(line->text) ||
                               (line->torn && starts_with(line->text, "Running")));
    if (!state->launch && text_is_error(line->text) && !begin_launch(log, state))
        return false;
    return !state->launch || take_in_launch(log, state, line);
}
