#include "report/cells_csv.h"

#include <csv.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report/alloc.h"
#include "report/escape.h"
#include "report/figure.h"
#include "report/run_totals.h"

/* Nearly every field is like this, and needs no copy. */
static inline bool is_plain(const char *text, size_t *length)
{
    const char *end = text;
    while (*end >= ' ' && *end <= '~' && *end != ',' && *end != '"')
        end++;
    *length = (size_t)(end - text);
    return !*end && (!*text || (*text != '=' && *text != '+' && *text != '-' && *text != '@' &&
                                *text != ' ' && end[-1] != ' '));
}

static void write_awkward_text(FILE *out, const char *text)
{
    char *printable = escape_text(text, KEEP_PRINTABLE);
    /* An apostrophe stops a spreadsheet from reading a formula. */
    char first = printable[strspn(printable, " ")];
    char *field = format_text("%s%s", first && strchr("=+-@", first) ? "'" : "", printable);
    size_t length = strlen(field);
    /* Some readers, libcsv among them, trim spaces that are not quoted. */
    if (strpbrk(field, ",\"") || field[0] == ' ' || field[length - 1] == ' ')
        csv_fwrite(out, field, length);
    else
        fputs(field, out);
    free(field);
    free(printable);
}

void cells_csv_write_text(FILE *out, const char *text, char separator)
{
    size_t length;
    if (text && is_plain(text, &length))
        fwrite_unlocked(text, 1, length, out);
    else if (text)
        write_awkward_text(out, text);
    putc_unlocked(separator, out);
}

/* A row is gathered here, since a call to the stream for each field costs more than the fields. */
struct row {
    FILE *out;
    char *end;
    char text[512];
};

static void flush_row(struct row *row)
{
    fwrite_unlocked(row->text, 1, (size_t)(row->end - row->text), row->out);
    row->end = row->text;
}

/* For so many bytes and a separator. */
static bool has_room(const struct row *row, size_t bytes)
{
    return bytes < (size_t)(row->text + sizeof row->text - row->end);
}

static void add_text(struct row *row, const char *text, char separator)
{
    size_t length;
    if (text && is_plain(text, &length) && has_room(row, length)) {
        row->end = mempcpy(row->end, text, length);
        *row->end++ = separator;
    } else {
        flush_row(row);
        cells_csv_write_text(row->out, text, separator);
    }
}

static void add_figure(struct row *row, const struct cell *cell, float figure)
{
    if (!has_room(row, FIGURE_MOST_BYTES))
        flush_row(row);
    if (cell->status == CELL_OK && isfinite(figure))
        row->end = figure_put(row->end, figure);
    *row->end++ = ',';
}

static void add_whole(struct row *row, uint64_t number)
{
    if (!has_room(row, FIGURE_MOST_BYTES))
        flush_row(row);
    row->end = figure_put_whole(row->end, number);
    *row->end++ = ',';
}

/* False where the test has no such cell. */
static bool write_cell(FILE *out, const struct run *run, const struct run_test *test,
                       struct pair pair, char end)
{
    const struct cell *cell = run_cell(run, test, pair.src, pair.dst);
    if (!cell || cell->status == CELL_ABSENT)
        return false;
    const struct cell_label *label = run_label_at(run, cell->label);
    struct row row;
    row.out = out;
    row.end = row.text;
    add_text(&row, test->name, ',');
    add_whole(&row, pair.src);
    add_whole(&row, pair.dst);
    add_text(&row, run->endpoints[pair.src].host, ',');
    add_text(&row, run->endpoints[pair.src].device, ',');
    add_text(&row, run->endpoints[pair.dst].host, ',');
    add_text(&row, run->endpoints[pair.dst].device, ',');
    add_text(&row, label->transport, ',');
    add_text(&row, label->path, ',');
    add_whole(&row, label->bytes);
    add_figure(&row, cell, cell->value);
    add_text(&row, unit_name(test->unit), ',');
    add_figure(&row, cell, cell->uncertainty);
    add_text(&row, cell_status_name(cell->status), ',');
    add_text(&row, label->detail, end);
    flush_row(&row);
    return true;
}

void cells_csv_write_row(FILE *out, const struct run *run, const struct run_test *test,
                         struct pair pair)
{
    write_cell(out, run, test, pair, '\n');
}

static void write_turn(FILE *out, const struct run_test *test, const struct turn_totals *totals,
                       size_t index)
{
    uint16_t turn = test_is_loaded(test) ? test->turns[index] : 0;
    if (turn)
        figure_write_whole(out, turn);
    putc_unlocked(',', out);
    if (turn && turn_has_total(test, &totals->items[turn - 1]))
        figure_write(out, (float)totals->items[turn - 1].total);
    putc_unlocked('\n', out);
}

void cells_csv_write(FILE *out, const struct run *run)
{
    bool any_loaded = false;
    for (uint32_t t = 0; t < run->test_count; t++)
        any_loaded |= test_is_loaded(run->tests[t]);
    fputs(any_loaded ? CELLS_LOADED_HEADER : CELLS_HEADER, out);
    for (uint32_t t = 0; t < run->test_count; t++) {
        const struct run_test *test = run->tests[t];
        struct turn_totals totals = run_totals(run, test);
        for (size_t i = 0; i < run_cell_count(run, test) && !ferror_unlocked(out); i++)
            if (write_cell(out, run, test, run_cell_pair(run, test, i), any_loaded ? ',' : '\n') &&
                any_loaded)
                write_turn(out, test, &totals, i);
        free(totals.items);
    }
}
