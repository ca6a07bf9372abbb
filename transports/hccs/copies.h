/* Flows that one NPU moves alone, through memory that it has mapped. */
#ifndef MESHBW_HCCS_COPIES_H
#define MESHBW_HCCS_COPIES_H

#include "transports/hccs/lane.h"

/* Whether the flow's engine can be used for it. */
bool copies_are_possible(const struct flow *flow, struct error *error);
/* Queues the batch that the lane has just taken. */
bool copies_queue(struct lane *lane, struct error *error);
enum poll_result copies_poll(struct lane *lane, uint64_t *device_ns, struct error *error);
void copies_describe(const struct flow *flow, struct route *out);

#endif
