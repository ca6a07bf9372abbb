/* A page must fit in a mail, whatever the run's size. */
#ifndef MESHBW_HTML_BUDGET_H
#define MESHBW_HTML_BUDGET_H

#include <jansson.h>

enum {
    PAGE_BYTES = 9000000, /* for its data */
    BUDGET_JSON_FLAGS = JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(7),
};

static inline size_t budget_cost(const json_t *data)
{
    return json_dumpb(data, nullptr, 0, BUDGET_JSON_FLAGS);
}

/* What `data` leaves of `bytes`. An eighth always stays, so that there are maps. */
static inline size_t budget_after(size_t bytes, const json_t *data)
{
    size_t cost = budget_cost(data);
    return cost < bytes - bytes / 8 ? bytes - cost : bytes / 8;
}

#endif
