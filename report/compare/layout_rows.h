/* The figures of each layout, as rows with a value for each run. */
#ifndef MESHBW_COMPARE_LAYOUT_ROWS_H
#define MESHBW_COMPARE_LAYOUT_ROWS_H

#include "report/run.h"

/* An array, which the caller owns: shares of paths, then each test's figures, loaded ones last. */
json_t *layout_rows(struct run *const *runs, size_t count);
/* The pairs that fail in any test. A class that need not be joined has none. */
size_t layout_failed_pairs(const struct run *run);

#endif
