/* The order of a map's rows and columns: by rack, then by host, whatever the ranks were. */
#ifndef MESHBW_HTML_AXIS_H
#define MESHBW_HTML_AXIS_H

#include "report/run.h"

struct axis {
    uint32_t *endpoint_at; /* by position */
    uint32_t *position_of; /* by endpoint */
    /* An array of {"name", "first", "end"}, in positions. A rack is a leaf switch, a base block or
     * an NVLink domain that holds several whole hosts, but not all. */
    json_t *racks;
};

struct axis axis_of(const struct run *run);
void axis_free(struct axis *axis);

#endif
