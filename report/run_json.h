/* Writes run.json, as run.schema.json describes it. */
#ifndef MESHBW_RUN_JSON_H
#define MESHBW_RUN_JSON_H

#include <stdio.h>

#include "report/run.h"

/* Errors are left in the stream, for ferror(). */
void run_json_write(FILE *out, const struct run *run);

#endif
