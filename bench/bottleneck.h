/* From which flows slowed each other to the groups of nodes that share a link. Pure. */
#ifndef MESHBW_BOTTLENECK_H
#define MESHBW_BOTTLENECK_H

#include <stddef.h>
#include <stdint.h>

/* A node is a host, or an endpoint where the flows stay within hosts. */
struct observed_flow {
    uint32_t src, dst, round;
    bool slowed; /* beside what it gets alone */
};

/*
 * Gives each node its group, from 0, or -1 if it is in none, and returns the number of groups.
 * That is 0 unless the groups explain most of the slowed flows.
 */
int bottleneck_find(const struct observed_flow *flows, size_t count, uint32_t node_count,
                    uint32_t round_count, int *group_of);

#endif
