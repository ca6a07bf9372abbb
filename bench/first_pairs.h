/* The pairs that a run with --peers starts with: a few for each endpoint. */
#ifndef MESHBW_FIRST_PAIRS_H
#define MESHBW_FIRST_PAIRS_H

#include "bench/session.h"

/* Lists them in the run, unless the user's number of partners makes a full mesh. */
bool first_pairs_choose(struct session *session, struct error *error);

#endif
