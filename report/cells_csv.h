/* Writes cells.csv. Errors are left in the stream, for ferror(). */
#ifndef MESHBW_CELLS_CSV_H
#define MESHBW_CELLS_CSV_H

#include <stdio.h>

#include "report/run.h"

void cells_csv_write_header(FILE *out);
/* Always one line, or nothing where the test has no such cell. */
void cells_csv_write_row(FILE *out, const struct run *run, const struct run_test *test,
                         struct pair pair);
/* The header and every cell. */
void cells_csv_write(FILE *out, const struct run *run);

#endif
