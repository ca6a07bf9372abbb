/* The curves of --sweep, as a person reads them. */
#ifndef MESHBW_SWEEP_TEXT_H
#define MESHBW_SWEEP_TEXT_H

#include <stdio.h>

#include "report/run.h"

/* Prints nothing for a test that was not swept. */
void sweep_print(FILE *out, const struct run *run, const struct run_test *test);

#endif
