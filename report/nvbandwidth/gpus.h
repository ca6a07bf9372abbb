/* Makes a run's endpoints of the GPUs that a log names. Launches on the same GPUs share them. */
#ifndef MESHBW_NVBANDWIDTH_GPUS_H
#define MESHBW_NVBANDWIDTH_GPUS_H

#include "report/nvbandwidth/log.h"

#define NO_GPU UINT32_MAX

struct gpus {
    struct log *log;
    json_t *ids; /* by host, device, and how many earlier ranks share the device */
    size_t room;
};

/* How many GPUs the launch lists for such a test; 0 where its matrix alone can say. */
size_t gpus_listed(const struct log_launch *launch, bool multinode);
/*
 * The endpoint of each of a matrix's `count` ids, added to the run if new, or NO_GPU for a device
 * that no rank has. NULL sets the log's `why`. The caller frees it.
 */
uint32_t *gpus_find(struct gpus *gpus, const struct log_launch *launch, bool multinode,
                    uint32_t count);
/* Gives each error the endpoint that reported it, where the log says. False sets `why`. */
bool gpus_place_errors(struct gpus *gpus);

#endif
