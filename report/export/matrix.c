#include "report/export/matrix.h"

#include <strings.h>

#include "report/cells_csv.h"
#include "report/figure.h"
#include "report/json_fields.h"
#include "report/phrases.h"

static void write_endpoint(FILE *out, const struct run *run, uint32_t id, char separator)
{
    char *name = run_endpoint_name(run, id);
    cells_csv_write_text(out, name, separator);
    free(name);
}

static void write_cell(FILE *out, const struct cell *cell, char separator)
{
    if (cell && cell->status == CELL_OK)
        figure_write(out, cell->value);
    else if (cell && cell->status != CELL_ABSENT)
        fputs_unlocked(cell_status_name(cell->status), out);
    putc_unlocked(separator, out);
}

static void write_square(FILE *out, const struct run *run, const struct run_test *test)
{
    uint32_t count = run->endpoint_count;
    fprintf(out, "%s from row to column,", unit_name(test->unit));
    for (uint32_t dst = 0; dst < count; dst++)
        write_endpoint(out, run, dst, dst + 1 < count ? ',' : '\n');
    for (uint32_t src = 0; src < count && !ferror_unlocked(out); src++) {
        write_endpoint(out, run, src, ',');
        for (uint32_t dst = 0; dst < count; dst++)
            write_cell(out, run_cell(run, test, src, dst), dst + 1 < count ? ',' : '\n');
    }
}

static void write_curve(FILE *out, const struct run_test *test, const json_t *curve)
{
    const json_t *points = json_object_get(curve, "points");
    for (size_t i = 0; i < json_array_size(points); i++) {
        const json_t *point = json_array_get(points, i);
        cells_csv_write_text(out, test->name, ',');
        cells_csv_write_text(out, text_at(curve, "transport"), ',');
        cells_csv_write_text(out, text_at(curve, "class"), ',');
        fprintf(out, "%.0f,%.0f,%.0f,%.6g,%s,", number_at(curve, "src"), number_at(curve, "dst"),
                number_at(point, "bytes"), number_at(point, "value"), unit_name(test->unit));
        if (json_is_number(json_object_get(point, "uncertainty")))
            fprintf(out, "%.6g", number_at(point, "uncertainty"));
        fputc('\n', out);
    }
}

static bool write_curves(FILE *out, const struct run *run, char why[WHY_BYTES])
{
    size_t written = 0;
    for (uint32_t t = 0; t < run->test_count; t++) {
        const json_t *curves = json_object_get(run->tests[t]->parameters, "sweep");
        for (size_t i = 0; i < json_array_size(curves); i++) {
            if (!written++)
                fputs("test,transport,path,src,dst,bytes,value,unit,uncertainty\n", out);
            write_curve(out, run->tests[t], json_array_get(curves, i));
        }
    }
    return written || explain(why, "--matrix: the run has no curves; measure with --sweep");
}

static bool refuse_name(const struct run *run, const char *name, char why[WHY_BYTES])
{
    char *names = nullptr;
    for (uint32_t t = 0; t < run->test_count; t++)
        append_text(&names, ", ", "%s", run->tests[t]->name);
    explain(why, "--matrix: the run has no test '%.80s'; it has %s", name, names ? names : "none");
    free(names);
    return false;
}

bool export_matrix(FILE *out, const struct run *run, const char *name, char why[WHY_BYTES])
{
    const struct run_test *test = run_find_test(run, name);
    if (!test)
        return strcasecmp(name, "sweep") ? refuse_name(run, name, why)
                                         : write_curves(out, run, why);
    if (run->endpoint_count > MAX_MESH_ENDPOINTS)
        return explain(why,
                       "--matrix: a square takes at most %d endpoints, and the run has %u; "
                       "leave the option out for a row for each cell",
                       MAX_MESH_ENDPOINTS, run->endpoint_count);
    write_square(out, run, test);
    return true;
}
