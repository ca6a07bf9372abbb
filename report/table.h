/*
 * Reads a CSV file as people and spreadsheets save it, a row at a time: columns by name, in any
 * order and case; commas, semicolons or tabs; a title above the header; empty rows.
 */
#ifndef MESHBW_TABLE_H
#define MESHBW_TABLE_H

#include "report/lines.h"

enum { MAX_TABLE_COLUMNS = 32 };

struct table_column {
    const char
        *name; /* with any other names after it: "min|minimum". Only letters and digits count */
    bool required;
};

struct table_format {
    const struct table_column *columns; /* its indexes are the `column` arguments below */
    size_t column_count;
    /* An unknown column is an error, but for notes, and lines that start with # are comments. */
    bool typed_by_hand;
    /* A last line with no newline is dropped, with the row that it belongs to. */
    bool drop_torn;
};

struct table;

/* Reads up to the header. NULL on error. The format is copied, and its columns are not. */
struct table *table_open(const char *path, const struct table_format *format, char why[WHY_BYTES]);
/* The same on a file that was opened to tell its kind. Takes `lines` over, even on error. */
struct table *table_start(struct lines *lines, const struct table_format *format,
                          char why[WHY_BYTES]);
void table_close(struct table *table);

enum read_step table_next(struct table *table, char why[WHY_BYTES]);
bool table_has(const struct table *table, size_t column);
/* Trimmed, unless quoted. Empty if the row or the file lacks it. Valid until the next row. */
const char *table_text(const struct table *table, size_t column);
/* A finite decimal number, with a point or a comma. An empty field is an error. */
bool table_number(struct table *table, size_t column, double *out, char why[WHY_BYTES]);
/* Where the row starts; after table_open(), the header's line. */
size_t table_line(const struct table *table);
/* Whether the last line read had no newline: this row's or, after READ_END, the file's last. */
bool table_torn(const struct table *table);

/* "PATH, line N: ..." for this row. Always false. */
#define table_fail(table, why, ...)                                                                \
    explain_line(why, table_path(table), table_line(table), __VA_ARGS__)
const char *table_path(const struct table *table);

#endif
