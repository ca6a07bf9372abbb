#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report/alloc.h"
#include "report/json_matrix.h"
#include "report/room.h"
#include "report/run_json.h"

struct stored_test {
    json_t *members; /* a matrix is there as null */
    struct cell_matrices matrices;
};

/* What has been read. It becomes a run at the end, since other tools may sort the keys. */
struct reader {
    struct json_stream stream;
    json_t *members; /* large ones are there as null */
    struct pair_set peers;
    struct run_paths paths; /* the matrices alone */
    struct matrix_rows path_rows;
    struct stored_test *tests;
    size_t test_count, test_capacity;
};

/* Returns the member's value, or JSON's null for one that it keeps elsewhere. */
typedef json_t *read_member(struct reader *reader, const char *key);

static json_t *read_object(struct reader *reader, read_member *member)
{
    json_t *members = json_object();
    json_stream_enter(&reader->stream, '{');
    for (json_t *name; (name = json_stream_key(&reader->stream)); json_decref(name)) {
        const char *key = json_string_value(name);
        if (json_object_get(members, key))
            json_stream_fail(&reader->stream, "the key \"%.80s\" is there twice", key);
        else
            json_object_set_new(members, key, member(reader, key));
    }
    return members;
}

/* The limit on a value's size then holds for each element. */
static json_t *read_list(struct reader *reader, size_t most)
{
    json_t *list = json_array();
    json_stream_enter(&reader->stream, '[');
    while (json_stream_element(&reader->stream)) {
        if (json_array_size(list) == most)
            json_stream_fail(&reader->stream, "this list exceeds the limit of %zu entries", most);
        json_array_append_new(list, json_stream_value(&reader->stream));
    }
    return list;
}

static json_t *read_path_member(struct reader *reader, const char *key)
{
    if (!strcmp(key, "class"))
        json_matrix_read_classes(&reader->stream, &reader->path_rows, &reader->paths);
    else if (!strcmp(key, "uses"))
        json_matrix_read_uses(&reader->stream, &reader->path_rows, &reader->paths);
    else if (!strcmp(key, "resources"))
        return read_list(reader, UINT32_MAX);
    else
        return json_stream_value(&reader->stream);
    return json_null();
}

static json_t *read_test_member(struct reader *reader, const char *key)
{
    struct stored_test *test = &reader->tests[reader->test_count];
    if (json_matrix_read_cells(&reader->stream, key, &test->matrices))
        return json_null();
    return json_stream_value(&reader->stream);
}

static void read_tests(struct reader *reader)
{
    json_stream_enter(&reader->stream, '[');
    for (; json_stream_element(&reader->stream); reader->test_count++) {
        if (reader->test_count == RUN_MOST_TESTS)
            json_stream_fail(&reader->stream, "a run may have at most %d tests", RUN_MOST_TESTS);
        reader->tests = with_room(reader->tests, &reader->test_capacity, reader->test_count,
                                  sizeof *reader->tests);
        reader->tests[reader->test_count] = (struct stored_test){0};
        reader->tests[reader->test_count].members = read_object(reader, read_test_member);
    }
}

static json_t *read_version(struct json_stream *stream)
{
    json_t *version = json_stream_value(stream);
    if (json_number_value(version) > RUN_FORMAT_VERSION)
        json_stream_fail(stream, "format_version is %g, and this meshbw reads %d; use a newer one",
                         json_number_value(version), RUN_FORMAT_VERSION);
    else if (json_number_value(version) < 1)
        json_stream_fail(stream, "format_version must be %d", RUN_FORMAT_VERSION);
    return version;
}

static json_t *read_top_member(struct reader *reader, const char *key)
{
    if (!strcmp(key, "format_version"))
        return read_version(&reader->stream);
    if (!strcmp(key, "endpoints"))
        return read_list(reader, MAX_ENDPOINTS);
    if (!strcmp(key, "labels"))
        return read_list(reader, UINT32_MAX);
    if (!strcmp(key, "paths"))
        return read_object(reader, read_path_member);
    if (!strcmp(key, "peers"))
        json_matrix_read_peers(&reader->stream, &reader->peers);
    else if (!strcmp(key, "tests"))
        read_tests(reader);
    else
        return json_stream_value(&reader->stream);
    return json_null();
}

/* For faults that show only once the whole file is read. Returns false. */
__attribute__((format(printf, 2, 3))) static bool damaged(const struct reader *reader,
                                                          const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *cause = format_text_list(format, arguments);
    va_end(arguments);
    explain(reader->stream.why, "'%.300s' is damaged: %.500s; copy it again, or give its cells.csv",
            reader->stream.path, cause);
    free(cause);
    return false;
}

static bool take_endpoints(const struct reader *reader, struct run *run, json_t *list)
{
    for (uint32_t i = 0; i < run->endpoint_count; i++) {
        json_t *entry = json_array_get(list, i);
        const char *host = NULL, *device = NULL;
        json_int_t id = 0;
        if (json_unpack(entry, "{sI ss ss}", "id", &id, "host", &host, "device", &device) ||
            id != i)
            return damaged(reader, "endpoint %u lacks that id, a host or a device", i);
        struct run_endpoint *endpoint = &run->endpoints[i];
        json_decref(endpoint->about);
        *endpoint = (struct run_endpoint){copy_text(host), copy_text(device), json_incref(entry)};
        json_object_del(entry, "id");
        json_object_del(entry, "host");
        json_object_del(entry, "device");
    }
    return true;
}

static bool take_pairs(struct reader *reader, struct run *run)
{
    if (!reader->peers.listed)
        return true;
    if (reader->peers.endpoint_count != run->endpoint_count)
        return damaged(reader, "peers does not have a row for each endpoint");
    run->pairs = reader->peers;
    reader->peers = (struct pair_set){0};
    return true;
}

static bool take_paths(struct reader *reader, struct run *run, json_t *members)
{
    json_t *classes = NULL, *resources = NULL;
    if (json_unpack(members, "{so so}", "classes", &classes, "resources", &resources) ||
        !json_is_array(classes))
        return damaged(reader, "paths lacks classes or resources");
    const char *text = NULL;
    for (size_t i = 0; i < json_array_size(classes); i++)
        if (json_unpack(json_array_get(classes, i), "{ss ss}", "transport", &text, "class", &text))
            return damaged(reader, "path class %zu lacks a transport or a class", i);
    for (size_t i = 0; i < json_array_size(resources); i++)
        if (json_unpack(json_array_get(resources, i), "{ss}", "name", &text))
            return damaged(reader, "resource %zu lacks a name", i);
    struct run_paths *paths = &run->paths;
    reader->paths.classes = paths->classes;
    reader->paths.resources = paths->resources;
    *paths = reader->paths;
    reader->paths = (struct run_paths){0};
    json_array_extend(paths->classes, classes);
    json_array_extend(paths->resources, resources);
    if (!reader->path_rows.first)
        return true;
    if (!paths->class_of || !paths->first_resource ||
        !matrix_rows_match(&reader->path_rows, &run->pairs))
        return damaged(reader, "paths lacks a class or uses for some pairs");
    size_t pairs = pair_set_size(&run->pairs);
    for (size_t i = 0, count = json_array_size(classes); i < pairs; i++)
        if (paths->class_of[i] >= 0 && (size_t)paths->class_of[i] >= count)
            return damaged(reader, "paths has no class %d", paths->class_of[i]);
    for (size_t i = 0, count = json_array_size(resources); i < paths->first_resource[pairs]; i++)
        if (paths->resource_ids[i] >= count)
            return damaged(reader, "paths has no resource %u", paths->resource_ids[i]);
    return true;
}

/* Puts the run's number for each label in its place in the list. */
static bool take_labels(const struct reader *reader, struct run *run, json_t *list)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        struct cell_label label = {0};
        double bytes = 0;
        if (json_unpack(json_array_get(list, i), "{ss ss sF ss}", "transport", &label.transport,
                        "path", &label.path, "bytes", &bytes, "detail", &label.detail) ||
            bytes < 0 || bytes >= 0x1p63)
            return damaged(reader, "label %zu lacks a transport, path, bytes or detail", i);
        label.bytes = (uint64_t)bytes;
        json_array_set_new(list, i, json_integer(run_label(run, &label)));
    }
    return true;
}

static bool check_cells(const struct reader *reader, const struct run *run, struct run_test *test)
{
    const json_t *labels = json_object_get(reader->members, "labels");
    for (size_t i = 0, count = run_cell_count(run, test); i < count; i++) {
        struct cell *cell = &test->cells[i];
        const json_t *number = json_array_get(labels, cell->label);
        if (!number || (cell->status == CELL_OK && isnan(cell->value))) {
            struct pair pair = run_cell_pair(run, test, i);
            return damaged(reader, "%.80s from %u to %u has no %s", test->name, pair.src, pair.dst,
                           number ? "value, though it is ok" : "such label");
        }
        cell->label = (uint32_t)json_integer_value(number);
        if (cell->status != CELL_OK)
            cell->value = cell->uncertainty = 0;
    }
    for (uint32_t i = 0; !test->within_endpoint && i < run->endpoint_count; i++) {
        const struct cell *cell = run_cell(run, test, i, i);
        if (cell && cell->status != CELL_ABSENT)
            return damaged(reader, "%.80s has a cell from %u to itself", test->name, i);
    }
    return true;
}

static bool take_test(const struct reader *reader, struct run *run, struct stored_test *stored)
{
    const char *name = NULL, *unit = NULL, *shape = NULL;
    json_t *parameters = NULL;
    double seconds = 0;
    json_int_t rounds = 0, rechecks = 0;
    json_error_t error;
    if (json_unpack_ex(stored->members, &error, 0, "{ss ss ss so sF sI sI sn sn sn sn}", "name",
                       &name, "unit", &unit, "shape", &shape, "parameters", &parameters, "seconds",
                       &seconds, "rounds", &rounds, "rechecks", &rechecks, "status", "value",
                       "uncertainty", "label"))
        return damaged(reader, "in test %u: %s", run->test_count, error.text);
    bool within = !strcmp(shape, "endpoints"), is_rate = !strcmp(unit, unit_name(UNIT_GBPS));
    if (!is_rate && strcmp(unit, unit_name(UNIT_MICROSECONDS)) != 0)
        return damaged(reader, "%.80s has the unknown unit '%.40s'", name, unit);
    if (run_find_test(run, name) || !json_is_object(parameters))
        return damaged(reader, "%.80s is there twice, or its parameters are no object", name);
    const struct matrix_rows *rows = &stored->matrices.rows;
    if (within
            ? rows->count != 1 || rows->first[1] != run->endpoint_count
            : strcmp(shape, run_json_pair_shape(run)) != 0 || !matrix_rows_match(rows, &run->pairs))
        return damaged(reader, "the shape or size of %.80s does not fit the %u endpoints", name,
                       run->endpoint_count);
    struct run_test *test = run_adopt_test(
        run, name, is_rate ? UNIT_GBPS : UNIT_MICROSECONDS, within,
        reallocate(stored->matrices.cells, stored->matrices.count, sizeof(struct cell)));
    stored->matrices.cells = NULL;
    json_object_update(test->parameters, parameters);
    test->seconds = seconds;
    test->rounds = (uint32_t)rounds;
    test->rechecks = (uint32_t)rechecks;
    return check_cells(reader, run, test);
}

static struct run *take_run(struct reader *reader)
{
    if (!json_object_get(reader->members, "format_version")) {
        explain(reader->stream.why,
                "'%.300s' has no format_version, so it is not meshbw's run.json",
                reader->stream.path);
        return NULL;
    }
    json_t *notes = NULL, *verdict = NULL, *endpoints = NULL, *labels = NULL, *paths = NULL;
    int complete = 0;
    json_error_t error;
    bool sound = !json_unpack_ex(reader->members, &error, 0, "{sb so s?o so so so sn}", "complete",
                                 &complete, "notes", &notes, "verdict", &verdict, "endpoints",
                                 &endpoints, "labels", &labels, "paths", &paths, "tests") ||
                 damaged(reader, "%s", error.text);
    struct run *run = run_new((uint32_t)json_array_size(endpoints));
    sound = sound && (run->endpoint_count || damaged(reader, "it has no endpoints")) &&
            take_endpoints(reader, run, endpoints) && take_pairs(reader, run) &&
            take_paths(reader, run, paths) && take_labels(reader, run, labels);
    for (size_t i = 0; sound && i < reader->test_count; i++)
        sound = take_test(reader, run, &reader->tests[i]);
    for (size_t i = 0; sound && i < json_array_size(notes); i++)
        sound = json_is_string(json_array_get(notes, i)) || damaged(reader, "a note is not text");
    if (!sound) {
        run_free(run);
        return NULL;
    }
    run->complete = complete;
    json_array_extend(run->notes, notes);
    run->verdict = json_is_object(verdict) ? json_incref(verdict) : NULL;
    json_decref(run->about);
    run->about = run_json_other_keys(reader->members);
    return run;
}

struct run *run_json_read(const char *path, char why[WHY_BYTES])
{
    struct reader reader = {.stream = json_stream_open(path, why)};
    reader.members = read_object(&reader, read_top_member);
    struct run *run = json_stream_end(&reader.stream) ? take_run(&reader) : NULL;
    for (size_t i = 0; i < reader.test_count; i++) {
        json_decref(reader.tests[i].members);
        free(reader.tests[i].matrices.rows.first);
        free(reader.tests[i].matrices.cells);
    }
    free(reader.tests);
    free(reader.paths.class_of);
    free(reader.paths.first_resource);
    free(reader.paths.resource_ids);
    free(reader.path_rows.first);
    pair_set_free(&reader.peers);
    json_decref(reader.members);
    json_stream_close(&reader.stream);
    return run;
}

bool run_json_says_incomplete(const char *path)
{
    char why[WHY_BYTES];
    struct json_stream stream = json_stream_open(path, why);
    bool found = false;
    const char *text = "";
    json_stream_enter(&stream, '{');
    for (json_t *key; !found && (key = json_stream_key(&stream)); json_decref(key)) {
        found = !strcmp(json_string_value(key), "complete");
        text = json_stream_text(&stream);
    }
    bool incomplete = found && !strcmp(text, "false");
    json_stream_close(&stream);
    return incomplete;
}
