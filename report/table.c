#include "report/table.h"

#include <csv.h>
#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report/alloc.h"

enum { MAX_TITLE_LINES = 1000, MAX_FIELDS = 1024, NO_FIELD = MAX_FIELDS };
static const char NOTE_COLUMNS[] = "notes|note|comment|comments|description|remarks";

struct row {
    size_t count;  /* of fields; those past MAX_FIELDS are dropped */
    size_t filled; /* up to the last field that is not empty */
    bool ended;
    char *fields[MAX_FIELDS], *end;
    char text[MAX_LINE_BYTES + MAX_FIELDS];
};

struct table {
    struct lines *lines;
    struct table_format format;
    struct csv_parser parser;
    size_t field_of[MAX_TABLE_COLUMNS];
    bool titled[MAX_FIELDS];
    size_t width, line;
    bool torn;
    char decimal_mark; /* 0 until a number has shown it */
    struct row row;
};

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

static void start_row(struct row *row)
{
    row->count = row->filled = 0;
    row->ended = false;
    row->end = row->text;
}

static bool parse_line(struct table *table, const struct line *line)
{
    return csv_parse(&table->parser, line->text, line->length, add_field, end_row, &table->row) ==
               line->length &&
           csv_parse(&table->parser, "\n", 1, add_field, end_row, &table->row) == 1;
}

static bool is_comment(const struct table *table, const struct line *line)
{
    return table->format.typed_by_hand && line->text[strspn(line->text, " \t\"")] == '#';
}

/* A quoted field may go on over several lines. */
static enum read_step read_row(struct table *table, char why[WHY_BYTES])
{
    start_row(&table->row);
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
        if (!bytes && is_comment(table, &line))
            continue;
        table->line = bytes ? table->line : line.number;
        bytes += line.length + 1;
        if (!parse_line(table, &line))
            return table_fail(table, why,
                              "a quote (\") is out of place; put quotes around the whole field, "
                              "and double those inside it"),
                   READ_ERROR;
    }
    return READ_MORE;
}

/* ---- The header ---- */

static bool is_filler(char letter)
{
    return letter && strchr(" \t_-.#*:", letter);
}

/* The name ends at a NUL or a |. */
static bool is_name(const char *title, const char *name)
{
    for (;; title++, name++) {
        while (is_filler(*title))
            title++;
        while (is_filler(*name))
            name++;
        if (!*name || *name == '|')
            return !*title;
        if (tolower((unsigned char)*title) != *name)
            return false;
    }
}

static bool has_name(const char *title, const char *names)
{
    while (!is_name(title, names)) {
        names = strchr(names, '|');
        if (!names)
            return false;
        names++;
    }
    return true;
}

static size_t column_named(const struct table_format *format, const char *title)
{
    size_t column = 0;
    while (column < format->column_count && !has_name(title, format->columns[column].name))
        column++;
    return column;
}

static char *list_columns(const struct table_format *format)
{
    char *list = copy_text("");
    for (size_t i = 0; i < format->column_count; i++) {
        const char *name = format->columns[i].name;
        char *longer =
            format_text("%s%s%.*s", list, *list ? ", " : "", (int)strcspn(name, "|"), name);
        free(list);
        list = longer;
    }
    return list;
}

/* Takes the row as the header. Returns how many columns it names. */
static size_t map_columns(struct table *table)
{
    size_t known = 0;
    for (size_t column = 0; column < table->format.column_count; column++)
        table->field_of[column] = NO_FIELD;
    table->width = table->row.filled < MAX_FIELDS ? table->row.filled : MAX_FIELDS;
    for (size_t field = 0; field < table->width; field++) {
        size_t column = column_named(&table->format, table->row.fields[field]);
        table->titled[field] = *table->row.fields[field];
        if (column < table->format.column_count && !table_has(table, column)) {
            table->field_of[column] = field;
            known++;
        }
    }
    return known;
}

static const char *missing_column(const struct table *table)
{
    for (size_t column = 0; column < table->format.column_count; column++)
        if (table->format.columns[column].required && !table_has(table, column))
            return table->format.columns[column].name;
    return NULL;
}

static bool check_header(const struct table *table, char why[WHY_BYTES])
{
    if (table->row.filled > MAX_FIELDS)
        return table_fail(table, why, "there are more than %d columns", MAX_FIELDS);
    for (size_t field = 0; field < table->width; field++) {
        const char *title = table->row.fields[field];
        size_t column = column_named(&table->format, title);
        if (column < table->format.column_count) {
            if (table->field_of[column] != field)
                return table_fail(table, why, "the column '%.80s' is there twice; keep one", title);
        } else if (table->format.typed_by_hand && *title && !has_name(title, NOTE_COLUMNS)) {
            char *list = list_columns(&table->format);
            table_fail(table, why, "unknown column '%.80s'; the columns are %s and notes", title,
                       list);
            free(list);
            return false;
        }
    }
    const char *missing = missing_column(table);
    return !missing || table_fail(table, why, "the header has no column '%.*s'",
                                  (int)strcspn(missing, "|"), missing);
}

/* How many columns the line names, if this separates them. */
static size_t try_header(struct table *table, const struct line *line, char separator)
{
    csv_free(&table->parser);
    csv_init(&table->parser, CSV_STRICT | CSV_REPALL_NL);
    csv_set_delim(&table->parser, (unsigned char)separator);
    start_row(&table->row);
    table->line = line->number;
    table->torn = line->torn;
    return parse_line(table, line) && table->row.ended ? map_columns(table) : 0;
}

/* Without a header, `why` says what is wrong with the line that came nearest. */
static bool find_header(struct table *table, char why[WHY_BYTES])
{
    char *list = list_columns(&table->format);
    explain_line(why, table_path(table), 1,
                 "there is no header; the first row names the columns, from %s, with commas, "
                 "semicolons or tabs between them",
                 list);
    free(list);
    char separators[] = ",;\t";
    size_t nearest = 0;
    struct line line = {0};
    while (line.number < MAX_TITLE_LINES &&
           lines_next(table->lines, table->format.drop_torn, &line, why) == READ_MORE) {
        const char *unquoted = line.text + (*line.text == '"');
        if (!strncasecmp(unquoted, "sep=", 4) && unquoted[4])
            snprintf(separators, sizeof separators, "%c", unquoted[4]);
        for (const char *separator = separators; *separator; separator++) {
            size_t known = is_comment(table, &line) ? 0 : try_header(table, &line, *separator);
            if (known >= 2 && !missing_column(table))
                return check_header(table, why);
            if (known > nearest && table->width >= 2 && !check_header(table, why))
                nearest = known;
        }
    }
    return false;
}

/* ---- The reader ---- */

struct table *table_start(struct lines *lines, const struct table_format *format,
                          char why[WHY_BYTES])
{
    struct table *table = allocate(1, sizeof *table);
    table->lines = lines;
    table->format = *format;
    csv_init(&table->parser, 0);
    if (find_header(table, why))
        return table;
    table_close(table);
    return NULL;
}

struct table *table_open(const char *path, const struct table_format *format, char why[WHY_BYTES])
{
    struct lines *lines = lines_open(path, why);
    return lines ? table_start(lines, format, why) : NULL;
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
            !has_name(table_text(table, column), table->format.columns[column].name))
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
