/*
 * The model: flows that leave a group, or enter it, are slowed when enough of them do so in one
 * round, and flows within it are not.
 */
#include "bench/bottleneck.h"

#include <stdlib.h>
#include <string.h>

#include "report/alloc.h"

enum {
    /* Among this few hosts a flow often crosses alone, and is not slowed: try every group. */
    FEW_HOSTS = 12,
    REFINEMENTS = 3,
    MISS_COST = 2, /* of a flow that the model gets wrong, where one that it explains earns 1 */
};
/* Of the slowed flows. */
static const double EXPLAINED_SHARE = 0.8;

struct search {
    const struct observed_flow *flows;
    uint32_t host_count, round_count;
    size_t *first; /* a host's flows, either way, are by_host[first[h]] up to the next host's */
    uint32_t *by_host;
    int *group_of;
    bool *inside;            /* by host: the group on trial */
    uint32_t (*crossing)[2]; /* by round, then leaving or entering */
    long *gain;              /* by the number of flows that cross together */
};

static void index_flows(struct search *search, size_t count)
{
    search->first = allocate(search->host_count + 2, sizeof *search->first);
    search->by_host = allocate(2 * count, sizeof *search->by_host);
    for (size_t i = 0; i < count; i++) {
        search->first[search->flows[i].src_host + 2]++;
        search->first[search->flows[i].dst_host + 2]++;
    }
    for (uint32_t host = 0; host < search->host_count; host++)
        search->first[host + 2] += search->first[host + 1];
    for (uint32_t i = 0; i < count; i++) {
        search->by_host[search->first[search->flows[i].src_host + 1]++] = i;
        search->by_host[search->first[search->flows[i].dst_host + 1]++] = i;
    }
}

static uint32_t other_end(const struct observed_flow *flow, uint32_t host)
{
    return flow->src_host == host ? flow->dst_host : flow->src_host;
}

/* How well the group on trial fits the model. Above 0 for a group worth reporting. */
static long score(const struct search *search)
{
    memset(search->crossing, 0, search->round_count * sizeof *search->crossing);
    memset(search->gain, 0, (search->host_count + 1) * sizeof *search->gain);
    long within[2] = {0}; /* by slowed or not, each counted from both ends */
    for (int pass = 0; pass < 2; pass++)
        for (uint32_t host = 0; host < search->host_count; host++)
            for (size_t i = search->first[host];
                 search->inside[host] && i < search->first[host + 1]; i++) {
                const struct observed_flow *flow = &search->flows[search->by_host[i]];
                uint32_t *crossing = &search->crossing[flow->round][flow->dst_host == host];
                if (search->inside[other_end(flow, host)])
                    within[flow->slowed] += pass;
                else if (pass == 0)
                    *crossing += *crossing < search->host_count;
                else
                    search->gain[*crossing] += flow->slowed ? 1 : -MISS_COST;
            }
    long best = 0;
    for (long together = search->host_count, sum = 0; together >= 2; together--) {
        sum += search->gain[together];
        best = sum > best ? sum : best;
    }
    return within[0] > 3 * within[1] ? best - MISS_COST * within[1] / 2 : 0;
}

/* The lowest bit stands for `seed`, as all hosts before it have had their turn. */
static long try_every_group(const struct search *search, uint32_t seed)
{
    long best = 0;
    uint32_t best_members = 0, limit = 1U << (search->host_count - seed);
    for (uint32_t members = 1; members <= limit + 1; members += 2) {
        /* One turn more leaves the best group on trial. */
        uint32_t chosen = members < limit ? members : best_members;
        bool free_hosts = true;
        for (uint32_t host = 0; host < search->host_count; host++) {
            search->inside[host] = host >= seed && chosen >> (host - seed) & 1;
            free_hosts &= !search->inside[host] || search->group_of[host] < 0;
        }
        long fit = free_hosts ? score(search) : 0;
        if (fit > best)
            best = fit, best_members = chosen;
    }
    return best;
}

/* A host belongs where its flows are slowed less than half as often as elsewhere. */
static bool belongs(const struct search *search, uint32_t host)
{
    size_t flows[2] = {0}, slowed[2] = {0}; /* by inside or not */
    for (size_t i = search->first[host]; i < search->first[host + 1]; i++) {
        const struct observed_flow *flow = &search->flows[search->by_host[i]];
        flows[search->inside[other_end(flow, host)]]++;
        slowed[search->inside[other_end(flow, host)]] += flow->slowed;
    }
    return flows[1] && 2 * slowed[1] * flows[0] < slowed[0] * flows[1];
}

/* Starts from the hosts whose flows with the seed were not slowed. */
static long grow_group(const struct search *search, uint32_t seed)
{
    memset(search->inside, 0, search->host_count * sizeof *search->inside);
    search->inside[seed] = true;
    for (int slowed = 0; slowed < 2; slowed++)
        for (size_t i = search->first[seed]; i < search->first[seed + 1]; i++) {
            const struct observed_flow *flow = &search->flows[search->by_host[i]];
            if (flow->slowed == slowed && search->group_of[other_end(flow, seed)] < 0)
                search->inside[other_end(flow, seed)] = !slowed;
        }
    for (int turn = 0; turn < REFINEMENTS; turn++)
        for (uint32_t host = 0; host < search->host_count; host++)
            if (host != seed && search->group_of[host] < 0)
                search->inside[host] = belongs(search, host);
    return score(search);
}

static bool explains_most(const struct observed_flow *flows, size_t count, const int *group_of)
{
    size_t slowed = 0, explained = 0;
    for (const struct observed_flow *flow = flows; flow < flows + count; flow++) {
        slowed += flow->slowed;
        explained += flow->slowed && group_of[flow->src_host] != group_of[flow->dst_host];
    }
    return (double)explained >= EXPLAINED_SHARE * (double)slowed;
}

int bottleneck_find(const struct observed_flow *flows, size_t count, uint32_t host_count,
                    uint32_t round_count, int *group_of)
{
    struct search search = {
        .flows = flows,
        .host_count = host_count,
        .round_count = round_count,
        .group_of = group_of,
        .inside = allocate(host_count, sizeof *search.inside),
        .crossing = allocate(round_count, sizeof *search.crossing),
        .gain = allocate(host_count + 1, sizeof *search.gain),
    };
    index_flows(&search, count);
    memset(group_of, -1, host_count * sizeof *group_of);
    int group_count = 0;
    /* Each seed costs a walk over the flows, so a matrix with no groups in it is given up. */
    for (uint32_t seed = 0, misses = 0; seed < host_count && misses < FEW_HOSTS; seed++) {
        if (group_of[seed] >= 0)
            continue;
        if ((host_count <= FEW_HOSTS ? try_every_group : grow_group)(&search, seed) <= 0) {
            misses++;
            continue;
        }
        for (uint32_t host = 0; host < host_count; host++)
            if (search.inside[host])
                group_of[host] = group_count;
        group_count++;
    }
    free(search.first);
    free(search.by_host);
    free(search.inside);
    free(search.crossing);
    free(search.gain);
    if (explains_most(flows, count, group_of))
        return group_count;
    memset(group_of, -1, host_count * sizeof *group_of);
    return 0;
}
