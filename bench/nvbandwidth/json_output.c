/* The JSON format: one object, printed at the end. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "bench/nvbandwidth/output.h"
#include "report/alloc.h"

/* ---- JsonCpp's layout. DCGM finds the object by its lines, and scripts grep it. ---- */

static void new_line(int depth)
{
    putchar('\n');
    while (depth-- > 0)
        putchar('\t');
}

static int by_key(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static void print_value(json_t *value, int depth);

static void print_object(json_t *object, int depth)
{
    size_t count = 0;
    const char **keys = allocate(json_object_size(object), sizeof *keys);
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at))
        keys[count++] = json_object_iter_key(at);
    qsort(keys, count, sizeof *keys, by_key);
    for (size_t i = 0; i < count; i++) {
        json_t *member = json_object_get(object, keys[i]);
        putchar(i ? ',' : '{');
        new_line(depth + 1);
        printf("\"%s\" : ", keys[i]);
        if (json_object_size(member) || json_array_size(member))
            new_line(depth + 1);
        print_value(member, depth + 1);
    }
    new_line(depth);
    putchar('}');
    free(keys);
}

static void print_value(json_t *value, int depth)
{
    if (json_object_size(value)) {
        print_object(value, depth);
    } else if (json_array_size(value)) {
        for (size_t i = 0; i < json_array_size(value); i++) {
            putchar(i ? ',' : '[');
            new_line(depth + 1);
            print_value(json_array_get(value, i), depth + 1);
        }
        new_line(depth);
        putchar(']');
    } else {
        json_dumpf(value, stdout, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
    }
}

/* ---- The steps ---- */

/* Under a key that may already have text, which is kept. */
static void add_text(json_t *object, const char *key, const char *text)
{
    const char *before = json_string_value(json_object_get(object, key));
    char *both = format_text("%s%s%s", before ? before : "", before ? "\n" : "", text);
    json_object_set_new(object, key, run_text(both));
    free(both);
}

static json_t *add_testcase(struct output *output, const char *name, const char *status)
{
    if (!json_object_get(output->report, "testcases"))
        json_object_set_new(output->report, "testcases", json_array());
    json_t *entry = json_pack("{so ss}", "name", run_text(name), "status", status);
    json_array_append_new(json_object_get(output->report, "testcases"), entry);
    return entry;
}

static void begin(struct output *output, const char *mpi)
{
    (void)mpi;
    output->report = json_pack("{ss ss}", "version", IMITATED_VERSION, "git_version", BUILT_FROM);
}

static void warning(struct output *output, const char *text)
{
    add_text(output->report, "warning", text);
}

/* Between ranks it lists every rank's GPU, where v0.8 has the first host's alone. */
static void devices(struct output *output, const struct gpus *gpus)
{
    json_t *list = json_array();
    for (const struct seat *seat = gpus->seats; seat < gpus->seats + gpus->count; seat++) {
        char *model = seat_model(*seat);
        char *entry = format_text("%d: %s: (%s)", seat->index, model, seat->survey->host.name);
        json_array_append_new(list, run_text(entry));
        free(entry);
        free(model);
    }
    const struct device *device = &gpus->seats[0].survey->devices[0];
    json_object_update_new(output->report,
                           json_pack("{si so so}", "CUDA Runtime Version",
                                     device->interface_version, "Driver Version",
                                     run_text(device->driver), "GPU Device list", list));
}

/* Not "Not Found", which DCGM skips. */
static void unknown(struct output *output, const char *word, const char *why)
{
    add_text(add_testcase(output, word, "ERROR"), "error", why);
}

static void waived(struct output *output, const struct testcase *testcase, const char *why)
{
    json_t *entry = add_testcase(output, testcase->name, "Waived");
    if (testcase_is_newer(testcase))
        add_text(entry, "reason", why);
}

static void add_rows(json_t *rows, const struct matrix *matrix)
{
    const double *value = matrix->values;
    for (uint32_t row = 0; row < matrix->rows; row++) {
        json_t *cells = json_array();
        for (uint32_t column = 0; column < matrix->columns; column++, value++)
            json_array_append_new(cells,
                                  isnan(*value) ? json_string("N/A") : json_sprintf("%g", *value));
        json_array_append_new(rows, cells);
    }
}

/* Three squares are stacked, under the title and the totals of the last. */
static void measured(struct output *output, const struct testcase *testcase,
                     const struct figures *figures)
{
    size_t failures = json_array_size(figures->failures);
    json_t *entry = add_testcase(output, testcase->name, failures ? "Error" : "Passed");
    json_t *rows = json_array();
    for (int i = 0; i < figures->matrix_count; i++)
        add_rows(rows, &figures->matrices[i]);
    const struct matrix *last = &figures->matrices[figures->matrix_count - 1];
    json_object_update_new(entry, json_pack("{so ss}", "bandwidth_matrix", rows,
                                            "bandwidth_description", last->title));
    for (size_t i = 0; i < failures; i++)
        add_text(entry, "error", json_string_value(json_array_get(figures->failures, i)));
    if (failures)
        return;
    struct totals totals = figures_total(last);
    json_object_set_new(entry, "sum", json_real(totals.sum));
    if (output->arguments->verbose)
        json_object_update_new(entry, json_pack("{sf sf sf}", "min", totals.least, "max",
                                                totals.most, "average", totals.mean));
}

static void broken(struct output *output, const struct testcase *testcase, const char *why)
{
    add_text(add_testcase(output, testcase->name, "Error"), "error", why);
}

static void end(struct output *output, bool passed, const char *error)
{
    (void)passed;
    if (error)
        add_text(output->report, "error", error);
    json_t *root = json_pack("{so}", "nvbandwidth", output->report);
    print_value(root, 0);
    fputs("\n\n", stdout);
    json_decref(root);
}

const struct format json_format = {begin,   warning,  devices, unknown, waived,
                                   nullptr, measured, broken,  end};
