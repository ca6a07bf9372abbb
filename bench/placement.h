/* From what each rank sees to the cluster's hosts and endpoints. */
#ifndef MESHBW_PLACEMENT_H
#define MESHBW_PLACEMENT_H

#include "bench/message.h"

/* One kernel. Several hosts share its cores and memory when they are containers. */
struct machine {
    int cores; /* that any of its ranks may use */
    int endpoint_count;
    uint64_t memory_bytes;
};

struct host {
    char *name; /* unique: later hosts of the same name get #2, #3, ... */
    int machine;
    const struct survey *survey; /* of its first rank */
    int device_count;
};

struct endpoint {
    int rank, slot, host, machine;
    struct device device;
    const struct survey *survey; /* of its rank */
};

/* The endpoint whose worker drives this one: itself, unless it is in lockstep with others. */
static inline int endpoint_leader(const struct endpoint *endpoints, int id)
{
    return endpoints[id].device.in_lockstep ? id - endpoints[id].slot : id;
}

struct placement {
    int machine_count, host_count, endpoint_count;
    struct machine *machines;
    struct host *hosts;
    struct endpoint *endpoints; /* in rank order */
};

/* The surveys must outlive the placement. Free it even after a failure. */
bool placement_build(struct survey *const surveys[], int rank_count, bool share_devices,
                     struct placement *out, struct error *error);
void placement_free(struct placement *placement);

#endif
