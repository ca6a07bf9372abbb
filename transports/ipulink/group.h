/* The IPUs that this process drives, and their place in the job. */
#ifndef MESHBW_IPULINK_GROUP_H
#define MESHBW_IPULINK_GROUP_H

#include "transports/ipulink/poplar_calls.h"
#include "transports/ladder.h"
#include "transports/plugin.h"

struct group {
    const struct poplar_calls *poplar;
    struct poplar_device *device;
    struct device_facts facts;
    unsigned first, total; /* IPUs before these, and in the whole job */
};

/* Its instance is a group. */
extern const struct memory_ops group_memory;

/* As Poplar routes it. */
struct ladder group_ladder(const struct group *group);

/* Returns false, like fail(). */
bool group_fail(const struct poplar_failure *failure, struct error *error);

#endif
