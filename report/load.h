/* Reading a stored run. */
#ifndef MESHBW_LOAD_H
#define MESHBW_LOAD_H

#include "report/run.h"
#include "report/why.h"

/*
 * `path` is a run's folder, its run.json, a cells.csv alone, or nvbandwidth's output. An incomplete
 * run takes its cells from the cells.csv beside it. The verdict is the stored one, or NULL, so
 * judge the run again.
 */
struct run *run_load(const char *path, char why[WHY_BYTES]);

#endif
