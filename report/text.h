/* A run as a person reads it in a terminal. */
#ifndef MESHBW_TEXT_H
#define MESHBW_TEXT_H

#include <stdio.h>

#include "report/run.h"

/* Colour is used only when `out` is a terminal and NO_COLOR is unset or empty. */
void text_print_run(FILE *out, const struct run *run);
/* Its last part alone: the notes and the verdict. */
void text_print_verdict(FILE *out, const struct run *run);
/* Prints outside text with its control characters made harmless. */
void text_print_safely(FILE *out, const char *text);

#endif
