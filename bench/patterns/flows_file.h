/* The CSV file of --flows. */
#ifndef MESHBW_PATTERNS_FLOWS_FILE_H
#define MESHBW_PATTERNS_FLOWS_FILE_H

#include "report/run.h"
#include "report/why.h"

/* Sets each flow's entry of `turns`, which is by the pair's number and starts zeroed. */
bool flows_file_read(const char *path, const struct run *run, uint16_t *turns, char why[WHY_BYTES]);

#endif
