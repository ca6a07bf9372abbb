#include "report/json_stream.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "report/alloc.h"

static inline void advance(struct json_stream *stream)
{
    stream->line += stream->next == '\n';
    stream->next = getc_unlocked(stream->file);
}

static inline bool is_space(int c)
{
    return c == ' ' || c == '\n' || c == '\r' || c == '\t';
}

static inline int peek(struct json_stream *stream)
{
    while (is_space(stream->next))
        advance(stream);
    return stream->next;
}

struct json_stream json_stream_open(const char *path, char why[WHY_BYTES])
{
    enum { FIRST_CAPACITY = 256 };
    struct json_stream stream = {.path = path, .why = why, .next = EOF, .line = 1};
    stream.text = allocate(stream.capacity = FIRST_CAPACITY, 1);
    stream.file = fopen(path, "re");
    if (!stream.file) {
        stream.failed = !explain(why, "cannot read '%.300s': %s", path, strerror(errno));
        return stream;
    }
    advance(&stream);
    for (const char *mark = "\xef\xbb\xbf"; *mark && stream.next == (unsigned char)*mark; mark++)
        advance(&stream);
    return stream;
}

void json_stream_close(struct json_stream *stream)
{
    if (stream->file)
        fclose(stream->file);
    free(stream->text);
}

bool json_stream_fail(struct json_stream *stream, const char *format, ...)
{
    if (stream->failed)
        return false;
    stream->failed = true;
    if (ferror(stream->file))
        return explain(stream->why, "cannot read '%.300s': %s", stream->path, strerror(errno));
    va_list arguments;
    va_start(arguments, format);
    char *cause = format_text_list(format, arguments);
    va_end(arguments);
    explain(stream->why, "'%.300s', line %zu: %.600s", stream->path, stream->line, cause);
    free(cause);
    return false;
}

static bool fail_without(struct json_stream *stream, const char *wanted)
{
    if (stream->next == EOF)
        return json_stream_fail(stream, "the file is cut short; copy it again");
    return json_stream_fail(stream, "expected %s; this is not a run.json, or it is damaged",
                            wanted);
}

static bool pass(struct json_stream *stream, char wanted)
{
    if (stream->failed)
        return false;
    if (peek(stream) != wanted)
        return fail_without(stream, (char[]){'\'', wanted, '\'', '\0'});
    advance(stream);
    return true;
}

bool json_stream_enter(struct json_stream *stream, char bracket)
{
    stream->just_opened = true;
    return pass(stream, bracket);
}

static bool has_more(struct json_stream *stream, char closing)
{
    bool first = stream->just_opened;
    stream->just_opened = false;
    if (stream->failed)
        return false;
    if (peek(stream) != closing)
        return first || pass(stream, ',');
    advance(stream);
    return false;
}

bool json_stream_element(struct json_stream *stream)
{
    return has_more(stream, ']');
}

json_t *json_stream_key(struct json_stream *stream)
{
    if (!has_more(stream, '}'))
        return nullptr;
    if (peek(stream) != '"')
        fail_without(stream, "a key");
    json_t *key = json_stream_value(stream);
    if (pass(stream, ':'))
        return key;
    json_decref(key);
    return nullptr;
}

static inline bool keep(struct json_stream *stream)
{
    if (stream->next <= 0)
        return fail_without(stream, "text");
    if (stream->length + 1 == stream->capacity) {
        if (stream->capacity >= JSON_STREAM_MOST_VALUE_BYTES)
            return json_stream_fail(stream, "a value is longer than the limit of %d MiB",
                                    JSON_STREAM_MOST_VALUE_BYTES >> 20);
        stream->text = reallocate(stream->text, stream->capacity *= 2, 1);
    }
    stream->text[stream->length++] = (char)stream->next;
    advance(stream);
    return true;
}

static bool keep_string(struct json_stream *stream)
{
    bool kept = keep(stream);
    while (kept && stream->next != '"')
        kept = (stream->next != '\\' || keep(stream)) && keep(stream);
    return kept && keep(stream);
}

const char *json_stream_text(struct json_stream *stream)
{
    size_t depth = 0;
    stream->length = 0;
    peek(stream);
    for (bool kept = !stream->failed; kept;) {
        int c = stream->next;
        bool closes = c == ']' || c == '}';
        if (!depth && (closes || c == ',' || c == ':' || is_space(c)))
            break;
        depth += (c == '[' || c == '{') - closes;
        kept = c == '"' ? keep_string(stream) : keep(stream);
    }
    if (!stream->length)
        fail_without(stream, "a value");
    stream->text[stream->failed ? 0 : stream->length] = '\0';
    return stream->text;
}

json_t *json_stream_value(struct json_stream *stream)
{
    json_error_t error;
    json_t *value = json_loads(json_stream_text(stream), JSON_DECODE_ANY, &error);
    if (!value)
        json_stream_fail(stream, "%s; this is not valid JSON", error.text);
    return value;
}

bool json_stream_end(struct json_stream *stream)
{
    return !stream->failed && (peek(stream) == EOF || fail_without(stream, "the end of the file"));
}
