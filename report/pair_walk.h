/* Visits the pairs of a set in order, with no division for each. */
#ifndef MESHBW_PAIR_WALK_H
#define MESHBW_PAIR_WALK_H

#include "report/pairs.h"

/* pair_set_at() without its division. */
static inline struct pair pair_in_row(const struct pair_set *set, uint32_t src, size_t number)
{
    return set->listed ? set->listed[number]
                       : (struct pair){src, (uint32_t)(number - pair_set_row(set, src))};
}

/* for (struct pair_walk at = {.set = pairs}; pair_walk_next(&at);) visits every pair. */
struct pair_walk {
    const struct pair_set *set;
    size_t visited, number;
    struct pair pair;
};

static inline bool pair_walk_next(struct pair_walk *walk)
{
    if (walk->visited == pair_set_size(walk->set))
        return false;
    walk->number = walk->visited++;
    if (walk->set->listed)
        walk->pair = walk->set->listed[walk->number];
    else if (walk->number && ++walk->pair.dst == walk->set->endpoint_count)
        walk->pair = (struct pair){walk->pair.src + 1, 0};
    return true;
}

#endif
