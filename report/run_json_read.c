#include <stdlib.h>
#include <string.h>

#include "report/room.h"
#include "report/run_json.h"
#include "report/run_json_parts.h"

/* Returns the member's value, or JSON's null for one that it keeps elsewhere. */
typedef json_t *read_member(struct run_parts *parts, const char *key);

static json_t *read_object(struct run_parts *parts, read_member *member)
{
    json_t *members = json_object();
    json_stream_enter(&parts->stream, '{');
    for (json_t *name; (name = json_stream_key(&parts->stream)); json_decref(name)) {
        const char *key = json_string_value(name);
        if (json_object_get(members, key))
            json_stream_fail(&parts->stream, "the key \"%.80s\" is there twice", key);
        else
            json_object_set_new(members, key, member(parts, key));
    }
    return members;
}

/* The limit on a value's size then holds for each element. */
static json_t *read_list(struct run_parts *parts, size_t most)
{
    json_t *list = json_array();
    json_stream_enter(&parts->stream, '[');
    while (json_stream_element(&parts->stream)) {
        if (json_array_size(list) == most)
            json_stream_fail(&parts->stream, "this list exceeds the limit of %zu entries", most);
        json_array_append_new(list, json_stream_value(&parts->stream));
    }
    return list;
}

static json_t *read_path_member(struct run_parts *parts, const char *key)
{
    if (!strcmp(key, "class"))
        json_matrix_read_classes(&parts->stream, &parts->path_rows, &parts->paths);
    else if (!strcmp(key, "uses"))
        json_matrix_read_uses(&parts->stream, &parts->path_rows, &parts->paths);
    else if (!strcmp(key, "resources"))
        return read_list(parts, UINT32_MAX);
    else
        return json_stream_value(&parts->stream);
    return json_null();
}

static json_t *read_test_member(struct run_parts *parts, const char *key)
{
    struct stored_test *test = &parts->tests[parts->test_count];
    if (json_matrix_read_cells(&parts->stream, key, &test->matrices))
        return json_null();
    if (!strcmp(key, "totals"))
        return read_list(parts, RUN_MOST_TURNS);
    return json_stream_value(&parts->stream);
}

static void read_tests(struct run_parts *parts)
{
    json_stream_enter(&parts->stream, '[');
    for (; json_stream_element(&parts->stream); parts->test_count++) {
        if (parts->test_count == RUN_MOST_TESTS)
            json_stream_fail(&parts->stream, "a run may have at most %d tests", RUN_MOST_TESTS);
        parts->tests =
            with_room(parts->tests, &parts->test_capacity, parts->test_count, sizeof *parts->tests);
        parts->tests[parts->test_count] = (struct stored_test){0};
        parts->tests[parts->test_count].members = read_object(parts, read_test_member);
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

static json_t *read_top_member(struct run_parts *parts, const char *key)
{
    if (!strcmp(key, "format_version"))
        return read_version(&parts->stream);
    if (!strcmp(key, "endpoints"))
        return read_list(parts, MAX_ENDPOINTS);
    if (!strcmp(key, "labels"))
        return read_list(parts, UINT32_MAX);
    if (!strcmp(key, "paths"))
        return read_object(parts, read_path_member);
    if (!strcmp(key, "peers"))
        json_matrix_read_peers(&parts->stream, &parts->peers);
    else if (!strcmp(key, "tests"))
        read_tests(parts);
    else
        return json_stream_value(&parts->stream);
    return json_null();
}

struct run *run_json_read(const char *path, char why[WHY_BYTES])
{
    struct run_parts parts = {.stream = json_stream_open(path, why)};
    parts.members = read_object(&parts, read_top_member);
    struct run *run = json_stream_end(&parts.stream) ? run_from_parts(&parts) : nullptr;
    for (size_t i = 0; i < parts.test_count; i++) {
        json_decref(parts.tests[i].members);
        free(parts.tests[i].matrices.rows.first);
        free(parts.tests[i].matrices.cells);
        free(parts.tests[i].matrices.turns);
    }
    free(parts.tests);
    free(parts.paths.class_of);
    free(parts.paths.first_resource);
    free(parts.paths.resource_ids);
    free(parts.path_rows.first);
    pair_set_free(&parts.peers);
    json_decref(parts.members);
    json_stream_close(&parts.stream);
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
