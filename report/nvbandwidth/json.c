#include "report/nvbandwidth/json.h"

#include "report/alloc.h"
#include "report/json_fields.h"
#include "report/json_stream.h"
#include "report/nvbandwidth/scan.h"
#include "report/room.h"

/* Within the document, its "nvbandwidth" and its "testcases". */
enum { TEST_DEPTH = 3 };

bool document_is_named(const char *text)
{
    static const char key[] = "\"nvbandwidth\"";
    const char *rest = strstr(text, key);
    return rest && *skip_blanks(rest + strlen(key)) == ':';
}

bool document_wants(const struct document *document, const char *text)
{
    if (!document->depth)
        return !strcmp(text, "{") || (*text == '{' && document_is_named(text));
    /* strchr() finds the end of a text too. */
    return *text == '"' || (strchr("[]{}", *text) && *text && strchr("[]{}\", ", text[1]));
}

static bool take_matrix(struct log *log, struct log_result *result, const json_t *matrix)
{
    size_t columns = json_array_size(json_array_get(matrix, 0)), rows = json_array_size(matrix);
    result->column_count = (uint32_t)columns;
    result->has_three = columns > 1 && rows == 3 * columns;
    for (uint32_t row = 0; row < (result->has_three ? columns : rows); row++) {
        const json_t *cells = json_array_get(matrix, row);
        if (json_array_size(cells) != columns)
            return explain_line(
                log->why, log->path, result->line,
                "the rows of %s differ in length; give the JSON as nvbandwidth printed it",
                result->name);
        float *figures = log_add_row(result, row);
        for (size_t column = 0; column < columns; column++) {
            const json_t *cell = json_array_get(cells, column);
            char *dumped = json_is_string(cell) ? nullptr : json_dumps(cell, JSON_ENCODE_ANY);
            bool is_figure = log_read_figure(
                log, result->line, dumped ? dumped : json_string_value(cell), &figures[column]);
            free(dumped);
            if (!is_figure)
                return false;
        }
    }
    return true;
}

static bool take_test(struct log *log, struct log_launch *launch, const json_t *test, size_t line)
{
    const char *status = text_at(test, "status"), *error = text_at(test, "error");
    if (!strcasecmp(status, "Waived")) {
        log->waived++;
        return true;
    }
    struct log_result *result = log_add_result(launch, text_at(test, "name"), line);
    bool passed = !strcasecmp(status, "Passed");
    if (*error || (!passed && strcasecmp(status, "Running") != 0)) {
        char *text = format_text("%s: %s", result->name, *error ? error : status);
        log_add_error(log, launch, line, text);
        free(text);
    }
    result->ended = passed;
    return take_matrix(log, result, json_object_get(test, "bandwidth_matrix"));
}

static bool take_launch(struct log *log, struct document *document, const json_t *top)
{
    struct log_launch *launch = document->launch = log_add_launch(log);
    if (!launch)
        return false;
    log_set_version(launch, text_at(top, "version"));
    snprintf(launch->driver, sizeof launch->driver, "%s", text_at(top, "Driver Version"));
    const json_t *gpus = json_object_get(top, "GPU Device list");
    for (size_t i = 0; json_is_string(json_array_get(gpus, i)); i++)
        log_add_gpu(launch, json_string_value(json_array_get(gpus, i)));
    const json_t *tests = json_object_get(top, "testcases");
    for (size_t i = 0; i < json_array_size(tests); i++)
        if (!take_test(log, launch, json_array_get(tests, i), document->first_line))
            return false;
    if (*text_at(top, "error"))
        log_add_error(log, launch, document->first_line, text_at(top, "error"));
    if (*text_at(top, "warning"))
        log_note(log, "nvbandwidth says: %.300s", text_at(top, "warning"));
    return true;
}

static void append(struct document *document, const char *text, size_t length)
{
    document->text = with_room(document->text, &document->room, document->length + length, 1);
    memcpy(document->text + document->length, text, length);
    document->text[document->length += length] = '\0';
}

static bool parse(struct log *log, struct document *document)
{
    document->depth = 0;
    if (!document_is_named(document->text))
        return true;
    json_error_t error;
    json_t *root = json_loads(document->text, JSON_DISABLE_EOF_CHECK, &error);
    const json_t *top = json_object_get(root, "nvbandwidth");
    bool taken = root ? !json_is_object(top) || take_launch(log, document, top)
                      : explain_line(log->why, log->path, document->first_line,
                                     "the JSON that starts here is damaged or cut short: %s; "
                                     "give it as nvbandwidth printed it",
                                     error.text);
    json_decref(root);
    return taken;
}

bool document_take(struct log *log, struct document *document, const struct line *line)
{
    if (!document->depth) {
        document->length = document->after_test = 0;
        document->first_line = line->number;
    }
    if (document->length + line->length > JSON_STREAM_MOST_VALUE_BYTES)
        return explain_line(log->why, log->path, document->first_line,
                            "the JSON that starts here is over 64 MiB; is this the right file?");
    size_t at = document->length;
    append(document, line->text, line->length);
    append(document, "\n", 1);
    for (bool quoted = false; at < document->length; at++) {
        char next = document->text[at];
        quoted ^= next == '"';
        at += quoted && next == '\\';
        document->depth += quoted ? 0 : (next == '{' || next == '[') - (next == '}' || next == ']');
        if (!quoted && next == '}' && document->depth == TEST_DEPTH)
            document->after_test = at + 1;
        if (!document->depth)
            return parse(log, document);
    }
    return true;
}

bool document_end(struct log *log, struct document *document)
{
    bool is_cut = document->depth && document_is_named(document->text);
    if (is_cut && document->after_test) {
        document->length = document->after_test;
        append(document, "]}}", strlen("]}}"));
    }
    log->is_cut |= is_cut;
    return !is_cut || parse(log, document);
}
