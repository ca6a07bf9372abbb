/* What a map holds each cell to, and when a difference is more than noise. */
#ifndef MESHBW_HTML_MAPS_H
#define MESHBW_HTML_MAPS_H

#include "report/compare/comparison.h"
#include "report/html/map.h"

/* Each gives an array with a map for each test, in about `bytes`. */
json_t *maps_of_run(const struct run *run, const struct axis *axis, size_t bytes);
json_t *maps_of_comparison(const struct comparison *comparison, const struct axis *axis,
                           size_t bytes);

#endif
