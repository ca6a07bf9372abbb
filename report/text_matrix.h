/* One test's cells in a terminal. */
#ifndef MESHBW_TEXT_MATRIX_H
#define MESHBW_TEXT_MATRIX_H

#include <stdio.h>

#include "report/summary.h"

enum { TEXT_COLUMNS = 100 };

struct figure {
    char text[48];
};

/* Four significant digits, with no exponent. */
struct figure text_figure(double value);
/* Figures when the endpoints are few, and a heat map when they are many. */
void text_print_matrix(FILE *out, bool colour, const struct test_summary *summary);

#endif
