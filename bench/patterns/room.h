/* Dividing the buffers among the flows that meet at an endpoint. */
#ifndef MESHBW_PATTERNS_ROOM_H
#define MESHBW_PATTERNS_ROOM_H

#include "bench/runner.h"

/* The most flows that leave or reach one endpoint, or one team. Pings take no room. */
uint32_t room_sharers(const struct attempt *flows, size_t count, uint32_t endpoint_count);
/* How many times its send buffer a receive buffer must be, for so many flows of this span. */
uint32_t room_receive_factor(const struct options *options, enum span span, uint32_t sharers);
/* Sizes and places the flows of a turn, and reorders them. */
void room_divide(const struct runner *runner, struct attempt *flows, size_t count);

#endif
