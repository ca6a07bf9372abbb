/* Giving a run's loaded tests their flows, and reading them back. */
#ifndef MESHBW_PATTERNS_DECLARE_H
#define MESHBW_PATTERNS_DECLARE_H

#include "bench/runner.h"

/* Draws the flows that a resumed run does not have already, and makes the buffers fit them. */
bool declare_flows(struct session *session, char why[WHY_BYTES]);

/* A test's flows, as attempts that have their pair and kind. */
struct turn_list {
    uint32_t count;
    size_t *first; /* turn t, from 0, is flows[first[t]] up to flows[first[t + 1]] */
    struct attempt *flows;
};

/* Of the plan's test of this number, with those that only load the links. */
struct turn_list declare_list_turns(const struct session *session, int test);
void turn_list_free(struct turn_list *list);

#endif
