/* The pairs of a run with --peers: a few for each endpoint at first, and more around suspects. */
#ifndef MESHBW_WIDEN_H
#define MESHBW_WIDEN_H

#include "bench/runner.h"

/* Lists the run's first pairs, unless the user's number of partners makes a full mesh. */
bool widen_choose_first(struct session *session, struct error *error);
/*
 * Adds partners for each endpoint that has a bad cell and too few good ones to clear it. Returns
 * the new pairs as the test schedules them, for the caller to free. Their cells are CELL_ABSENT.
 */
struct pair *widen_around_suspects(struct runner *runner, size_t *count);

#endif
