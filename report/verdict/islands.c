/* Groups that the matrix itself shows, and the cuts between them. */
#include "report/verdict/search.h"

static uint32_t root_of(uint32_t *parents, uint32_t endpoint)
{
    while (parents[endpoint] != endpoint)
        endpoint = parents[endpoint] = parents[parents[endpoint]];
    return endpoint;
}

uint32_t *search_islands(const struct search *search)
{
    const struct evidence *evidence = search->evidence;
    uint32_t count = search->parts->endpoint_count, *roots = allocate(count, sizeof *roots);
    for (uint32_t i = 0; i < count; i++)
        roots[i] = i;
    for (struct pair_walk at = {.set = evidence->pairs}; pair_walk_next(&at);) {
        const struct clue *clue = search_clue_at(search, at.number);
        if (!clue || clue->mark != MARK_GOOD)
            continue;
        uint32_t a = root_of(roots, at.pair.src), b = root_of(roots, at.pair.dst);
        const struct clue *back = a == b ? nullptr : search_clue(search, pair_reversed(at.pair));
        if (back && back->mark == MARK_GOOD)
            roots[a > b ? a : b] = a > b ? b : a;
    }
    for (uint32_t i = 0; i < count; i++)
        roots[i] = root_of(roots, i);
    return roots;
}

static bool is_cut(const struct search *search, const struct cause *cause)
{
    return cause->layer == search->layer && cause->scope == SCOPE_GROUP &&
           cause->sides == SIDES_ACROSS;
}

void search_join_cuts(struct search *search)
{
    struct cause_list *found = &search->found;
    bool *behind = allocate(search->parts->endpoint_count, sizeof *behind);
    size_t cuts = 0, members = 0, cells = 0, kept = 0;
    struct pool samples = {0};
    for (const struct cause *cut = found->items; cut < found->items + found->count; cut++) {
        if (!is_cut(search, cut))
            continue;
        cuts++;
        cells += cut->cells;
        pool_add(&samples, cut->samples[0], search_clue(search, cut->samples[0])->depth);
        for (uint32_t i = 0; i < cut->member_count; i++) {
            members += !behind[cut->members[i]];
            behind[cut->members[i]] = true;
        }
    }
    if (cuts >= 2 && 2 * members > search->active) {
        for (size_t i = 0; i < found->count; i++)
            if (is_cut(search, &found->items[i]))
                free(found->items[i].members);
            else
                found->items[kept++] = found->items[i];
        found->count = kept;
        search_add_fabric(search, behind, &samples)->cells = cells;
    }
    free(behind);
}
