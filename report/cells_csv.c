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
static bool is_plain(const char *text)
{
    for (const char *next = text; *next; next++)
        if (*next < ' ' || *next > '~' || *next == ',' || *next == '"')
            return false;
    return !*text || (!strchr("=+-@ ", *text) && text[strlen(text) - 1] != ' ');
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
    if (text && is_plain(text))
        fputs_unlocked(text, out);
    else if (text)
        write_awkward_text(out, text);
    putc_unlocked(separator, out);
}

static void write_figure(FILE *out, const struct cell *cell, float figure)
{
    if (cell->status == CELL_OK && isfinite(figure))
        figure_write(out, figure);
    putc_unlocked(',', out);
}

static void write_whole(FILE *out, uint64_t number)
{
    figure_write_whole(out, number);
    putc_unlocked(',', out);
}

/* False where the test has no such cell. */
static bool write_cell(FILE *out, const struct run *run, const struct run_test *test,
                       struct pair pair, char end)
{
    const struct cell *cell = run_cell(run, test, pair.src, pair.dst);
    if (!cell || cell->status == CELL_ABSENT)
        return false;
    const struct cell_label *label = run_label_at(run, cell->label);
    cells_csv_write_text(out, test->name, ',');
    write_whole(out, pair.src);
    write_whole(out, pair.dst);
    cells_csv_write_text(out, run->endpoints[pair.src].host, ',');
    cells_csv_write_text(out, run->endpoints[pair.src].device, ',');
    cells_csv_write_text(out, run->endpoints[pair.dst].host, ',');
    cells_csv_write_text(out, run->endpoints[pair.dst].device, ',');
    cells_csv_write_text(out, label->transport, ',');
    cells_csv_write_text(out, label->path, ',');
    write_whole(out, label->bytes);
    write_figure(out, cell, cell->value);
    cells_csv_write_text(out, unit_name(test->unit), ',');
    write_figure(out, cell, cell->uncertainty);
    cells_csv_write_text(out, cell_status_name(cell->status), ',');
    cells_csv_write_text(out, label->detail, end);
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
