/* Explains the bad cells that no whole part does: by a flaky endpoint, by links, or by the fabric.
 */
#include <limits.h>
#include <math.h>
#include <stdlib.h>

#include "report/verdict/search.h"

enum {
    LEAST_FLAKY_PEERS = 3,
    MOST_LINKS = 16,       /* more, and more than a quarter of the endpoints, are one fault */
    FEWEST_FOR_FABRIC = 6, /* and so are this many, if there are as many as endpoints */
};

static struct clue *bad_clue(const struct search *search, size_t number)
{
    struct clue *clue = search_clue_at(search, number);
    return clue && clue->mark == MARK_BAD ? clue : nullptr;
}

static bool is_bad(const struct clue *clue)
{
    return clue && clue->mark == MARK_BAD;
}

static void drop_faint(struct search *search)
{
    for (size_t i = 0, count = pair_set_size(search->evidence->pairs); i < count; i++) {
        struct clue *clue = bad_clue(search, i);
        if (clue && clue->faint)
            clue->mark = MARK_UNSURE;
    }
}

/* Whether bad cells that fell at random would rarely leave so many on any one endpoint. */
static bool stands_out(const struct search *search, const struct load *load, int way)
{
    double bad = load->bad[way], measured = load->measured[way];
    if (bad < LEAST_FLAKY_PEERS)
        return false;
    double elsewhere = (double)search->bad - load->bad[0] - load->bad[1];
    double rate = elsewhere / (double)search->measured;
    double ways = lgamma(measured + 1) - lgamma(bad + 1) - lgamma(measured - bad + 1);
    return elsewhere <= 0 || search->active * exp(ways + bad * log(rate)) < 0.05;
}

/* Its bad peers all lie beyond switches that some good peer does not need, or on one other host. */
static bool is_bad_only_far_away(const struct search *search, const struct part *set)
{
    const struct parts *parts = search->parts;
    int nearest_bad = INT_MAX, nearest_good = INT_MAX;
    uint32_t own_host = parts->host_of[set->members[0]], bad_host = own_host;
    bool one_host = true;
    for (enum side side = SIDE_OUT; side <= SIDE_IN; side++)
        for (struct walk walk = {.search = search, .set = set, .side = side}; walk_next(&walk);) {
            uint32_t host = parts->host_of[side == SIDE_OUT ? walk.pair.dst : walk.pair.src];
            int distance = groups_distance(parts->groups, walk.pair.src, walk.pair.dst);
            if (walk.clue->mark == MARK_GOOD && distance && distance < nearest_good)
                nearest_good = distance;
            if (!is_bad(walk.clue))
                continue;
            one_host &= host != own_host && (nearest_bad == INT_MAX || host == bad_host);
            bad_host = host;
            nearest_bad = distance < nearest_bad ? distance : nearest_bad;
        }
    return one_host || nearest_good < nearest_bad;
}

static void take_flaky(struct search *search, uint32_t endpoint)
{
    const struct part set = {nullptr, &endpoint, 1};
    unsigned sides = (stands_out(search, &search->loads[endpoint], 0) ? SIDE_OUT : 0) |
                     (stands_out(search, &search->loads[endpoint], 1) ? SIDE_IN : 0);
    if (!sides)
        return;
    struct pool pool = {0};
    search_enter(search, &set, true);
    bool is_far = is_bad_only_far_away(search, &set);
    for (enum side side = SIDE_OUT; side <= SIDE_IN; side++)
        for (struct walk walk = {.search = search, .set = &set, .side = side};
             sides & side && walk_next(&walk);) {
            if (!is_bad(walk.clue))
                continue;
            walk.clue->mark = MARK_EXPLAINED;
            pool_add(&pool, walk.pair, walk.clue->depth);
            search->loads[walk.pair.src].bad[0]--;
            search->loads[walk.pair.dst].bad[1]--;
            search->bad--;
        }
    search_enter(search, &set, false);
    struct cause *cause = search_add(search, SCOPE_ENDPOINT, sides, &set, &pool);
    cause->partial = true;
    cause->ambiguous = is_far;
}

static bool is_scattered(const struct search *search)
{
    size_t links = 0, most = search->active / 4 > MOST_LINKS ? search->active / 4 : MOST_LINKS;
    for (struct pair_walk at = {.set = search->evidence->pairs};
         links <= most && pair_walk_next(&at);)
        links +=
            bad_clue(search, at.number) &&
            (at.pair.src < at.pair.dst || !is_bad(search_clue(search, pair_reversed(at.pair))));
    return links > most || (links >= FEWEST_FOR_FABRIC && links >= search->active);
}

static uint32_t bad_cells_of(const struct search *search, uint32_t endpoint)
{
    return search->loads[endpoint].bad[0] + search->loads[endpoint].bad[1];
}

static void take_scattered(struct search *search)
{
    bool *avoid = allocate(search->parts->endpoint_count, sizeof *avoid);
    struct pool pool = {0};
    for (struct pair_walk at = {.set = search->evidence->pairs}; pair_walk_next(&at);) {
        struct clue *clue = bad_clue(search, at.number);
        if (!clue)
            continue;
        clue->mark = MARK_EXPLAINED;
        pool_add(&pool, at.pair, clue->depth);
        uint32_t src = at.pair.src, dst = at.pair.dst;
        if (!avoid[src] && !avoid[dst])
            avoid[bad_cells_of(search, src) > bad_cells_of(search, dst) ? src : dst] = true;
    }
    search_add_fabric(search, avoid, &pool);
    free(avoid);
}

static void take_link(struct search *search, struct pair pair, struct clue *clue)
{
    struct pool pool = {0};
    clue->mark = MARK_EXPLAINED;
    pool_add(&pool, pair, clue->depth);
    uint32_t ends[] = {pair.src, pair.dst};
    if (pair.src == pair.dst) {
        search_add(search, SCOPE_ENDPOINT, SIDE_INSIDE, &(struct part){nullptr, ends, 1}, &pool);
        return;
    }
    struct clue *back = search_clue(search, pair_reversed(pair));
    unsigned sides = is_bad(back) ? SIDES_ACROSS : SIDE_OUT;
    if (is_bad(back)) {
        back->mark = MARK_EXPLAINED;
        pool_add(&pool, pair_reversed(pair), back->depth);
    }
    search_add(search, SCOPE_LINK, sides, &(struct part){nullptr, ends, 2}, &pool)->ambiguous =
        search->loads[pair.src].measured[0] == 1 || search->loads[pair.dst].measured[1] == 1;
}

void search_leftovers(struct search *search)
{
    drop_faint(search);
    search_count(search);
    search_host_pairs(search);
    size_t first = search->found.count;
    for (uint32_t i = 0; search->bad && i < search->parts->endpoint_count; i++)
        take_flaky(search, i);
    /* Routes are chosen by destination, so one bad spine looks like several flaky endpoints. */
    for (size_t i = first; i < search->found.count; i++)
        search->found.items[i].ambiguous |= search->found.count - first > 1;
    if (!search->bad)
        return;
    if (search->evidence->pairs != &search->parts->diagonal && is_scattered(search)) {
        take_scattered(search);
        return;
    }
    for (struct pair_walk at = {.set = search->evidence->pairs}; pair_walk_next(&at);) {
        struct clue *clue = bad_clue(search, at.number);
        if (clue)
            take_link(search, at.pair, clue);
    }
}
