#include "report/lines.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "report/alloc.h"

enum { BUFFER_BYTES = 2 * MAX_LINE_BYTES };

struct lines {
    FILE *file;
    char *path;
    size_t number;
    char *next, *end; /* what is unread; *end is a NUL */
    char buffer[BUFFER_BYTES + 1];
};

bool explain_line(char why[WHY_BYTES], const char *path, size_t line, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *cause = format_text_list(format, arguments);
    va_end(arguments);
    explain(why, "%s, line %zu: %s", path, line, cause);
    free(cause);
    return false;
}

/* Afterwards the buffer holds the whole of the next line, unless that is too long. */
static bool refill(struct lines *lines, char why[WHY_BYTES])
{
    size_t held = (size_t)(lines->end - lines->next);
    if (held > MAX_LINE_BYTES + 1 || feof(lines->file))
        return true;
    memmove(lines->buffer, lines->next, held);
    lines->next = lines->buffer;
    held += fread(lines->buffer + held, 1, BUFFER_BYTES - held, lines->file);
    lines->end = lines->buffer + held;
    *lines->end = '\0';
    return !ferror(lines->file) || explain(why, "cannot read %s: %s", lines->path, strerror(errno));
}

static bool skip_mark(struct lines *lines, char why[WHY_BYTES])
{
    if (!memcmp(lines->next, "\xff\xfe", 2) || !memcmp(lines->next, "\xfe\xff", 2))
        return explain_line(why, lines->path, 1, "the file is UTF-16; save it as UTF-8");
    if (!memcmp(lines->next, "\xef\xbb\xbf", 3))
        lines->next += 3;
    return true;
}

struct lines *lines_open(const char *path, char why[WHY_BYTES])
{
    FILE *file = fopen(path, "re");
    if (!file) {
        explain(why, "cannot open %s: %s", path, strerror(errno));
        return nullptr;
    }
    struct lines *lines = allocate(1, sizeof *lines);
    lines->file = file;
    lines->path = copy_text(path);
    lines->next = lines->end = lines->buffer;
    if (refill(lines, why) && skip_mark(lines, why))
        return lines;
    lines_close(lines);
    return nullptr;
}

void lines_close(struct lines *lines)
{
    if (!lines)
        return;
    fclose(lines->file);
    free(lines->path);
    free(lines);
}

const char *lines_path(const struct lines *lines)
{
    return lines->path;
}

const char *lines_start(const struct lines *lines)
{
    return lines->next;
}

/* A machine that loses power can leave zeros at the end of a file, after a torn line. */
static bool is_last(const struct lines *lines, const char *from)
{
    return feof(lines->file) && !memchr(from, '\n', (size_t)(lines->end - from));
}

enum read_step lines_next(struct lines *lines, bool drop_torn, struct line *line,
                          char why[WHY_BYTES])
{
    if (!refill(lines, why))
        return READ_ERROR;
    if (lines->next == lines->end)
        return READ_END;
    *line = (struct line){lines->next, strcspn(lines->next, "\r\n"), ++lines->number, false};
    char *stop = line->text + line->length;
    if (line->length > MAX_LINE_BYTES)
        return explain_line(why, lines->path, line->number,
                            "the line is longer than 1 MiB; is this the right file?"),
               READ_ERROR;
    if (*stop) {
        lines->next = stop + (stop[0] == '\r' && stop[1] == '\n' ? 2 : 1);
    } else if (stop == lines->end || (drop_torn && is_last(lines, stop))) {
        lines->next = lines->end;
        line->torn = true;
        line->length = drop_torn ? 0 : line->length;
    } else {
        return explain_line(why, lines->path, line->number,
                            "this is not text (it has a zero byte); save the file as UTF-8 text, "
                            "not as a workbook, an archive or UTF-16"),
               READ_ERROR;
    }
    line->text[line->length] = '\0';
    return READ_MORE;
}
