#include "report/verdict/search.h"

#include <stdlib.h>
#include <string.h>

#include "report/alloc.h"

void search_count(struct search *search)
{
    const struct pair_set *pairs = search->evidence->pairs;
    memset(search->loads, 0, pairs->endpoint_count * sizeof *search->loads);
    search->measured = search->bad = search->active = 0;
    for (struct pair_walk at = {.set = pairs}; pair_walk_next(&at);) {
        const struct clue *clue = search_clue_at(search, at.number);
        if (!clue)
            continue;
        bool bad = clue->mark == MARK_BAD;
        search->measured++;
        search->bad += bad;
        search->loads[at.pair.src].measured[0]++;
        search->loads[at.pair.src].bad[0] += bad;
        search->loads[at.pair.dst].measured[1]++;
        search->loads[at.pair.dst].bad[1] += bad;
    }
    for (uint32_t i = 0; i < pairs->endpoint_count; i++)
        search->active += search_is_active(search, i);
}

bool search_is_active(const struct search *search, uint32_t endpoint)
{
    return search->loads[endpoint].measured[0] || search->loads[endpoint].measured[1];
}

struct clue *search_clue(const struct search *search, struct pair pair)
{
    size_t number = pair_set_find(search->evidence->pairs, pair);
    return number == NO_PAIR ? nullptr : search_clue_at(search, number);
}

void search_enter(struct search *search, const struct part *set, bool entered)
{
    for (uint32_t i = 0; i < set->member_count; i++)
        search->inside[set->members[i]] = entered;
}

/* Pairs are listed both ways, so a member's row also names all that send to it. */
bool walk_next(struct walk *walk)
{
    const struct pair_set *pairs = walk->search->evidence->pairs;
    for (;;) {
        while (walk->at == walk->end) {
            if (walk->next_member == walk->set->member_count)
                return false;
            uint32_t member = walk->set->members[walk->next_member++];
            walk->at = pair_set_row(pairs, member);
            walk->end = pair_set_row(pairs, member + 1);
        }
        size_t number = walk->at++;
        struct pair pair = pair_in_row(pairs, walk->set->members[walk->next_member - 1], number);
        if (walk->search->inside[pair.dst] != (walk->side == SIDE_INSIDE))
            continue;
        walk->pair = walk->side == SIDE_IN ? pair_reversed(pair) : pair;
        walk->clue = walk->side == SIDE_IN ? search_clue(walk->search, walk->pair)
                                           : search_clue_at(walk->search, number);
        if (walk->clue)
            return true;
    }
}

void pool_add(struct pool *pool, struct pair pair, int depth)
{
    size_t place = reservoir_place(pool->seen++, POOL_SIZE);
    if (place < POOL_SIZE)
        pool->cells[place] = (struct pooled){pair, depth};
}

static int by_depth(const void *left, const void *right)
{
    const struct pooled *a = left, *b = right;
    if (a->depth != b->depth)
        return a->depth - b->depth;
    return a->pair.src != b->pair.src ? parts_compare_ids(&a->pair.src, &b->pair.src)
                                      : parts_compare_ids(&a->pair.dst, &b->pair.dst);
}

size_t pool_sort(struct pool *pool)
{
    size_t count = pool->seen < POOL_SIZE ? pool->seen : POOL_SIZE;
    qsort(pool->cells, count, sizeof *pool->cells, by_depth);
    return count;
}

struct cause *search_add(struct search *search, enum scope scope, unsigned sides,
                         const struct part *set, struct pool *pool)
{
    struct cause_list *found = &search->found;
    found->items = grow_by_one(found->items, found->count, sizeof *found->items);
    struct cause *cause = &found->items[found->count++];
    *cause =
        (struct cause){.scope = scope, .layer = search->layer, .sides = sides, .cells = pool->seen};
    cause->members = allocate(set->member_count, sizeof *cause->members);
    for (uint32_t i = 0; i < set->member_count; i++)
        if (scope == SCOPE_HOST || search_is_active(search, set->members[i]))
            cause->members[cause->member_count++] = set->members[i];

    size_t count = pool_sort(pool);
    uint32_t kept = cause->sample_count = count < MOST_SAMPLES ? (uint32_t)count : MOST_SAMPLES;
    for (uint32_t i = 0; i < kept; i++) {
        size_t rank = (i + (kept - 1) / 2) % kept;
        cause->samples[i] = pool->cells[(2 * rank + 1) * count / (2 * kept)].pair;
    }
    return cause;
}

struct cause *search_add_fabric(struct search *search, const bool *avoid, struct pool *pool)
{
    uint32_t count = search->parts->endpoint_count, avoided = 0;
    struct part all = {.members = allocate(count, sizeof *all.members)};
    for (uint32_t i = 0; i < count; i++)
        if (avoid[i])
            all.members[avoided++] = i;
    all.member_count = avoided;
    for (uint32_t i = 0; i < count; i++)
        if (!avoid[i])
            all.members[all.member_count++] = i;
    struct cause *cause = search_add(search, SCOPE_FABRIC, SIDE_INSIDE, &all, pool);
    cause->partial = true;
    cause->avoid_count = avoided;
    free(all.members);
    return cause;
}

struct cause_list causes_find(const struct parts *parts, const struct evidence *evidence)
{
    struct search search = {
        .parts = parts,
        .evidence = evidence,
        .loads = allocate(parts->endpoint_count, sizeof *search.loads),
        .inside = allocate(parts->endpoint_count, sizeof *search.inside),
    };
    bool has_bad[MAX_LAYERS] = {0};
    for (size_t i = 0, count = pair_set_size(evidence->pairs); i < count; i++)
        if (evidence->clues[i].mark == MARK_BAD)
            has_bad[evidence->clues[i].layer] = true;
    for (; search.layer < MAX_LAYERS; search.layer++) {
        if (!has_bad[search.layer])
            continue;
        search_count(&search);
        search_whole_parts(&search);
        search_leftovers(&search);
    }
    free(search.loads);
    free(search.inside);
    return search.found;
}

void causes_free(struct cause_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i].members);
    free(list->items);
}

static bool is_among(uint32_t endpoint, const uint32_t *ascending, uint32_t count)
{
    return bsearch(&endpoint, ascending, count, sizeof endpoint, parts_compare_ids);
}

bool cause_has_member(const struct cause *cause, uint32_t endpoint)
{
    uint32_t first_run = cause->scope == SCOPE_LINK ? 1 : cause->avoid_count;
    return is_among(endpoint, cause->members, first_run) ||
           is_among(endpoint, cause->members + first_run, cause->member_count - first_run);
}

bool cause_covers(const struct cause *cause, struct pair pair)
{
    bool src = cause_has_member(cause, pair.src), dst = cause_has_member(cause, pair.dst);
    if (pair.src == pair.dst)
        return src && cause->scope != SCOPE_LINK;
    if (cause->scope == SCOPE_LINK)
        return src && dst && (pair.src == cause->members[0] || cause->sides & SIDE_IN);
    return (src || dst) && cause->sides & (src && dst ? SIDE_INSIDE : src ? SIDE_OUT : SIDE_IN);
}
