/* What has been read of a run.json. It becomes a run at the end, since tools may sort the keys. */
#ifndef MESHBW_RUN_JSON_PARTS_H
#define MESHBW_RUN_JSON_PARTS_H

#include "report/json_matrix.h"

struct stored_test {
    json_t *members; /* a matrix is there as null */
    struct cell_matrices matrices;
};

struct run_parts {
    struct json_stream stream;
    json_t *members; /* large ones are there as null */
    struct pair_set peers;
    struct run_paths paths; /* the matrices alone */
    struct matrix_rows path_rows;
    struct stored_test *tests;
    size_t test_count, test_capacity;
};

/* Checks that the parts fit each other, and takes those that it needs. NULL sets stream.why. */
struct run *run_from_parts(struct run_parts *parts);

#endif
