/* A run from nvbandwidth's text or JSON. docs/logs.md has the rules. */
#ifndef MESHBW_NVBANDWIDTH_IMPORT_H
#define MESHBW_NVBANDWIDTH_IMPORT_H

#include "report/lines.h"
#include "report/run.h"

/* From a file's start, as lines_start() gives it. */
bool nvbandwidth_is_log(const char *start);
/* Takes `lines` over. */
struct run *nvbandwidth_import(struct lines *lines, char why[WHY_BYTES]);

#endif
