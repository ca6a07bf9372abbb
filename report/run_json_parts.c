#include "report/run_json_parts.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report/alloc.h"
#include "report/run_json.h"

/* For faults that show only once the whole file is read. Returns false. */
__attribute__((format(printf, 2, 3))) static bool damaged(const struct run_parts *parts,
                                                          const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *cause = format_text_list(format, arguments);
    va_end(arguments);
    explain(parts->stream.why, "'%.300s' is damaged: %.500s; copy it again, or give its cells.csv",
            parts->stream.path, cause);
    free(cause);
    return false;
}

static bool take_endpoints(const struct run_parts *parts, struct run *run, json_t *list)
{
    for (uint32_t i = 0; i < run->endpoint_count; i++) {
        json_t *entry = json_array_get(list, i);
        const char *host = nullptr, *device = nullptr;
        json_int_t id = 0;
        if (json_unpack(entry, "{sI ss ss}", "id", &id, "host", &host, "device", &device) ||
            id != i)
            return damaged(parts, "endpoint %u lacks that id, a host or a device", i);
        struct run_endpoint *endpoint = &run->endpoints[i];
        json_decref(endpoint->about);
        *endpoint = (struct run_endpoint){copy_text(host), copy_text(device), json_incref(entry)};
        json_object_del(entry, "id");
        json_object_del(entry, "host");
        json_object_del(entry, "device");
    }
    return true;
}

static bool take_pairs(struct run_parts *parts, struct run *run)
{
    if (!parts->peers.listed)
        return true;
    if (parts->peers.endpoint_count != run->endpoint_count)
        return damaged(parts, "peers does not have a row for each endpoint");
    run->pairs = parts->peers;
    parts->peers = (struct pair_set){0};
    return true;
}

static bool take_paths(struct run_parts *parts, struct run *run, json_t *members)
{
    json_t *classes = nullptr, *resources = nullptr;
    if (json_unpack(members, "{so so}", "classes", &classes, "resources", &resources) ||
        !json_is_array(classes))
        return damaged(parts, "paths lacks classes or resources");
    const char *text = nullptr;
    for (size_t i = 0; i < json_array_size(classes); i++)
        if (json_unpack(json_array_get(classes, i), "{ss ss}", "transport", &text, "class", &text))
            return damaged(parts, "path class %zu lacks a transport or a class", i);
    for (size_t i = 0; i < json_array_size(resources); i++)
        if (json_unpack(json_array_get(resources, i), "{ss}", "name", &text))
            return damaged(parts, "resource %zu lacks a name", i);
    struct run_paths *paths = &run->paths;
    parts->paths.classes = paths->classes;
    parts->paths.resources = paths->resources;
    *paths = parts->paths;
    parts->paths = (struct run_paths){0};
    json_array_extend(paths->classes, classes);
    json_array_extend(paths->resources, resources);
    if (!parts->path_rows.first)
        return true;
    if (!paths->class_of || !paths->first_resource ||
        !matrix_rows_match(&parts->path_rows, &run->pairs))
        return damaged(parts, "paths lacks a class or uses for some pairs");
    size_t pairs = pair_set_size(&run->pairs);
    for (size_t i = 0, count = json_array_size(classes); i < pairs; i++)
        if (paths->class_of[i] >= 0 && (size_t)paths->class_of[i] >= count)
            return damaged(parts, "paths has no class %d", paths->class_of[i]);
    for (size_t i = 0, count = json_array_size(resources); i < paths->first_resource[pairs]; i++)
        if (paths->resource_ids[i] >= count)
            return damaged(parts, "paths has no resource %u", paths->resource_ids[i]);
    return true;
}

/* Puts the run's number for each label in its place in the list. */
static bool take_labels(const struct run_parts *parts, struct run *run, json_t *list)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        struct cell_label label = {0};
        double bytes = 0;
        if (json_unpack(json_array_get(list, i), "{ss ss sF ss}", "transport", &label.transport,
                        "path", &label.path, "bytes", &bytes, "detail", &label.detail) ||
            bytes < 0 || bytes >= 0x1p63)
            return damaged(parts, "label %zu lacks a transport, path, bytes or detail", i);
        label.bytes = (uint64_t)bytes;
        json_array_set_new(list, i, json_integer(run_label(run, &label)));
    }
    return true;
}

static bool check_cells(const struct run_parts *parts, const struct run *run, struct run_test *test)
{
    const json_t *labels = json_object_get(parts->members, "labels");
    for (size_t i = 0, count = run_cell_count(run, test); i < count; i++) {
        struct cell *cell = &test->cells[i];
        const json_t *number = json_array_get(labels, cell->label);
        if (!number || (cell->status == CELL_OK && isnan(cell->value))) {
            struct pair pair = run_cell_pair(run, test, i);
            return damaged(parts, "%.80s from %u to %u has no %s", test->name, pair.src, pair.dst,
                           number ? "value, though it is ok" : "such label");
        }
        cell->label = (uint32_t)json_integer_value(number);
        if (cell->status != CELL_OK)
            cell->value = cell->uncertainty = 0;
    }
    for (uint32_t i = 0; !test->within_endpoint && i < run->endpoint_count; i++) {
        const struct cell *cell = run_cell(run, test, i, i);
        if (cell && cell->status != CELL_ABSENT)
            return damaged(parts, "%.80s has a cell from %u to itself", test->name, i);
    }
    return true;
}

static bool take_test(const struct run_parts *parts, struct run *run, struct stored_test *stored)
{
    const char *name = nullptr, *unit = nullptr, *shape = nullptr;
    json_t *parameters = nullptr;
    double seconds = 0;
    json_int_t rounds = 0, rechecks = 0;
    json_error_t error;
    if (json_unpack_ex(stored->members, &error, 0, "{ss ss ss so sF sI sI sn sn sn sn}", "name",
                       &name, "unit", &unit, "shape", &shape, "parameters", &parameters, "seconds",
                       &seconds, "rounds", &rounds, "rechecks", &rechecks, "status", "value",
                       "uncertainty", "label"))
        return damaged(parts, "in test %u: %s", run->test_count, error.text);
    bool within = !strcmp(shape, "endpoints"), is_rate = !strcmp(unit, unit_name(UNIT_GBPS));
    if (!is_rate && strcmp(unit, unit_name(UNIT_MICROSECONDS)) != 0)
        return damaged(parts, "%.80s has the unknown unit '%.40s'", name, unit);
    if (run_find_test(run, name) || !json_is_object(parameters))
        return damaged(parts, "%.80s is there twice, or its parameters are no object", name);
    const struct matrix_rows *rows = &stored->matrices.rows;
    if (within
            ? rows->count != 1 || rows->first[1] != run->endpoint_count
            : strcmp(shape, run_json_pair_shape(run)) != 0 || !matrix_rows_match(rows, &run->pairs))
        return damaged(parts, "the shape or size of %.80s does not fit the %u endpoints", name,
                       run->endpoint_count);
    struct run_test *test = run_adopt_test(
        run, name, is_rate ? UNIT_GBPS : UNIT_MICROSECONDS, within,
        reallocate(stored->matrices.cells, stored->matrices.count, sizeof(struct cell)));
    test->turns = stored->matrices.turns;
    stored->matrices.cells = nullptr;
    stored->matrices.turns = nullptr;
    json_object_update(test->parameters, parameters);
    test->seconds = seconds;
    test->rounds = (uint32_t)rounds;
    test->rechecks = (uint32_t)rechecks;
    return check_cells(parts, run, test);
}

struct run *run_from_parts(struct run_parts *parts)
{
    if (!json_object_get(parts->members, "format_version")) {
        explain(parts->stream.why, "'%.300s' has no format_version, so it is not meshbw's run.json",
                parts->stream.path);
        return nullptr;
    }
    json_t *notes = nullptr, *verdict = nullptr, *endpoints = nullptr, *labels = nullptr,
           *paths = nullptr;
    int complete = 0;
    json_error_t error;
    bool sound = !json_unpack_ex(parts->members, &error, 0, "{sb so s?o so so so sn}", "complete",
                                 &complete, "notes", &notes, "verdict", &verdict, "endpoints",
                                 &endpoints, "labels", &labels, "paths", &paths, "tests") ||
                 damaged(parts, "%s", error.text);
    struct run *run = run_new((uint32_t)json_array_size(endpoints));
    sound = sound && (run->endpoint_count || damaged(parts, "it has no endpoints")) &&
            take_endpoints(parts, run, endpoints) && take_pairs(parts, run) &&
            take_paths(parts, run, paths) && take_labels(parts, run, labels);
    for (size_t i = 0; sound && i < parts->test_count; i++)
        sound = take_test(parts, run, &parts->tests[i]);
    for (size_t i = 0; sound && i < json_array_size(notes); i++)
        sound = json_is_string(json_array_get(notes, i)) || damaged(parts, "a note is not text");
    if (!sound) {
        run_free(run);
        return nullptr;
    }
    run->complete = complete;
    json_array_extend(run->notes, notes);
    run->verdict = json_is_object(verdict) ? json_incref(verdict) : nullptr;
    json_decref(run->about);
    run->about = run_json_other_keys(parts->members);
    return run;
}
