#include "report/json_matrix.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report/alloc.h"
#include "report/figure.h"
#include "report/room.h"

enum { MOST_ENTRIES = MAX_MESH_ENDPOINTS * MAX_MESH_ENDPOINTS };

/* `target` is what read_matrix() was given. Indices rise by one, from 0. */
typedef void read_entry(struct json_stream *stream, void *target, size_t index);

static void read_matrix(struct json_stream *stream, struct matrix_rows *shared, read_entry *entry,
                        void *target)
{
    struct matrix_rows rows = {.first = allocate(1, sizeof *rows.first)};
    size_t index = 0, capacity = 1;
    json_stream_enter(stream, '[');
    while (json_stream_element(stream) && json_stream_enter(stream, '[')) {
        while (json_stream_element(stream) && index <= MOST_ENTRIES)
            entry(stream, target, index++);
        if (index > MOST_ENTRIES || rows.count == MAX_ENDPOINTS)
            json_stream_fail(stream, "a matrix exceeds the limit of %d rows and %d entries",
                             MAX_ENDPOINTS, MOST_ENTRIES);
        rows.first = with_room(rows.first, &capacity, ++rows.count, sizeof *rows.first);
        rows.first[rows.count] = index;
    }
    if (shared->first &&
        (rows.count != shared->count ||
         memcmp(rows.first, shared->first, (rows.count + 1) * sizeof *rows.first) != 0))
        json_stream_fail(stream, "this matrix and the one before it differ in size");
    free(shared->first);
    *shared = rows;
}

bool matrix_rows_match(const struct matrix_rows *rows, const struct pair_set *pairs)
{
    bool match = rows->first && rows->count == pairs->endpoint_count;
    for (uint32_t src = 0; match && src <= rows->count; src++)
        match = rows->first[src] == pair_set_row(pairs, src);
    return match;
}

/* Asked of every entry, and the first letter nearly always settles it. */
static bool is_null(const char *text)
{
    return text[0] == 'n' && !strcmp(text, "null");
}

static uint32_t index_in(struct json_stream *stream, const char *text, uint32_t most)
{
    uint64_t number = 0;
    if (!figure_read_whole(text, most, &number))
        json_stream_fail(stream, "'%.40s' is not a whole number from 0 to %u", text, most);
    return (uint32_t)number;
}

static struct cell *cell_at(struct cell_matrices *matrices, size_t index)
{
    if (index == matrices->count) {
        matrices->cells =
            with_room(matrices->cells, &matrices->capacity, index, sizeof *matrices->cells);
        matrices->cells[matrices->count++] = (struct cell){0};
    }
    return &matrices->cells[index];
}

static void read_status(struct json_stream *stream, void *target, size_t index)
{
    const char *text = json_stream_text(stream);
    struct cell *cell = cell_at(target, index);
    if (is_null(text))
        return;
    size_t length = strlen(text);
    if (length > 2 && text[0] == '"' && text[length - 1] == '"')
        cell->status = cell_status_named(text + 1, length - 2);
    if (cell->status == CELL_ABSENT)
        json_stream_fail(stream, "%.40s is not a status", text);
}

static float read_figure(struct json_stream *stream)
{
    const char *text = json_stream_text(stream);
    float figure = NAN;
    if (!is_null(text) && !figure_read(text, &figure))
        json_stream_fail(stream, "'%.40s' is not a finite number, 0 or more", text);
    return figure;
}

static void read_value(struct json_stream *stream, void *target, size_t index)
{
    cell_at(target, index)->value = read_figure(stream);
}

static void read_uncertainty(struct json_stream *stream, void *target, size_t index)
{
    cell_at(target, index)->uncertainty = read_figure(stream);
}

static void read_label(struct json_stream *stream, void *target, size_t index)
{
    cell_at(target, index)->label =
        index_in(stream, json_stream_text(stream), (1U << CELL_LABEL_BITS) - 1);
}

static void read_turn(struct json_stream *stream, void *target, size_t index)
{
    struct cell_matrices *matrices = target;
    matrices->turns =
        with_room(matrices->turns, &matrices->turn_capacity, index, sizeof *matrices->turns);
    matrices->turns[index] = (uint16_t)index_in(stream, json_stream_text(stream), RUN_MOST_TURNS);
}

bool json_matrix_read_cells(struct json_stream *stream, const char *key, struct cell_matrices *out)
{
    static const struct {
        const char *key;
        read_entry *entry;
    } matrices[] = {{"status", read_status},
                    {"value", read_value},
                    {"uncertainty", read_uncertainty},
                    {"label", read_label},
                    {"turn", read_turn}};
    for (size_t i = 0; i < sizeof matrices / sizeof *matrices; i++)
        if (!strcmp(key, matrices[i].key)) {
            read_matrix(stream, &out->rows, matrices[i].entry, out);
            return true;
        }
    return false;
}

struct growing_paths {
    struct run_paths *paths;
    size_t pair_capacity, id_capacity;
};

static void read_class(struct json_stream *stream, void *target, size_t index)
{
    struct growing_paths *growing = target;
    struct run_paths *paths = growing->paths;
    const char *text = json_stream_text(stream);
    paths->class_of = with_room(paths->class_of, &growing->pair_capacity, index, 1);
    paths->class_of[index] = (int8_t)(!is_null(text) ? (int)index_in(stream, text, INT8_MAX) : -1);
}

void json_matrix_read_classes(struct json_stream *stream, struct matrix_rows *rows,
                              struct run_paths *out)
{
    out->class_of = allocate(1, sizeof *out->class_of);
    read_matrix(stream, rows, read_class, &(struct growing_paths){out, 1, 0});
}

static void read_uses(struct json_stream *stream, void *target, size_t index)
{
    struct growing_paths *growing = target;
    struct run_paths *paths = growing->paths;
    uint32_t used = paths->first_resource[index];
    json_stream_enter(stream, '[');
    while (json_stream_element(stream) && used < INT32_MAX) {
        paths->resource_ids =
            with_room(paths->resource_ids, &growing->id_capacity, used, sizeof(uint32_t));
        paths->resource_ids[used++] = index_in(stream, json_stream_text(stream), UINT32_MAX);
    }
    paths->first_resource =
        with_room(paths->first_resource, &growing->pair_capacity, index + 1, sizeof(uint32_t));
    paths->first_resource[index + 1] = used;
}

void json_matrix_read_uses(struct json_stream *stream, struct matrix_rows *rows,
                           struct run_paths *out)
{
    out->first_resource = allocate(1, sizeof *out->first_resource);
    out->resource_ids = allocate(1, sizeof *out->resource_ids);
    read_matrix(stream, rows, read_uses, &(struct growing_paths){out, 1, 1});
}

struct growing_pairs {
    struct pair *listed;
    size_t capacity;
};

static void read_peer(struct json_stream *stream, void *target, size_t index)
{
    struct growing_pairs *pairs = target;
    pairs->listed = with_room(pairs->listed, &pairs->capacity, index, sizeof *pairs->listed);
    pairs->listed[index].dst = index_in(stream, json_stream_text(stream), MAX_ENDPOINTS - 1);
}

void json_matrix_read_peers(struct json_stream *stream, struct pair_set *out)
{
    struct matrix_rows rows = {0};
    struct growing_pairs pairs = {allocate(1, sizeof *pairs.listed), 1};
    read_matrix(stream, &rows, read_peer, &pairs);
    *out = (struct pair_set){rows.count, rows.first, pairs.listed};
    for (uint32_t src = 0; src < rows.count; src++)
        for (size_t i = rows.first[src]; i < rows.first[src + 1]; i++) {
            uint32_t dst = pairs.listed[i].dst;
            pairs.listed[i].src = src;
            if (dst == src || dst >= rows.count ||
                (i > rows.first[src] && dst <= pairs.listed[i - 1].dst))
                json_stream_fail(stream, "the peers of %u are not other endpoints in rising order",
                                 src);
        }
    for (size_t i = 0; !stream->failed && i < pair_set_size(out); i++)
        if (pair_set_find(out, pair_reversed(pairs.listed[i])) == NO_PAIR)
            json_stream_fail(stream, "peers lists %u to %u, but not the way back",
                             pairs.listed[i].src, pairs.listed[i].dst);
}
