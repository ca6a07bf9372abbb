#include "bench/witness.h"

#include <stdlib.h>

/* Lower is better. Each term outweighs all that follow it. */
static uint64_t rank_witness(const struct runner *runner, const struct suspect_side *suspect,
                             uint32_t peer)
{
    const struct session *session = runner->session;
    const struct endpoint *endpoints = session->fleet.placement.endpoints;
    const struct port_side *other = &session->classes[suspect->class].sides[peer][!suspect->kind];
    uint32_t own = suspect->endpoint, last = suspect->last_witness;
    bool again = suspect->witness_count > 0;
    uint64_t terms[] = {
        session->fleet.workers[peer].state == WORKER_DEAD,
        other->strikes > 0,
        again && endpoints[peer].host == endpoints[last].host,
        peer + 1 != suspect->side->last_peer,
        (uint64_t)groups_distance(session->groups, own, peer),
        /* Hostfiles tend to follow the racks, so one of the two neighbours shares a switch. */
        again && (peer < own) == (last < own),
    };
    uint64_t rank = 0;
    for (size_t i = 0; i < sizeof terms / sizeof *terms; i++)
        rank = rank << 7 | terms[i];
    return rank * MAX_ENDPOINTS + abs(endpoints[peer].host - endpoints[own].host);
}

bool witness_choose(const struct runner *runner, struct suspect_side *suspect,
                    pair_test *is_eligible, struct pair *out)
{
    const struct pair_set *pairs = &runner->session->run->pairs;
    uint64_t best = UINT64_MAX;
    uint32_t chosen = 0;
    for (size_t i = pair_set_row(pairs, suspect->endpoint);
         i < pair_set_row(pairs, suspect->endpoint + 1); i++) {
        uint32_t peer = pair_set_at(pairs, i).dst;
        struct pair pair = pair_way(pair_set_at(pairs, i), suspect->kind == SIDE_RECEIVING);
        if (path_class_of(runner->map, pair) != suspect->class || !is_eligible(runner, pair) ||
            (suspect->witness_count && peer == suspect->last_witness))
            continue;
        uint64_t rank = rank_witness(runner, suspect, peer);
        if (rank < best)
            best = rank, chosen = peer, *out = pair;
    }
    if (best == UINT64_MAX)
        return false;
    suspect->last_witness = chosen;
    suspect->witness_count++;
    return true;
}
