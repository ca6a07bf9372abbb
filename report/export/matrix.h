/* Tables for a spreadsheet, other than cells.csv. Errors in writing are left in the stream. */
#ifndef MESHBW_EXPORT_MATRIX_H
#define MESHBW_EXPORT_MATRIX_H

#include "report/run.h"
#include "report/why.h"

/* The test of this name as a square, or for "sweep" every curve. False writes nothing. */
bool export_matrix(FILE *out, const struct run *run, const char *name, char why[WHY_BYTES]);

#endif
