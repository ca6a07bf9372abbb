#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "report/alloc.h"
#include "report/phrases.h"
#include "report/table_state.h"

enum { MAX_TITLE_LINES = 1000 };
static const char NOTE_COLUMNS[] = "notes|note|comment|comments|description|remarks";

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

bool table_has_name(const char *title, const char *names)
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
    while (column < format->column_count && !table_has_name(title, format->columns[column].name))
        column++;
    return column;
}

static char *list_columns(const struct table_format *format)
{
    char *list = nullptr;
    for (size_t i = 0; i < format->column_count; i++) {
        const char *name = format->columns[i].name;
        append_text(&list, ", ", "%.*s", (int)strcspn(name, "|"), name);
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
    return nullptr;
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
        } else if (table->format.typed_by_hand && *title && !table_has_name(title, NOTE_COLUMNS)) {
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
    table_start_row(&table->row);
    table->line = line->number;
    table->torn = line->torn;
    return table_parse_line(table, line) && table->row.ended ? map_columns(table) : 0;
}

/* Without a header, `why` says what is wrong with the line that came nearest. */
bool table_find_header(struct table *table, char why[WHY_BYTES])
{
    char *list = list_columns(&table->format);
    explain_line(why, table_path(table), 1,
                 "there is no header%s; the first row names the columns, from %s, with commas, "
                 "semicolons or tabs between them",
                 *lines_start(table->lines) ? "" : ", as the file is empty", list);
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
            size_t known =
                table_is_comment(table, &line) ? 0 : try_header(table, &line, *separator);
            if (known >= 2 && !missing_column(table))
                return check_header(table, why);
            if (known > nearest && table->width >= 2 && !check_header(table, why))
                nearest = known;
        }
    }
    return false;
}
