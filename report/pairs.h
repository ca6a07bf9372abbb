/* Which ordered pairs of endpoints a run has, and their numbers. */
#ifndef MESHBW_PAIRS_H
#define MESHBW_PAIRS_H

#include <stddef.h>
#include <stdint.h>

enum {
    MAX_MESH_ENDPOINTS = 4096, /* with every pair */
    MAX_ENDPOINTS = 32768,     /* with listed pairs */
};

#define NO_PAIR SIZE_MAX

struct pair {
    uint32_t src, dst;
};

/* Pairs are numbered by src and then dst. A full mesh numbers its diagonal too. */
struct pair_set {
    uint32_t endpoint_count;
    /* Both are NULL in a full mesh. The pairs from src are listed[first[src]] up to the next's. */
    size_t *first;
    struct pair *listed;
};

/* The pairs of `set`, if that is a list, and `added` both ways. Free it with pair_set_free(). */
struct pair_set pair_set_with(const struct pair_set *set, const struct pair *added, size_t count);
void pair_set_free(struct pair_set *set);
/* NO_PAIR where the set lacks it. */
size_t pair_set_find(const struct pair_set *set, struct pair pair);

/* The number of the first pair from `src`, which may be endpoint_count. */
static inline size_t pair_set_row(const struct pair_set *set, uint32_t src)
{
    return set->listed ? set->first[src] : (size_t)src * set->endpoint_count;
}

static inline size_t pair_set_size(const struct pair_set *set)
{
    return pair_set_row(set, set->endpoint_count);
}

static inline struct pair pair_set_at(const struct pair_set *set, size_t number)
{
    if (set->listed)
        return set->listed[number];
    return (struct pair){(uint32_t)(number / set->endpoint_count),
                         (uint32_t)(number % set->endpoint_count)};
}

static inline struct pair pair_reversed(struct pair pair)
{
    return (struct pair){pair.dst, pair.src};
}

#endif
