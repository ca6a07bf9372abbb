#include "report/slurm_conf.h"

#include <stdlib.h>
#include <string.h>

#include "report/alloc.h"

enum { MAX_FILES = 1024, MAX_INCLUDE_DEPTH = 8 };
static const char SPACES[] = " \t";

struct reader {
    json_t *paths;
    int depth;
    statement_visitor *visit;
    void *data;
};

/* ---- Statements ---- */

/* Appends a line without its comment and escapes. Returns whether a backslash continues it. */
static bool append_line(const char *text, char **end)
{
    for (; *text && *text != '#'; text++) {
        if (*text == '\\') {
            const char *after = ++text;
            after += strspn(after, SPACES);
            if (!*after || (*after == '#' && after != text))
                return true;
        }
        *(*end)++ = *text;
    }
    return false;
}

static enum read_step read_statement(struct lines *lines, struct statement *statement,
                                     char why[WHY_BYTES])
{
    char *end = statement->next = statement->text;
    statement->line = 0;
    for (bool continues = true; continues;) {
        struct line line;
        enum read_step step = lines_next(lines, false, &line, why);
        if (step == READ_END && statement->line)
            break;
        if (step != READ_MORE)
            return step;
        statement->line = statement->line ? statement->line : line.number;
        if ((size_t)(end - statement->text) + line.length > MAX_LINE_BYTES)
            return refuse(statement, why, "the line and its continuations exceed 1 MiB"),
                   READ_ERROR;
        continues = append_line(line.text, &end);
    }
    *end = '\0';
    return READ_MORE;
}

bool statement_at_end(struct statement *statement)
{
    statement->next += strspn(statement->next, SPACES);
    return !*statement->next;
}

bool statement_setting(struct statement *statement, char **key, char **value, char why[WHY_BYTES])
{
    *key = statement->next;
    char *key_end = *key + strcspn(*key, " \t="), *sign = key_end + strspn(key_end, SPACES);
    if (*sign != '=')
        return refuse(statement, why, "'%.80s' is not KEY=VALUE; a list of names has no spaces",
                      *key);
    *key_end = '\0';
    *value = sign + 1 + strspn(sign + 1, SPACES);
    bool quoted = **value == '"';
    *value += quoted;
    char *end = *value + strcspn(*value, quoted ? "\"" : SPACES);
    if (quoted && !*end)
        return refuse(statement, why, "a quote (\") is never closed");
    statement->next = *end ? end + 1 : end;
    *end = '\0';
    return (**value && !strchr(*value, '=')) || refuse(statement, why, "%.80s has no value", *key);
}

/* ---- Files ---- */

/* Slurm looks for a relative name in its configuration's folder, whichever file includes it. */
static struct lines *open_included(const struct reader *reader, struct statement *statement,
                                   char why[WHY_BYTES])
{
    if (reader->depth == MAX_INCLUDE_DEPTH || json_array_size(reader->paths) == MAX_FILES)
        return refuse(statement, why,
                      "Include goes deeper than %d files, or past %d in all; does a file include "
                      "itself?",
                      MAX_INCLUDE_DEPTH, MAX_FILES),
               nullptr;
    statement_at_end(statement);
    const char *name = strsep(&statement->next, SPACES);
    if (statement->next && !statement_at_end(statement))
        return refuse(statement, why, "Include takes one file name, with no spaces"), nullptr;
    const char *top = json_string_value(json_array_get(reader->paths, 0));
    const char *slash = *name == '/' ? nullptr : strrchr(top, '/');
    char *path = format_text("%.*s%s", slash ? (int)(slash - top + 1) : 0, top, name);
    char cause[WHY_BYTES];
    struct lines *lines = lines_open(path, cause);
    if (!lines)
        refuse(statement, why, "%s", cause);
    free(path);
    return lines;
}

// NOLINTNEXTLINE(misc-no-recursion): up to MAX_INCLUDE_DEPTH
static bool read_file(struct reader *reader, struct lines *lines, char why[WHY_BYTES])
{
    json_t *path = json_string_nocheck(lines_path(lines));
    json_array_append_new(reader->paths, path);
    struct statement statement = {.path = json_string_value(path),
                                  .text = allocate(MAX_LINE_BYTES + 1, 1)};
    enum read_step step;
    bool read = true;
    reader->depth++;
    while (read && (step = read_statement(lines, &statement, why)) == READ_MORE) {
        if (statement_at_end(&statement))
            continue;
        size_t word = strcspn(statement.next, SPACES);
        if (word == strlen("Include") && !strncasecmp(statement.next, "Include", word)) {
            statement.next += word;
            struct lines *included = open_included(reader, &statement, why);
            read = included && read_file(reader, included, why);
        } else {
            read = reader->visit(reader->data, &statement, why);
        }
    }
    reader->depth--;
    free(statement.text);
    lines_close(lines);
    return read && step == READ_END;
}

bool slurm_conf_read(struct lines *lines, json_t *paths, statement_visitor *visit, void *data,
                     char why[WHY_BYTES])
{
    return read_file(&(struct reader){.paths = paths, .visit = visit, .data = data}, lines, why);
}
