/* What the steps of causes_find() share. */
#ifndef MESHBW_VERDICT_SEARCH_H
#define MESHBW_VERDICT_SEARCH_H

#include "report/verdict/causes.h"
#include "report/verdict/tools.h"

/* One endpoint's cells in the layer. Index 0 is what it sends, and 1 what it receives. */
struct load {
    uint32_t measured[2], bad[2];
};

struct search {
    const struct parts *parts;
    const struct evidence *evidence;
    unsigned layer;     /* the one being explained */
    struct load *loads; /* by endpoint, from the last search_count() */
    uint32_t active;    /* endpoints that have a cell in the layer */
    size_t measured, bad;
    bool *inside; /* by endpoint: the set that is being walked */
    struct cause_list found;
};

/* A walk over the measured cells on one side of a set of endpoints. */
struct walk {
    const struct search *search;
    const struct part *set;
    enum side side;
    uint32_t next_member;
    size_t at, end;
    /* The cell that walk_next() found. */
    struct pair pair;
    struct clue *clue;
};

/* An even sample of any number of cells. */
enum { POOL_SIZE = 255 };
struct pool {
    size_t seen;
    struct pooled {
        struct pair pair;
        int depth;
    } cells[POOL_SIZE];
};

void search_count(struct search *search);
bool search_is_active(const struct search *search, uint32_t endpoint);
/* These two give NULL unless the pair was measured in the layer. */
static inline struct clue *search_clue_at(const struct search *search, size_t number)
{
    struct clue *clue = &search->evidence->clues[number];
    return clue->mark != MARK_NONE && clue->layer == search->layer ? clue : nullptr;
}
struct clue *search_clue(const struct search *search, struct pair pair);
/* A set must be entered while it is walked. */
void search_enter(struct search *search, const struct part *set, bool entered);
bool walk_next(struct walk *walk);
void pool_add(struct pool *pool, struct pair pair, int depth);
/* Orders it by depth, and returns how many cells it holds. */
size_t pool_sort(struct pool *pool);
/* Adds a cause that explains the pool's cells, with a copy of the members. */
struct cause *search_add(struct search *search, enum scope scope, unsigned sides,
                         const struct part *set, struct pool *pool);
/* Adds a fault in some of the cells of the whole layer. `avoid` is by endpoint. */
struct cause *search_add_fabric(struct search *search, const bool *avoid, struct pool *pool);

/*
 * For each endpoint, the first of its island: those that pairs which are good both ways join, as
 * behind one switch. The caller frees it.
 */
uint32_t *search_islands(const struct search *search);
/* When most of the cluster lies behind bad uplinks, what joins those uplinks is the one cause. */
void search_join_cuts(struct search *search);

/* Takes the bad cells of two hosts with several endpoints, where they have no good one. */
void search_host_pairs(struct search *search);

/* The two steps: parts that are bad as a whole, and then the cells that are left. */
void search_whole_parts(struct search *search);
void search_leftovers(struct search *search);

#endif
