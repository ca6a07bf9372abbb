#include "report/compare/layout_rows.h"

#include "report/compare/inquiry.h"
#include "report/summary.h"

/* Rows by title, filled one run at a time. */
struct sheet {
    json_t *rows;
    size_t count, column;
    const struct run *run; /* the column's */
};

static json_t *nulls(size_t count)
{
    json_t *array = json_array();
    while (count--)
        json_array_append_new(array, json_null());
    return array;
}

/* Takes the title. */
static json_t *put(const struct sheet *sheet, char *title, const char *measure, const char *unit,
                   double value)
{
    json_t *row = json_object_get(sheet->rows, title);
    if (!row) {
        row = json_pack("{so ss ss so}", "title", run_text(title), "measure", measure, "unit", unit,
                        "values", nulls(sheet->count));
        json_object_set_new_nocheck(sheet->rows, title, row);
    }
    if (isfinite(value))
        json_array_set_new(json_object_get(row, "values"), sheet->column, figure_json(value));
    free(title);
    return row;
}

/* No test supports the pair. */
static bool has_no_path(const struct run *run, size_t pair)
{
    bool is_unsupported = false;
    for (uint32_t t = 0; t < run->test_count; t++) {
        const struct run_test *test = run->tests[t];
        if (test->within_endpoint)
            continue;
        if (test->cells[pair].status == CELL_OK)
            return false;
        is_unsupported |= test->cells[pair].status == CELL_UNSUPPORTED;
    }
    return is_unsupported;
}

static bool is_lost(const struct run *run, const struct run_test *test, size_t index)
{
    enum cell_status status = test->cells[index].status;
    if (status == CELL_UNSUPPORTED)
        return !test->within_endpoint && has_no_path(run, index);
    if (!cell_status_is_fault(status))
        return false;
    const int8_t *class_of = test->within_endpoint ? nullptr : run->paths.class_of;
    const json_t *class =
        class_of ? json_array_get(run->paths.classes, (size_t)class_of[index]) : nullptr;
    return !json_is_true(json_object_get(class, "optional"));
}

size_t layout_failed_pairs(const struct run *run)
{
    size_t failed = 0;
    for (size_t i = 0, count = pair_set_size(&run->pairs); i < count; i++) {
        bool fails = false;
        for (uint32_t t = 0; t < run->test_count; t++)
            fails |= !run->tests[t]->within_endpoint && is_lost(run, run->tests[t], i);
        failed += fails;
    }
    return failed;
}

/* A pair counts under the path of the first test that names one for it. */
static void put_shares(const struct sheet *sheet)
{
    const struct run *run = sheet->run;
    size_t *uses = allocate(run_label_count(run), sizeof *uses), total = 0;
    for (size_t i = 0, count = pair_set_size(&run->pairs); i < count; i++)
        for (uint32_t t = 0; t < run->test_count; t++) {
            const struct cell *cell =
                run->tests[t]->within_endpoint ? nullptr : &run->tests[t]->cells[i];
            if (!cell || cell->status == CELL_ABSENT || !*run_label_at(run, cell->label)->path)
                continue;
            uses[cell->label]++;
            total++;
            break;
        }
    json_t *counts = json_object();
    for (uint32_t i = 0; i < run_label_count(run); i++) {
        if (!uses[i])
            continue;
        char *path = way_name(run_label_at(run, i));
        double pairs = number_at(counts, path) + (double)uses[i];
        json_object_set_new_nocheck(counts, path, json_real(pairs));
        json_t *row =
            put(sheet, format_text("pairs on %s", path), "share", "%", 100 * pairs / (double)total);
        json_object_set_new(row, "path", run_text(path));
        free(path);
    }
    json_decref(counts);
    free(uses);
}

static json_t *put_figure(const struct sheet *sheet, const struct run_test *test, const char *name,
                          const char *measure, const char *words, double value)
{
    json_t *row =
        put(sheet, format_text("%s %s", name, words), measure, unit_name(test->unit), value);
    json_object_set_new(row, "test", run_text(name));
    return row;
}

static void put_worst(const struct sheet *sheet, const struct run_test *test, const char *name)
{
    const struct run *run = sheet->run;
    size_t worst = NO_PAIR, cells = 0;
    double sum = 0, lowest = INFINITY;
    for (size_t i = 0, count = run_cell_count(run, test); i < count; i++) {
        const struct cell *cell = &test->cells[i];
        if (cell->status != CELL_OK && !is_lost(run, test, i))
            continue;
        double merit = cell->status != CELL_OK   ? -INFINITY
                       : test->unit == UNIT_GBPS ? cell->value
                                                 : -cell->value;
        if (merit < lowest)
            lowest = merit, worst = i;
        /* A lost pair moves nothing, ever. Left out, it would raise the mean of a broken layout. */
        sum += cell->status == CELL_OK ? cell->value : test->unit == UNIT_GBPS ? 0 : INFINITY;
        cells++;
    }
    if (worst == NO_PAIR)
        return;
    put_figure(sheet, test, name, "mean", "mean", sum / (double)cells);
    json_t *row = put_figure(sheet, test, name, "worst",
                             test->within_endpoint ? "worst" : "worst pair", fabs(lowest));
    if (!json_object_get(row, "pairs"))
        json_object_set_new(row, "pairs", nulls(sheet->count));
    struct pair pair = run_cell_pair(run, test, worst);
    char *text = run_endpoint_name(run, pair.src), *dst = run_endpoint_name(run, pair.dst);
    if (pair.src != pair.dst)
        append_text(&text, " to ", "%s", dst);
    if (test->cells[worst].status != CELL_OK)
        append_text(&text, ", ", "%s", cell_status_name(test->cells[worst].status));
    json_array_set_new(json_object_get(row, "pairs"), sheet->column, run_text(text));
    free(dst);
    free(text);
}

static void put_medians(const struct sheet *sheet, const struct run_test *test, const char *name)
{
    struct test_summary summary = summary_of(sheet->run, test);
    for (uint32_t i = 0; i < summary.path_count; i++) {
        char *path = way_name(summary.paths[i].commonest);
        char *words = format_text("median%s%s", *path ? " on " : "", path);
        json_object_set_new(put_figure(sheet, test, name, "median", words, summary.paths[i].median),
                            "path", run_text(path));
        free(words);
        free(path);
    }
    summary_free(&summary);
}

/* Means of its turns. A pattern that lacks a flow has neither figure. */
static void put_total(const struct sheet *sheet, const struct run_test *test, const char *name)
{
    struct turn_totals totals = run_totals(sheet->run, test);
    double sum = 0, slowest = 0, turns = 0;
    for (const struct turn_total *turn = totals.items; turn < totals.items + totals.count; turn++)
        if (turn->flows) {
            sum += turn_has_total(test, turn) ? turn->total : NAN;
            slowest += turn_has_total(test, turn) ? turn->minimum : NAN;
            turns++;
        }
    put_figure(sheet, test, name, "total", "total", sum / turns);
    put_figure(sheet, test, name, "slowest", "slowest flow", slowest / turns);
    free(totals.items);
}

/* A layout with no engines has mesh_write where another has mesh_write_ce. */
static void put_test(struct sheet *sheet, struct run *const *runs, const struct run_test *model)
{
    bool is_total = test_is_loaded(model) && model->unit == UNIT_GBPS;
    for (int step = 0; step < (is_total ? 1 : 2); step++)
        for (sheet->column = 0; sheet->column < sheet->count; sheet->column++) {
            sheet->run = runs[sheet->column];
            const struct run_test *test = match_test(sheet->run, model);
            if (test)
                (is_total ? put_total : step ? put_worst : put_medians)(sheet, test, model->name);
        }
}

static bool is_in_earlier_run(struct run *const *runs, size_t column, const struct run_test *test)
{
    for (size_t i = 0; i < column; i++)
        if (match_test(runs[i], test))
            return true;
    return false;
}

json_t *layout_rows(struct run *const *runs, size_t count)
{
    struct sheet sheet = {.rows = json_object(), .count = count};
    for (; sheet.column < count; sheet.column++) {
        sheet.run = runs[sheet.column];
        put_shares(&sheet);
    }
    for (int loaded = 0; loaded < 2; loaded++)
        for (size_t i = 0; i < count; i++)
            for (uint32_t t = 0; t < runs[i]->test_count; t++)
                if (test_is_loaded(runs[i]->tests[t]) == loaded &&
                    !is_in_earlier_run(runs, i, runs[i]->tests[t]))
                    put_test(&sheet, runs, runs[i]->tests[t]);
    json_t *rows = json_array();
    for (void *at = json_object_iter(sheet.rows); at; at = json_object_iter_next(sheet.rows, at))
        json_array_append(rows, json_object_iter_value(at));
    json_decref(sheet.rows);
    return rows;
}
