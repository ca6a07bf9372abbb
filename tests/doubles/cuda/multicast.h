/* Multicast objects. Each is an allocation, whose data says what every member has bound to it. */
#ifndef MESHBW_DOUBLE_MULTICAST_H
#define MESHBW_DOUBLE_MULTICAST_H

#include "address.h"
#include "allocation.h"

#pragma GCC visibility push(hidden)

/* Blocks until every device has been added. */
void team_await_members(const struct allocation *object);

/*
 * What each member has bound at a multicast range. Returns how many members there are, or 0 unless
 * `gpu` is one, has that access, and every one of them has memory there.
 */
int team_views(CUdeviceptr address, size_t bytes, int gpu, CUmemAccess_flags access,
               struct view out[MAX_GPUS]);

#pragma GCC visibility pop

#endif
