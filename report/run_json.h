/* run.json, as run.schema.json describes it. */
#ifndef MESHBW_RUN_JSON_H
#define MESHBW_RUN_JSON_H

#include <stdio.h>

#include "report/run.h"
#include "report/why.h"

#define RUN_FILE "run.json"

/* Errors are left in the stream, for ferror(). */
void run_json_write(FILE *out, const struct run *run);
/* As incomplete, with no verdict and no cell's result: its cost does not grow as the run goes on.
 */
void run_json_write_outline(FILE *out, const struct run *run);
/* This file alone, in any layout and order of keys. */
struct run *run_json_read(const char *path, char why[WHY_BYTES]);
/* Reads only as far as it must. False for a file that cannot be read. */
bool run_json_says_incomplete(const char *path);

/* For the writer and the reader. A new object, without the keys that the format itself uses. */
json_t *run_json_other_keys(json_t *object);
/* The `shape` of this run's tests between endpoints. */
const char *run_json_pair_shape(const struct run *run);

#endif
