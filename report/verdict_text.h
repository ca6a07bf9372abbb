/* The verdict as a person reads it. */
#ifndef MESHBW_VERDICT_TEXT_H
#define MESHBW_VERDICT_TEXT_H

#include <stdio.h>

#include "report/run.h"

/* The run has been judged. */
void verdict_print(FILE *out, const struct run *run);
/* Notes first, then faults. */
void verdict_print_findings(FILE *out, const json_t *findings);
void verdict_print_not_judged(FILE *out, const json_t *coverage);

#endif
