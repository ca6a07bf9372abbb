/* Flows that go by HCCL's send and receive, in which both ends take part. */
#ifndef MESHBW_HCCS_EXCHANGE_H
#define MESHBW_HCCS_EXCHANGE_H

#include "transports/hccs/lane.h"

/* The line in which an NPU's flows wait to put work on it. Starts zeroed. */
struct turns {
    struct lane *lanes; /* all of the NPU's */
    uint64_t tickets;
};

/* Sets going the batch that the lane has just taken. */
bool exchange_post(struct lane *lane, struct error *error);
enum poll_result exchange_poll(struct lane *lane, struct turns *turns, uint64_t *device_ns,
                               struct error *error);

#endif
