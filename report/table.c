#include "report/table.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report/alloc.h"
#include "report/table_state.h"

/* ---- Rows ---- */

static void add_field(void *text, size_t length, void *data)
{
    struct row *row = data;
    if (row->count < MAX_FIELDS) {
        row->fields[row->count] = row->end;
        row->end = mempcpy(row->end, text, length);
        *row->end++ = '\0';
    }
    row->count++;
    if (length)
        row->filled = row->count;
}

static void end_row(int terminator, void *data)
{
    (void)terminator;
    ((struct row *)data)->ended = true;
}

void table_start_row(struct row *row)
{
    row->count = row->filled = 0;
    row->ended = false;
    row->end = row->text;
}

bool table_parse_line(struct table *table, const struct line *line)
{
    return csv_parse(&table->parser, line->text, line->length, add_field, end_row, &table->row) ==
               line->length &&
           csv_parse(&table->parser, "\n", 1, add_field, end_row, &table->row) == 1;
}

/* #N/A, #REF!, #NAME? and the like. Taken for a comment, one would drop its row unnoticed. */
static bool is_spreadsheet_error(const char *text)
{
    const char *end = text + 1 + strspn(text + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ/0");
    return !strncmp(text, "#N/A", strlen("#N/A")) ||
           (end > text + 1 && (*end == '!' || *end == '?'));
}

bool table_is_comment(const struct table *table, const struct line *line)
{
    const char *text = line->text + strspn(line->text, " \t\"");
    return table->format.typed_by_hand && *text == '#' && !is_spreadsheet_error(text);
}

/* A quoted field may go on over several lines. */
static enum read_step read_row(struct table *table, char why[WHY_BYTES])
{
    table_start_row(&table->row);
    size_t bytes = 0;
    while (!table->row.ended) {
        struct line line;
        enum read_step step = lines_next(table->lines, table->format.drop_torn, &line, why);
        if (step == READ_ERROR || (step == READ_END && !bytes))
            return step;
        if (step == READ_END || bytes + line.length > MAX_LINE_BYTES)
            return table_fail(table, why, "a quote (\") is never closed"), READ_ERROR;
        table->torn = line.torn;
        if (line.torn && table->format.drop_torn)
            return READ_END;
        if (!bytes && table_is_comment(table, &line))
            continue;
        table->line = bytes ? table->line : line.number;
        bytes += line.length + 1;
        if (!table_parse_line(table, &line))
            return table_fail(table, why,
                              "a quote (\") is out of place; put quotes around the whole field, "
                              "and double those inside it"),
                   READ_ERROR;
    }
    return READ_MORE;
}

/* ---- The reader ---- */

struct table *table_start(struct lines *lines, const struct table_format *format,
                          char why[WHY_BYTES])
{
    struct table *table = allocate(1, sizeof *table);
    table->lines = lines;
    table->format = *format;
    csv_init(&table->parser, 0);
    if (table_find_header(table, why))
        return table;
    table_close(table);
    return nullptr;
}

struct table *table_open(const char *path, const struct table_format *format, char why[WHY_BYTES])
{
    struct lines *lines = lines_open(path, why);
    return lines ? table_start(lines, format, why) : nullptr;
}

void table_close(struct table *table)
{
    if (!table)
        return;
    csv_free(&table->parser);
    lines_close(table->lines);
    free(table);
}

/* As where two files were joined. */
static bool repeats_header(const struct table *table)
{
    for (size_t column = 0; column < table->format.column_count; column++)
        if (table_has(table, column) &&
            !table_has_name(table_text(table, column), table->format.columns[column].name))
            return false;
    return true;
}

static bool check_width(const struct table *table, char why[WHY_BYTES])
{
    const struct row *row = &table->row;
    if (row->filled > table->width)
        return table_fail(table, why,
                          "the row has %zu fields and the header has %zu; put quotes around a "
                          "field that holds the separator",
                          row->filled, table->width);
    for (size_t field = 0; table->format.typed_by_hand && field < row->filled; field++)
        if (*row->fields[field] && !table->titled[field])
            return table_fail(table, why,
                              "'%.80s' is in a column with no name; name it in the header",
                              row->fields[field]);
    return true;
}

enum read_step table_next(struct table *table, char why[WHY_BYTES])
{
    enum read_step step;
    do
        step = read_row(table, why);
    while (step == READ_MORE && (!table->row.filled || repeats_header(table)));
    return step != READ_MORE || check_width(table, why) ? step : READ_ERROR;
}

bool table_has(const struct table *table, size_t column)
{
    return table->field_of[column] != NO_FIELD;
}

const char *table_text(const struct table *table, size_t column)
{
    size_t field = table->field_of[column];
    return field != NO_FIELD && field < table->row.count ? table->row.fields[field] : "";
}

/* Whether the mark in 1,234 or 1.234 may separate thousands. Semicolons go with decimal commas. */
static bool is_ambiguous(const struct table *table, const char *text, const char *mark)
{
    bool semicolons = table->parser.delim_char == ';';
    bool doubted = *mark == ',' ? !semicolons : semicolons && table->format.typed_by_hand;
    return doubted && !table->decimal_mark && *text != '0' && mark > text && mark - text <= 3 &&
           strspn(mark + 1, "0123456789") == 3 && !mark[4];
}

bool table_number(struct table *table, size_t column, double *out, char why[WHY_BYTES])
{
    const char *text = table_text(table, column), *name = table->format.columns[column].name;
    size_t length = strspn(text, "0123456789.,+-eE"), at = strcspn(text, ".,");
    char digits[64], *end = digits;
    if (length < sizeof digits && !text[length]) {
        memcpy(digits, text, length + 1);
        digits[at] = text[at] ? '.' : '\0';
        *out = strtod(digits, &end);
    }
    if (end == digits || *end || !isfinite(*out))
        return table_fail(table, why,
                          "%.*s is '%.80s', which is not a number; write one like 1234.5, with no "
                          "unit and nothing between thousands",
                          (int)strcspn(name, "|"), name, text);
    if (!text[at])
        return true;
    if (is_ambiguous(table, text, text + at))
        return table_fail(
            table, why,
            "'%s' can be read two ways; write %.*s%s, or %s0 if the '%c' is a decimal mark", text,
            (int)at, text, text + at + 1, text, text[at]);
    if (table->decimal_mark && table->decimal_mark != text[at])
        return table_fail(
            table, why,
            "'%s' has a '%c' where earlier numbers have a decimal '%c'; use one of them", text,
            text[at], table->decimal_mark);
    table->decimal_mark = text[at];
    return true;
}

size_t table_line(const struct table *table)
{
    return table->line;
}

bool table_torn(const struct table *table)
{
    return table->torn;
}

const char *table_path(const struct table *table)
{
    return lines_path(table->lines);
}
