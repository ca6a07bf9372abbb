/* Reads the file of --limits. */
#ifndef MESHBW_LIMITS_FILE_H
#define MESHBW_LIMITS_FILE_H

#include "report/run.h"
#include "report/why.h"

/*
 * {"file", "rows": [{"line", "test", "transport", "path", "model", "min", "max", "unit"}]}, less
 * what a row leaves empty. `unit` is GB/s or us, with the bounds converted. NULL on error.
 */
json_t *limits_file_read(const char *path, char why[WHY_BYTES]);

#endif
