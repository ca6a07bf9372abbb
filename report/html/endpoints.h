/*
 * What a page knows of endpoints. Each fact is a column: {"values", "of"}, where `of` indexes
 * `values` by endpoint, and is left out when all have the same value.
 */
#ifndef MESHBW_HTML_ENDPOINTS_H
#define MESHBW_HTML_ENDPOINTS_H

#include "report/html/axis.h"

/* The columns "host" and "device", and the axis: "order" and "racks". */
json_t *endpoints_json(const struct run *run, const struct axis *axis);
/* {"columns", "left_out"}: columns by the fact's key, and the keys that do not fit in `bytes`. */
json_t *endpoints_inventory(const struct run *run, size_t bytes);

#endif
