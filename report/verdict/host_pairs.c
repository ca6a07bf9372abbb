/* Two hosts that fail each other on all their endpoints, and do well with the rest. */
#include <string.h>

#include "report/verdict/search.h"

/* More are a fault of the fabric. */
enum { MOST_HOST_PAIRS = 16 };

struct block {
    uint32_t bad, good;
};

/* Counts the cells from one host to each other. Returns whether any is bad. */
static bool count_blocks(struct search *search, const struct part *host, struct block *blocks)
{
    bool any = false;
    for (uint32_t i = 0; i < host->member_count; i++)
        any |= search->loads[host->members[i]].bad[0];
    if (!any)
        return false;
    memset(blocks, 0, search->parts->host_count * sizeof *blocks);
    search_enter(search, host, true);
    for (struct walk walk = {.search = search, .set = host, .side = SIDE_OUT}; walk_next(&walk);) {
        struct block *block = &blocks[search->parts->host_of[walk.pair.dst]];
        block->bad += walk.clue->mark == MARK_BAD;
        block->good += walk.clue->mark == MARK_GOOD;
    }
    search_enter(search, host, false);
    return true;
}

static void take_host_pair(struct search *search, struct pair hosts)
{
    const struct part *a = &search->parts->hosts[hosts.src], *b = &search->parts->hosts[hosts.dst];
    struct part both = {.member_count = a->member_count + b->member_count};
    both.members = allocate(both.member_count, sizeof *both.members);
    memcpy(both.members, a->members, a->member_count * sizeof *both.members);
    memcpy(both.members + a->member_count, b->members, b->member_count * sizeof *both.members);
    qsort(both.members, both.member_count, sizeof *both.members, parts_compare_ids);

    struct pool pool = {0};
    search_enter(search, &both, true);
    for (struct walk walk = {.search = search, .set = &both, .side = SIDE_INSIDE};
         walk_next(&walk);) {
        if (walk.clue->mark != MARK_BAD || parts_share_host(search->parts, walk.pair))
            continue;
        walk.clue->mark = MARK_EXPLAINED;
        pool_add(&pool, walk.pair, walk.clue->depth);
    }
    search_enter(search, &both, false);
    if (pool.seen)
        search_add(search, SCOPE_GROUP, SIDE_INSIDE, &both, &pool)->partial = true;
    free(both.members);
}

void search_host_pairs(struct search *search)
{
    const struct parts *parts = search->parts;
    if (parts->host_count == parts->endpoint_count)
        return;
    struct block *blocks = allocate(parts->host_count, sizeof *blocks);
    struct pair found[2 * MOST_HOST_PAIRS + 1];
    size_t count = 0, room = sizeof found / sizeof *found;
    for (uint32_t src = 0; src < parts->host_count && count < room; src++) {
        if (!count_blocks(search, &parts->hosts[src], blocks))
            continue;
        for (uint32_t dst = 0; dst < parts->host_count && count < room; dst++)
            if (blocks[dst].bad > 1 && !blocks[dst].good)
                found[count++] = (struct pair){src, dst};
    }
    free(blocks);
    if (!count || count == room)
        return;
    for (size_t i = 0; i < count; i++)
        take_host_pair(search, found[i]);
    search_count(search);
}
