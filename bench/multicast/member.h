/* A worker's part in a multicast team. */
#ifndef MESHBW_MULTICAST_MEMBER_H
#define MESHBW_MULTICAST_MEMBER_H

#include "bench/station.h"

bool member_obey(struct station *station, struct team_order *order, struct team_answer *out,
                 struct error *error);

#endif
