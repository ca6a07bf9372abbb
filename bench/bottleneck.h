/* From which flows slowed each other to the groups of hosts that share a link. Pure. */
#ifndef MESHBW_BOTTLENECK_H
#define MESHBW_BOTTLENECK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct observed_flow {
    uint32_t src_host, dst_host, round;
    bool slowed; /* beside what it gets alone */
};

/*
 * Gives each host its group, from 0, or -1 if it is in none, and returns the number of groups.
 * That is 0 unless the groups explain most of the slowed flows.
 */
int bottleneck_find(const struct observed_flow *flows, size_t count, uint32_t host_count,
                    uint32_t round_count, int *group_of);

#endif
