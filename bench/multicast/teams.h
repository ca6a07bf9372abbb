/*
 * The far ends of a round's multicast flows, from rank 0. Such a flow is a job within its sender.
 * Every member of its team is a destination, whose data is spoiled and checked from here.
 */
#ifndef MESHBW_MULTICAST_TEAMS_H
#define MESHBW_MULTICAST_TEAMS_H

#include "bench/round.h"

struct team;

/* Before COMMAND_BEGIN: forms the teams that are not formed. NULL for a round with no multicast. */
struct team *teams_gather(struct fleet *fleet, struct job *jobs, int count);
/* After COMMAND_ARM. */
void teams_arm(struct team *teams);
/* After COMMAND_FINISH. Frees them. */
void teams_check(struct team *teams);

#endif
