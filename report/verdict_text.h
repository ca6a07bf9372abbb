/* The verdict as a person reads it. */
#ifndef MESHBW_VERDICT_TEXT_H
#define MESHBW_VERDICT_TEXT_H

#include <stdio.h>

#include "report/run.h"

/* The run has been judged. */
void verdict_print(FILE *out, const struct run *run);

#endif
