/* Reads the matrices of run.json. Keys may come in any order, so sizes are checked afterwards. */
#ifndef MESHBW_JSON_MATRIX_H
#define MESHBW_JSON_MATRIX_H

#include "report/json_stream.h"
#include "report/run.h"

/* The layout that several matrices share. Row r holds the entries [first[r], first[r + 1]). */
struct matrix_rows {
    uint32_t count;
    size_t *first; /* NULL until one has been read; the owner frees it */
};

/* A test's matrices, as cells. */
struct cell_matrices {
    struct matrix_rows rows;
    uint16_t *turns; /* NULL unless the test is loaded */
    size_t turn_capacity;
    struct cell *cells; /* labels are the file's numbers, and a null figure is NAN */
    size_t count, capacity;
};

/* False, having read nothing, unless `key` names one of a test's matrices. */
bool json_matrix_read_cells(struct json_stream *stream, const char *key, struct cell_matrices *out);
/* These fill class_of; and first_resource with resource_ids. */
void json_matrix_read_classes(struct json_stream *stream, struct matrix_rows *rows,
                              struct run_paths *out);
void json_matrix_read_uses(struct json_stream *stream, struct matrix_rows *rows,
                           struct run_paths *out);
/* Lists the pairs, each row in rising order, for as many endpoints as there are rows. */
void json_matrix_read_peers(struct json_stream *stream, struct pair_set *out);
/* Whether the rows have an entry for each pair of the set, and no more. */
bool matrix_rows_match(const struct matrix_rows *rows, const struct pair_set *pairs);

#endif
