/* One test's cells in a terminal. */
#ifndef MESHBW_TEXT_MATRIX_H
#define MESHBW_TEXT_MATRIX_H

#include <stdio.h>

#include "report/figure_text.h"
#include "report/summary.h"

/* A map of listed pairs would be nearly empty, so they have a matrix only when it is of figures. */
bool text_has_matrix(const struct run *run, const struct run_test *test);
/* Figures when the endpoints are few, and a heat map when they are many. */
void text_print_matrix(FILE *out, bool colour, const struct test_summary *summary);

#endif
