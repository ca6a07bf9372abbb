/* What table.c, which reads the rows, shares with table_header.c. */
#ifndef MESHBW_TABLE_STATE_H
#define MESHBW_TABLE_STATE_H

#include <csv.h>

#include "report/table.h"

enum { MAX_FIELDS = 1024, NO_FIELD = MAX_FIELDS };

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

void table_start_row(struct row *row);
/* Adds the line to the row. False if a quote is out of place. */
bool table_parse_line(struct table *table, const struct line *line);
bool table_is_comment(const struct table *table, const struct line *line);

/* Whether a column's title is one of the names, which have | between them. */
bool table_has_name(const char *title, const char *names);
/* Reads up to the header, and sets the separator and the columns' places. */
bool table_find_header(struct table *table, char why[WHY_BYTES]);

#endif
