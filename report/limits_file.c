#include "report/limits_file.h"

#include <string.h>

#include "report/nvbandwidth/tests.h"
#include "report/table.h"

enum { MAX_LIMITS = 4096, MAX_PATTERN_BYTES = 256 };
enum { TEST, TRANSPORT, PATH, MODEL, MIN, MAX, UNIT, COLUMN_COUNT };

static const struct table_column columns[COLUMN_COUNT] = {
    [TEST] = {"test", true},
    [TRANSPORT] = {"transport", false},
    [PATH] = {"path", false},
    [MODEL] = {"model", false},
    [MIN] = {"min|minimum|floor", false},
    [MAX] = {"max|maximum|ceiling", false},
    [UNIT] = {"unit|units", false},
};

static const struct unit_spelling {
    const char *text;
    bool exact_case; /* only its case tells bits from bytes */
    enum unit unit;
    double per_unit;
} spellings[] = {
    {"GB/s", true, UNIT_GBPS, 1},
    {"GBps", true, UNIT_GBPS, 1},
    {"Gb/s", true, UNIT_GBPS, 8},
    {"Gbps", true, UNIT_GBPS, 8},
    {"Gbit/s", false, UNIT_GBPS, 8},
    {"us", false, UNIT_MICROSECONDS, 1},
    {"usec", false, UNIT_MICROSECONDS, 1},
    {"\u00b5s", false, UNIT_MICROSECONDS, 1},
    {"\u03bcs", false, UNIT_MICROSECONDS, 1},
    {"ns", false, UNIT_MICROSECONDS, 1000},
    {"nsec", false, UNIT_MICROSECONDS, 1000},
};

static bool read_unit(const struct table *table, json_t *row, double *per_unit, char why[WHY_BYTES])
{
    const char *text = table_text(table, UNIT);
    *per_unit = 1;
    for (size_t i = 0; i < sizeof spellings / sizeof *spellings; i++) {
        const struct unit_spelling *spelling = &spellings[i];
        if ((spelling->exact_case ? strcmp : strcasecmp)(text, spelling->text))
            continue;
        json_object_set_new(row, "unit", json_string(unit_name(spelling->unit)));
        *per_unit = spelling->per_unit;
        return true;
    }
    return !*text ||
           table_fail(table, why, "unknown unit '%.80s'; write GB/s (bytes), Gb/s (bits), us or ns",
                      text);
}

static bool take_nvbandwidth_name(const struct table *table, json_t *row, char why[WHY_BYTES])
{
    struct nvbandwidth_test test;
    if (!nvbandwidth_test_find(table_text(table, TEST), NVBANDWIDTH_NEWEST, &test) || !*test.ours)
        return true;
    json_object_set_new(row, "test", json_string(test.ours));
    return test.unit == UNIT_GBPS || *table_text(table, UNIT) ||
           table_fail(table, why,
                      "nvbandwidth gives a latency in ns, and meshbw in us; give the row a unit");
}

static bool read_bound(struct table *table, size_t column, double per_unit, json_t *row,
                       char why[WHY_BYTES])
{
    const char *key = column == MIN ? "min" : "max";
    double bound;
    if (!*table_text(table, column))
        return true;
    if (!table_number(table, column, &bound, why))
        return false;
    if (bound < 0)
        return table_fail(table, why, "%s is negative; leave it empty for no limit", key);
    json_object_set_new(row, key, json_real(bound / per_unit));
    return true;
}

static bool read_limit(struct table *table, json_t *row, char why[WHY_BYTES])
{
    json_object_set_new(row, "line", json_integer((json_int_t)table_line(table)));
    for (size_t column = TEST; column <= MODEL; column++) {
        const char *text = table_text(table, column);
        if (strlen(text) > MAX_PATTERN_BYTES)
            return table_fail(table, why, "the %s is longer than %d bytes", columns[column].name,
                              MAX_PATTERN_BYTES);
        if (*text)
            json_object_set_new(row, columns[column].name, run_text(text));
    }
    if (!*table_text(table, TEST))
        return table_fail(table, why, "the row has no test; name one, or write * for all");
    double per_unit;
    if (!take_nvbandwidth_name(table, row, why) || !read_unit(table, row, &per_unit, why) ||
        !read_bound(table, MIN, per_unit, row, why) || !read_bound(table, MAX, per_unit, row, why))
        return false;
    const json_t *least = json_object_get(row, "min"), *most = json_object_get(row, "max");
    if (least && most && json_real_value(least) > json_real_value(most))
        return table_fail(table, why, "min %s is above max %s, so nothing could pass",
                          table_text(table, MIN), table_text(table, MAX));
    return least || most ||
           table_fail(table, why, "the row has neither a min nor a max; give one, or remove it");
}

static bool read_limits(struct table *table, json_t *rows, char why[WHY_BYTES])
{
    if (!table_has(table, MIN) && !table_has(table, MAX))
        return table_fail(table, why, "the header has no column 'min' or 'max'");
    enum read_step step;
    while ((step = table_next(table, why)) == READ_MORE) {
        if (json_array_size(rows) == MAX_LIMITS)
            return table_fail(table, why, "there are more than %d limits; use * patterns",
                              MAX_LIMITS);
        json_t *row = json_object();
        json_array_append_new(rows, row);
        if (!read_limit(table, row, why))
            return false;
    }
    return step == READ_END &&
           (json_array_size(rows) || table_fail(table, why, "there is no limit below the header"));
}

json_t *limits_file_read(const char *path, char why[WHY_BYTES])
{
    const struct table_format format = {columns, COLUMN_COUNT, .typed_by_hand = true};
    struct table *table = table_open(path, &format, why);
    if (!table)
        return nullptr;
    json_t *rows = json_array(), *limits = nullptr;
    if (read_limits(table, rows, why))
        limits = json_pack("{so sO}", "file", run_text(path), "rows", rows);
    json_decref(rows);
    table_close(table);
    return limits;
}
