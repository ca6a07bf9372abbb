/* A loaded test's turns in a terminal. */
#ifndef MESHBW_TEXT_TOTALS_H
#define MESHBW_TEXT_TOTALS_H

#include <stdio.h>

#include "report/run.h"

/* Prints nothing for another test. */
void text_print_totals(FILE *out, const struct run *run, const struct run_test *test);

#endif
