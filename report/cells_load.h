/* Makes a run's cells from the rows of cells.csv. Both functions take `lines` over. */
#ifndef MESHBW_CELLS_LOAD_H
#define MESHBW_CELLS_LOAD_H

#include "report/lines.h"
#include "report/run.h"

/* For an incomplete run: the last row for a cell wins. Adds tests and pairs that the run lacks. */
bool cells_load_into(struct run *run, struct lines *lines, char why[WHY_BYTES]);
/* The run that a cells.csv describes alone. */
struct run *cells_load_alone(struct lines *lines, char why[WHY_BYTES]);

#endif
