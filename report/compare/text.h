/* Comparisons as a person reads them. Each takes what `--format json` prints. */
#ifndef MESHBW_COMPARE_TEXT_H
#define MESHBW_COMPARE_TEXT_H

#include <jansson.h>
#include <stdio.h>

void comparisons_print(FILE *out, const json_t *verdict);
void layouts_print(FILE *out, const json_t *result);

#endif
