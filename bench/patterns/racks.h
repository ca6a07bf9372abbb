/* Which rack each endpoint is in. */
#ifndef MESHBW_PATTERNS_RACKS_H
#define MESHBW_PATTERNS_RACKS_H

#include "report/groups.h"

/*
 * Racks are the topology's base blocks, else its leaf switches, else the NVLink domains: the first
 * of these that gives two or more. Fills `rack_of`, and returns their number, or 0.
 */
uint32_t racks_find(const struct groups *groups, uint32_t endpoint_count, uint32_t *rack_of);

#endif
