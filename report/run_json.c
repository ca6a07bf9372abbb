/*
 * The line layout is part of the format (docs/files.md): a line opens a container, closes one, or
 * holds one whole member or element. A reader can thus parse a line at a time.
 */
#include "report/run_json.h"

#include <math.h>
#include <stdlib.h>

#include "report/figure.h"
#include "report/json_fields.h"
#include "report/run_totals.h"

struct writer {
    FILE *out;
    const struct run *run;
    bool is_outline;
    int depth;
    bool container_is_empty;
};

/* Writes one entry of a matrix. `test` is NULL in the matrices of paths and peers. */
typedef void write_entry(const struct writer *writer, const struct run_test *test, size_t index);

/* Takes the reference. */
static void dump(FILE *out, json_t *value)
{
    /* Fifteen digits give back any decimal of that length as it was typed. */
    json_dumpf(value ? value : json_null(), out, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    json_decref(value);
}

/* Here and below, `key` is NULL inside an array. */
static void start_line(struct writer *writer, const char *key)
{
    fprintf(writer->out, "%s\n%*s", writer->container_is_empty ? "" : ",", writer->depth, "");
    writer->container_is_empty = false;
    if (key) {
        dump(writer->out, run_text(key));
        fputs(": ", writer->out);
    }
}

static void open_container(struct writer *writer, const char *key, char bracket)
{
    start_line(writer, key);
    putc(bracket, writer->out);
    writer->depth++;
    writer->container_is_empty = true;
}

static void close_container(struct writer *writer, char bracket)
{
    writer->depth--;
    fprintf(writer->out, "\n%*s%c", writer->depth, "", bracket);
    writer->container_is_empty = false;
}

/* Takes the reference. */
static void write_line(struct writer *writer, const char *key, json_t *value)
{
    start_line(writer, key);
    dump(writer->out, value);
}

static void write_list(struct writer *writer, const char *key, const json_t *array)
{
    open_container(writer, key, '[');
    for (size_t i = 0; i < json_array_size(array); i++)
        write_line(writer, nullptr, json_incref(json_array_get(array, i)));
    close_container(writer, ']');
}

static void write_matrix(struct writer *writer, const char *key, const struct run_test *test,
                         write_entry *entry)
{
    const struct pair_set *pairs = &writer->run->pairs;
    bool one_row = test && test->within_endpoint;
    uint32_t rows = one_row ? 1 : pairs->endpoint_count;
    open_container(writer, key, '[');
    for (uint32_t row = 0; row < rows && !ferror(writer->out); row++) {
        start_line(writer, nullptr);
        putc_unlocked('[', writer->out);
        size_t first = pair_set_row(pairs, row);
        size_t end = one_row ? pairs->endpoint_count : pair_set_row(pairs, row + 1);
        for (size_t index = first; index < end; index++) {
            if (index > first)
                putc_unlocked(',', writer->out);
            entry(writer, test, index);
        }
        putc_unlocked(']', writer->out);
    }
    close_container(writer, ']');
}

static struct cell cell_at(const struct writer *writer, const struct run_test *test, size_t index)
{
    return writer->is_outline ? cell_without_result(test->cells[index]) : test->cells[index];
}

static void write_figure(const struct writer *writer, const struct cell *cell, float figure)
{
    if (!writer->is_outline && cell->status == CELL_OK && isfinite(figure))
        figure_write(writer->out, figure);
    else
        fputs_unlocked("null", writer->out);
}

static void write_value(const struct writer *writer, const struct run_test *test, size_t index)
{
    write_figure(writer, &test->cells[index], test->cells[index].value);
}

static void write_uncertainty(const struct writer *writer, const struct run_test *test,
                              size_t index)
{
    write_figure(writer, &test->cells[index], test->cells[index].uncertainty);
}

static void write_status(const struct writer *writer, const struct run_test *test, size_t index)
{
    if (test->cells[index].status == CELL_ABSENT) {
        fputs_unlocked("null", writer->out);
        return;
    }
    putc_unlocked('"', writer->out);
    fputs_unlocked(cell_status_name(cell_at(writer, test, index).status), writer->out);
    putc_unlocked('"', writer->out);
}

static void write_label(const struct writer *writer, const struct run_test *test, size_t index)
{
    figure_write_whole(writer->out, cell_at(writer, test, index).label);
}

static void write_turn(const struct writer *writer, const struct run_test *test, size_t index)
{
    figure_write_whole(writer->out, test->turns[index]);
}

static void write_peer(const struct writer *writer, const struct run_test *test, size_t index)
{
    (void)test;
    figure_write_whole(writer->out, writer->run->pairs.listed[index].dst);
}

static void write_path_class(const struct writer *writer, const struct run_test *test, size_t index)
{
    (void)test;
    if (writer->run->paths.class_of[index] < 0)
        fputs_unlocked("null", writer->out);
    else
        figure_write_whole(writer->out, (uint8_t)writer->run->paths.class_of[index]);
}

static void write_path_resources(const struct writer *writer, const struct run_test *test,
                                 size_t index)
{
    (void)test;
    const struct run_paths *paths = &writer->run->paths;
    uint32_t first = paths->first_resource[index];
    putc_unlocked('[', writer->out);
    for (uint32_t i = first; i < paths->first_resource[index + 1]; i++) {
        if (i > first)
            putc_unlocked(',', writer->out);
        figure_write_whole(writer->out, paths->resource_ids[i]);
    }
    putc_unlocked(']', writer->out);
}

json_t *run_json_other_keys(json_t *object)
{
    static const char *const own_keys[] = {"format_version", "complete",  "notes",
                                           "verdict",        "endpoints", "peers",
                                           "labels",         "paths",     "tests"};
    json_t *others = json_copy(object);
    for (size_t i = 0; i < sizeof own_keys / sizeof *own_keys; i++)
        json_object_del(others, own_keys[i]);
    return others;
}

const char *run_json_pair_shape(const struct run *run)
{
    return run->pairs.listed ? "peers" : "pairs";
}

static void write_about(struct writer *writer)
{
    json_t *about = run_json_other_keys(writer->run->about);
    for (void *at = json_object_iter(about); at; at = json_object_iter_next(about, at))
        write_line(writer, json_object_iter_key(at), json_incref(json_object_iter_value(at)));
    json_decref(about);
}

static void write_endpoints(struct writer *writer)
{
    open_container(writer, "endpoints", '[');
    for (uint32_t id = 0; id < writer->run->endpoint_count; id++) {
        const struct run_endpoint *endpoint = &writer->run->endpoints[id];
        json_t *entry = json_pack("{sI so so}", "id", (json_int_t)id, "host",
                                  run_text(endpoint->host), "device", run_text(endpoint->device));
        json_object_update_missing(entry, endpoint->about);
        write_line(writer, nullptr, entry);
    }
    close_container(writer, ']');
}

static void write_labels(struct writer *writer)
{
    open_container(writer, "labels", '[');
    for (uint32_t i = 0; i < run_label_count(writer->run); i++) {
        const struct cell_label *label = run_label_at(writer->run, i);
        write_line(writer, nullptr,
                   json_pack("{so so sI so}", "transport", run_text(label->transport), "path",
                             run_text(label->path), "bytes", (json_int_t)label->bytes, "detail",
                             run_text(label->detail)));
    }
    close_container(writer, ']');
}

static void write_paths(struct writer *writer)
{
    const struct run_paths *paths = &writer->run->paths;
    open_container(writer, "paths", '{');
    write_list(writer, "classes", paths->classes);
    write_list(writer, "resources", paths->resources);
    if (paths->class_of) {
        write_matrix(writer, "class", nullptr, write_path_class);
        write_matrix(writer, "uses", nullptr, write_path_resources);
    }
    close_container(writer, '}');
}

static void write_totals(struct writer *writer, const struct run_test *test)
{
    struct turn_totals totals = run_totals(writer->run, test);
    open_container(writer, "totals", '[');
    for (uint32_t i = 0; i < totals.count; i++) {
        const struct turn_total *turn = &totals.items[i];
        bool whole = turn_has_total(test, turn);
        json_t *entry = json_pack(
            "{si si si so? so? so* so*}", "turn", (int)i + 1, "flows", (int)turn->flows, "measured",
            (int)turn->measured, "total", whole ? figure_json(turn->total) : nullptr, "uncertainty",
            whole ? figure_json(turn->uncertainty) : nullptr, "src",
            turn->flows && turn->src != NO_ENDPOINT ? json_integer(turn->src) : nullptr, "dst",
            turn->flows && turn->dst != NO_ENDPOINT ? json_integer(turn->dst) : nullptr);
        write_line(writer, nullptr, entry);
    }
    close_container(writer, ']');
    free(totals.items);
}

static void write_test(struct writer *writer, const struct run_test *test)
{
    open_container(writer, nullptr, '{');
    write_line(writer, "name", run_text(test->name));
    write_line(writer, "unit", json_string(unit_name(test->unit)));
    write_line(writer, "shape",
               json_string(test->within_endpoint ? "endpoints" : run_json_pair_shape(writer->run)));
    write_line(writer, "parameters", json_incref(test->parameters));
    write_line(writer, "seconds", json_real(round(test->seconds * 1e6) / 1e6));
    write_line(writer, "rounds", json_integer(test->rounds));
    write_line(writer, "rechecks", json_integer(test->rechecks));
    write_matrix(writer, "status", test, write_status);
    write_matrix(writer, "value", test, write_value);
    write_matrix(writer, "uncertainty", test, write_uncertainty);
    write_matrix(writer, "label", test, write_label);
    if (test_is_loaded(test)) {
        write_matrix(writer, "turn", test, write_turn);
        write_totals(writer, test);
    }
    close_container(writer, '}');
}

static void write_run(FILE *out, const struct run *run, bool is_outline)
{
    struct writer writer = {out, run, is_outline, .depth = 1, .container_is_empty = true};
    putc('{', out);
    write_line(&writer, "format_version", json_integer(RUN_FORMAT_VERSION));
    write_line(&writer, "complete", json_boolean(run->complete && !is_outline));
    write_about(&writer);
    write_list(&writer, "notes", run->notes);
    write_line(&writer, "verdict",
               is_outline ? json_pack("{ss s[]}", "result", "incomplete", "findings")
                          : json_incref(run->verdict));
    write_endpoints(&writer);
    if (run->pairs.listed)
        write_matrix(&writer, "peers", nullptr, write_peer);
    write_labels(&writer);
    write_paths(&writer);
    open_container(&writer, "tests", '[');
    for (uint32_t i = 0; i < run->test_count; i++)
        write_test(&writer, run->tests[i]);
    close_container(&writer, ']');
    close_container(&writer, '}');
    putc('\n', out);
}

void run_json_write(FILE *out, const struct run *run)
{
    write_run(out, run, false);
}

void run_json_write_outline(FILE *out, const struct run *run)
{
    write_run(out, run, true);
}
