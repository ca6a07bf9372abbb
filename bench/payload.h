/* Filling and checking a flow's data, wherever it lies. */
#ifndef MESHBW_PAYLOAD_H
#define MESHBW_PAYLOAD_H

#include "bench/station.h"

/* Fills the source with the flow's pattern, and the destination with another. */
bool payload_arm(const struct station *station, const struct flow_order *order,
                 struct error *error);
/* At the destination: checks all that the timed messages wrote. */
bool payload_check(const struct station *station, const struct flow_order *order,
                   struct error *error);

#endif
