#include <fcntl.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "report/cells_csv.h"
#include "report/figure.h"

#define DIGITS "0123456789"

enum column {
    TEST,
    SRC,
    DST,
    VALUE,
    UNIT,
    SRC_HOST,
    DST_HOST,
    SRC_DEVICE,
    DST_DEVICE,
    TRANSPORT,
    PATH,
    BYTES,
    UNCERTAINTY,
    STATUS,
    DETAIL,
    TURN,
    COLUMN_COUNT
};

static const struct table_column columns[COLUMN_COUNT] = {
    [TEST] = {"test", true},
    [SRC] = {"src", true},
    [DST] = {"dst", true},
    [VALUE] = {"value", true},
    [UNIT] = {"unit", true},
    [SRC_HOST] = {"src_host", false},
    [DST_HOST] = {"dst_host", false},
    [SRC_DEVICE] = {"src_device", false},
    [DST_DEVICE] = {"dst_device", false},
    [TRANSPORT] = {"transport", false},
    [PATH] = {"path", false},
    [BYTES] = {"bytes", false},
    [UNCERTAINTY] = {"uncertainty", false},
    [STATUS] = {"status", false},
    [DETAIL] = {"detail", false},
    [TURN] = {"turn", false},
};

struct whole_lines {
    off_t bytes; /* -1 on error */
    size_t count;
    bool end_at_zero;
};

static struct whole_lines find_whole_lines(int fd)
{
    char block[1 << 16];
    struct whole_lines whole = {0};
    ssize_t got = 0;
    for (off_t at = 0; !whole.end_at_zero && (got = pread(fd, block, sizeof block, at)) > 0;
         at += got) {
        const char *end = block + strnlen(block, (size_t)got);
        whole.end_at_zero = end < block + got;
        for (const char *next = block; (next = memchr(next, '\n', (size_t)(end - next)));
             whole.count++)
            whole.bytes = at + (++next - block);
    }
    return got < 0 ? (struct whole_lines){.bytes = -1} : whole;
}

off_t cells_csv_whole_bytes(int fd)
{
    return find_whole_lines(fd).bytes;
}

static bool ends_in_zero(int fd)
{
    char last = 0;
    return pread(fd, &last, 1, lseek(fd, 0, SEEK_END) - 1) == 1 && !last;
}

bool cells_csv_open(struct lines *lines, bool is_growing, struct cells_reader *out,
                    char why[WHY_BYTES])
{
    struct table_format format = {
        .columns = columns, .column_count = COLUMN_COUNT, .drop_torn = is_growing};
    *out = (struct cells_reader){table_start(lines, &format, why), false, SIZE_MAX};
    if (!out->table)
        return false;
    /* A pipe cannot be read twice, and no crash leaves zeros in one. */
    int fd = open(table_path(out->table), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd >= 0) {
        struct whole_lines whole = find_whole_lines(fd);
        if (whole.end_at_zero && (is_growing || ends_in_zero(fd)))
            out->last_line = whole.count;
        close(fd);
    }
    return true;
}

/* Without the apostrophe that the writer puts before what a spreadsheet would run. */
static const char *text_of(const struct table *table, enum column column)
{
    const char *text = table_text(table, column);
    if (*text != '\'')
        return text;
    char first = text[1 + strspn(text + 1, " ")];
    return text + (first && strchr("=+-@", first));
}

/* Copies the digits of 1,048,576, whatever stands between its thousands. */
static bool ungroup(const char *text, char *digits, size_t room)
{
    size_t count = strspn(text, DIGITS);
    if (!count || count > 3 || *text == '0' || strlen(text) >= room)
        return false;
    for (;; count = 3) {
        digits = mempcpy(digits, text, count);
        text += count;
        *digits = '\0';
        if (!*text)
            return true;
        text += strspn(text, ",.' \u00a0\u202f");
        if (strspn(text, DIGITS) != 3)
            return false;
    }
}

static bool read_whole(struct table *table, enum column column, uint64_t most, uint64_t *out,
                       char why[WHY_BYTES])
{
    const char *text = table_text(table, column), *rest = text + strspn(text, DIGITS);
    char digits[32];
    bool grouped = *rest && ungroup(text, digits, sizeof digits);
    if (grouped && (!strcmp(rest, ".000") || !strcmp(rest, ",000")))
        return table_fail(table, why, "%s is '%s', which can be read two ways; write digits alone",
                          columns[column].name, text);
    if (figure_read_whole(grouped ? digits : text, most, out))
        return true;
    /* As in 6,71E+07. */
    double number = 0;
    if (grouped || !table_number(table, column, &number, why) || number < 0 ||
        number > (double)most || number != floor(number))
        return table_fail(table, why, "%s is '%.80s'; it must be a whole number from 0 to %llu",
                          columns[column].name, text, (unsigned long long)most);
    *out = (uint64_t)number;
    return true;
}

static bool read_figure(struct table *table, enum column column, float *out, char why[WHY_BYTES])
{
    double number = 0;
    if (!table_number(table, column, &number, why))
        return false;
    if (number < 0 || number > FLT_MAX)
        return table_fail(table, why, "%s is %g, which no measurement gives; correct the row",
                          columns[column].name, number);
    *out = (float)fabs(number);
    return true;
}

/* Letter case counts only where it tells bytes from bits. */
static bool read_unit(const struct table *table, enum unit *out, char why[WHY_BYTES])
{
    const char *text = table_text(table, UNIT);
    if (!strcasecmp(text, unit_name(UNIT_GBPS)) && text[1] == 'B')
        *out = UNIT_GBPS;
    else if (!strcasecmp(text, unit_name(UNIT_MICROSECONDS)) || !strcmp(text, "\u00b5s") ||
             !strcmp(text, "\u03bcs"))
        *out = UNIT_MICROSECONDS;
    else
        return table_fail(table, why, "the unit is '%.80s'; give GB/s, which is bytes, or us",
                          text);
    return true;
}

/* With no status, a row is ok if it has a value. */
static bool read_cell(struct table *table, struct cell *cell, char why[WHY_BYTES])
{
    const char *status = table_text(table, STATUS);
    bool has_value = *table_text(table, VALUE);
    *cell = (struct cell){.status = has_value ? CELL_OK : CELL_NOT_RUN};
    if (*status)
        cell->status = cell_status_named(status, strlen(status));
    if (cell->status == CELL_ABSENT)
        return table_fail(table, why,
                          "the status is '%.80s'; give ok, timeout, unreachable, corrupt, failed, "
                          "unsupported or not_run",
                          status);
    if (cell->status != CELL_OK)
        return true;
    if (!has_value)
        return table_fail(table, why, "the status is ok, but there is no value; correct the row");
    cell->uncertainty = NAN;
    return read_figure(table, VALUE, &cell->value, why) &&
           (!*table_text(table, UNCERTAINTY) ||
            read_figure(table, UNCERTAINTY, &cell->uncertainty, why));
}

static bool read_row(struct table *table, struct cell_row *row, char why[WHY_BYTES])
{
    const uint64_t most_bytes = 1ULL << 53;
    *row = (struct cell_row){
        .test = text_of(table, TEST),
        .hosts = {text_of(table, SRC_HOST), text_of(table, DST_HOST)},
        .devices = {text_of(table, SRC_DEVICE), text_of(table, DST_DEVICE)},
        .label = {text_of(table, TRANSPORT), text_of(table, PATH), text_of(table, DETAIL), 0},
    };
    if (!*row->test)
        return table_fail(table, why, "the row names no test; correct it, or remove it");
    uint64_t src = 0, dst = 0, turn = 0;
    if (!read_whole(table, SRC, MAX_ENDPOINTS - 1, &src, why) ||
        !read_whole(table, DST, MAX_ENDPOINTS - 1, &dst, why) ||
        (*table_text(table, TURN) && !read_whole(table, TURN, RUN_MOST_TURNS, &turn, why)))
        return false;
    row->turn = (uint16_t)turn;
    row->pair = (struct pair){(uint32_t)src, (uint32_t)dst};
    return read_unit(table, &row->unit, why) && read_cell(table, &row->cell, why) &&
           (!*table_text(table, BYTES) ||
            read_whole(table, BYTES, most_bytes, &row->label.bytes, why));
}

/*
 * Editors save a last row with no newline. It stands if it could not have been cut short to any
 * effect: it has a word, which was checked, after its last figure, and its status.
 */
static bool is_surely_whole(const struct table *table)
{
    const char *word = table_text(table, UNIT), *status = table_text(table, STATUS);
    if (table_has(table, STATUS) && !*status)
        return false;
    /* A row's fields lie in one buffer, in their order. */
    if (*status && status > word)
        word = status;
    const enum column figures[] = {SRC, DST, VALUE};
    for (size_t i = 0; i < sizeof figures / sizeof *figures; i++)
        if (*table_text(table, figures[i]) && table_text(table, figures[i]) > word)
            return false;
    return true;
}

enum read_step cells_csv_next(struct cells_reader *reader, struct cell_row *row,
                              char why[WHY_BYTES])
{
    reader->torn = table_line(reader->table) >= reader->last_line;
    if (reader->torn)
        return READ_END;
    enum read_step step = table_next(reader->table, why);
    if (step == READ_MORE && !read_row(reader->table, row, why))
        step = READ_ERROR;
    if (step != READ_END && table_torn(reader->table))
        reader->torn = step == READ_ERROR || !is_surely_whole(reader->table);
    return reader->torn ? READ_END : step;
}
