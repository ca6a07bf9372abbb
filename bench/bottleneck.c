/*
 * The model: flows that leave a group, or enter it, are slowed when enough of them do so in one
 * round, and flows within it are not. Either way across may be the narrow one.
 */
#include "bench/bottleneck.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report/alloc.h"

enum {
    /* Among this few nodes a flow often crosses alone, and is not slowed: try every group. */
    FEW_NODES = 12,
    REFINEMENTS = 3,
    MISS_COST = 2, /* of a flow that the model gets wrong, where one that it explains earns 1 */
};
/* Of the slowed flows. */
static const double EXPLAINED_SHARE = 0.8;

struct search {
    const struct observed_flow *flows;
    uint32_t node_count, round_count;
    uint32_t widest; /* the most flows in a round */
    size_t *first;   /* a node's flows, either way, are by_node[first[h]] up to the next node's */
    uint32_t *by_node;
    int *group_of;
    bool *inside;            /* by node: the group on trial */
    uint32_t (*crossing)[2]; /* by round, then leaving or entering */
    uint32_t (*slowed)[2];   /* of those */
    long (*gain)[2];         /* by the number of flows that cross together, then likewise */
};

static void index_flows(struct search *search, size_t count)
{
    search->first = allocate(search->node_count + 2, sizeof *search->first);
    search->by_node = allocate(2 * count, sizeof *search->by_node);
    for (size_t i = 0; i < count; i++) {
        search->first[search->flows[i].src + 2]++;
        search->first[search->flows[i].dst + 2]++;
    }
    for (uint32_t node = 0; node < search->node_count; node++)
        search->first[node + 2] += search->first[node + 1];
    for (uint32_t i = 0; i < count; i++) {
        search->by_node[search->first[search->flows[i].src + 1]++] = i;
        search->by_node[search->first[search->flows[i].dst + 1]++] = i;
    }
}

static uint32_t other_end(const struct observed_flow *flow, uint32_t node)
{
    return flow->src == node ? flow->dst : flow->src;
}

/* The gain of calling flows slowed from the best number of them on. */
static long best_threshold(const struct search *search, int enters)
{
    long best = 0;
    for (long together = search->widest, sum = 0; together >= 2; together--) {
        sum += search->gain[together][enters];
        best = sum > best ? sum : best;
    }
    return best;
}

/*
 * The flow that is timed longest has the link to itself once the others are done. That is believed
 * only where a whole round crosses: among fewer flows, chance would often look the same.
 */
static void excuse_last_flows(const struct search *search)
{
    for (uint32_t round = 0; round < search->round_count; round++)
        for (int enters = 0; enters < 2; enters++) {
            uint32_t crossing = search->crossing[round][enters];
            if (crossing == search->widest && search->slowed[round][enters] == crossing - 1)
                search->gain[crossing][enters] += MISS_COST;
        }
}

/* How well the group on trial fits the model. Above 0 for a group worth reporting. */
static long score(const struct search *search)
{
    memset(search->crossing, 0, search->round_count * sizeof *search->crossing);
    memset(search->slowed, 0, search->round_count * sizeof *search->slowed);
    memset(search->gain, 0, (search->widest + 1) * sizeof *search->gain);
    long within[2] = {0}; /* by slowed or not, each counted from both ends */
    for (int pass = 0; pass < 2; pass++)
        for (uint32_t node = 0; node < search->node_count; node++)
            for (size_t i = search->first[node];
                 search->inside[node] && i < search->first[node + 1]; i++) {
                const struct observed_flow *flow = &search->flows[search->by_node[i]];
                bool enters = flow->dst == node;
                uint32_t *crossing = &search->crossing[flow->round][enters];
                if (search->inside[other_end(flow, node)]) {
                    within[flow->slowed] += pass;
                } else if (pass == 0) {
                    ++*crossing;
                    search->slowed[flow->round][enters] += flow->slowed;
                } else {
                    search->gain[*crossing][enters] += flow->slowed ? 1 : -MISS_COST;
                }
            }
    excuse_last_flows(search);
    long best = best_threshold(search, 0) + best_threshold(search, 1);
    return within[0] > 3 * within[1] ? best - MISS_COST * within[1] / 2 : 0;
}

/* The lowest bit stands for `seed`, as all nodes before it have had their turn. */
static long try_every_group(const struct search *search, uint32_t seed)
{
    long best = 0;
    uint32_t best_members = 0, limit = 1U << (search->node_count - seed);
    for (uint32_t members = 1; members <= limit + 1; members += 2) {
        /* One turn more leaves the best group on trial. */
        uint32_t chosen = members < limit ? members : best_members;
        bool free_nodes = true;
        for (uint32_t node = 0; node < search->node_count; node++) {
            search->inside[node] = node >= seed && chosen >> (node - seed) & 1;
            free_nodes &= !search->inside[node] || search->group_of[node] < 0;
        }
        long fit = free_nodes ? score(search) : 0;
        if (fit > best)
            best = fit, best_members = chosen;
    }
    return best;
}

/* A node belongs where its flows are slowed less than half as often as elsewhere. */
static bool belongs(const struct search *search, uint32_t node)
{
    size_t flows[2] = {0}, slowed[2] = {0}; /* by inside or not */
    for (size_t i = search->first[node]; i < search->first[node + 1]; i++) {
        const struct observed_flow *flow = &search->flows[search->by_node[i]];
        flows[search->inside[other_end(flow, node)]]++;
        slowed[search->inside[other_end(flow, node)]] += flow->slowed;
    }
    return flows[1] && 2 * slowed[1] * flows[0] < slowed[0] * flows[1];
}

/* Starts from the nodes whose flows with the seed were not slowed. */
static long grow_group(const struct search *search, uint32_t seed)
{
    memset(search->inside, 0, search->node_count * sizeof *search->inside);
    search->inside[seed] = true;
    for (int slowed = 0; slowed < 2; slowed++)
        for (size_t i = search->first[seed]; i < search->first[seed + 1]; i++) {
            const struct observed_flow *flow = &search->flows[search->by_node[i]];
            if (flow->slowed == slowed && search->group_of[other_end(flow, seed)] < 0)
                search->inside[other_end(flow, seed)] = !slowed;
        }
    for (int turn = 0; turn < REFINEMENTS; turn++)
        for (uint32_t node = 0; node < search->node_count; node++)
            if (node != seed && search->group_of[node] < 0)
                search->inside[node] = belongs(search, node);
    return score(search);
}

static bool explains_most(const struct observed_flow *flows, size_t count, const int *group_of,
                          long total_fit)
{
    size_t slowed = 0, explained = 0;
    for (const struct observed_flow *flow = flows; flow < flows + count; flow++) {
        slowed += flow->slowed;
        explained += flow->slowed && group_of[flow->src] != group_of[flow->dst];
    }
    return fmin((double)explained, (double)total_fit) >= EXPLAINED_SHARE * (double)slowed;
}

int bottleneck_find(const struct observed_flow *flows, size_t count, uint32_t node_count,
                    uint32_t round_count, int *group_of)
{
    struct search search = {
        .flows = flows,
        .node_count = node_count,
        .round_count = round_count,
        .group_of = group_of,
        .inside = allocate(node_count, sizeof *search.inside),
        .crossing = allocate(round_count, sizeof *search.crossing),
        .slowed = allocate(round_count, sizeof *search.slowed),
    };
    for (size_t i = 0; i < count; i++)
        if (++search.crossing[flows[i].round][0] > search.widest)
            search.widest++;
    search.gain = allocate(search.widest + 1, sizeof *search.gain);
    index_flows(&search, count);
    memset(group_of, -1, node_count * sizeof *group_of);
    int group_count = 0;
    long total_fit = 0;
    /* Each seed costs a walk over the flows, so a matrix with no groups in it is given up. */
    for (uint32_t seed = 0, misses = 0; seed < node_count && misses < FEW_NODES; seed++) {
        if (group_of[seed] >= 0)
            continue;
        long fit = (node_count <= FEW_NODES ? try_every_group : grow_group)(&search, seed);
        if (fit <= 0) {
            misses++;
            continue;
        }
        for (uint32_t node = 0; node < node_count; node++)
            if (search.inside[node])
                group_of[node] = group_count;
        group_count++;
        total_fit += fit;
    }
    free(search.first);
    free(search.by_node);
    free(search.inside);
    free(search.crossing);
    free(search.slowed);
    free(search.gain);
    if (explains_most(flows, count, group_of, total_fit))
        return group_count;
    memset(group_of, -1, node_count * sizeof *group_of);
    return 0;
}
