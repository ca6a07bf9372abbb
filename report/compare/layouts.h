/* Runs side by side, by path and pattern. docs/layouts.md describes the JSON. */
#ifndef MESHBW_COMPARE_LAYOUTS_H
#define MESHBW_COMPARE_LAYOUTS_H

#include "report/run.h"
#include "report/why.h"

/* The caller owns it. NULL if the runs' figures are not alike. `tolerance` is 0 for the default. */
json_t *layouts_compare(struct run *const *runs, size_t count, double tolerance,
                        char why[WHY_BYTES]);

#endif
