/* More pairs around the suspects of a run with --peers. */
#ifndef MESHBW_WIDEN_H
#define MESHBW_WIDEN_H

#include "bench/runner.h"

/*
 * Adds partners for each endpoint that has a bad cell and too few good ones to clear it. Returns
 * the new pairs as the test schedules them, for the caller to free. Their cells are CELL_ABSENT.
 */
struct pair *widen_around_suspects(struct runner *runner, size_t *count);

#endif
