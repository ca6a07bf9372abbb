#include "report/pairs.h"

#include <stdlib.h>

#include "report/alloc.h"

static int by_src_then_dst(const void *left, const void *right)
{
    const struct pair *a = left, *b = right;
    if (a->src != b->src)
        return a->src < b->src ? -1 : 1;
    return (a->dst > b->dst) - (a->dst < b->dst);
}

struct pair_set pair_set_with(const struct pair_set *set, const struct pair *added, size_t count)
{
    size_t total = set->listed ? pair_set_size(set) : 0;
    struct pair *pairs = allocate(total + 2 * count, sizeof *pairs);
    for (size_t i = 0; i < total; i++)
        pairs[i] = set->listed[i];
    for (size_t i = 0; i < count; i++) {
        pairs[total++] = added[i];
        pairs[total++] = pair_reversed(added[i]);
    }
    qsort(pairs, total, sizeof *pairs, by_src_then_dst);

    size_t *first = allocate((size_t)set->endpoint_count + 1, sizeof *first), kept = 0;
    for (size_t i = 0; i < total; i++)
        if (pairs[i].src != pairs[i].dst &&
            (!kept || by_src_then_dst(&pairs[kept - 1], &pairs[i]) != 0)) {
            pairs[kept++] = pairs[i];
            first[pairs[i].src + 1]++;
        }
    for (uint32_t src = 0; src < set->endpoint_count; src++)
        first[src + 1] += first[src];
    return (struct pair_set){set->endpoint_count, first, pairs};
}

void pair_set_free(struct pair_set *set)
{
    free(set->first);
    free(set->listed);
}

size_t pair_set_find(const struct pair_set *set, struct pair pair)
{
    size_t row = pair_set_row(set, pair.src);
    if (!set->listed)
        return row + pair.dst;
    const struct pair *found = bsearch(&pair, set->listed + row, set->first[pair.src + 1] - row,
                                       sizeof pair, by_src_then_dst);
    return found ? (size_t)(found - set->listed) : NO_PAIR;
}
