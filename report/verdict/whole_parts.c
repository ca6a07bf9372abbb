/* Finds the endpoints, hosts and groups whose every cell on some side is bad, the largest first. */
#include <stdlib.h>

#include "report/verdict/search.h"

/* The share of its cells that may be healthy. A large set must not swallow a few good members. */
static const double ENDPOINT_TOLERANCE = 0.1, SET_TOLERANCE = 0.01;

/* A cell must be this much deeper than its cause to need a second one. */
enum { LEAST_REST = DEPTH_SCALE / 10 };

/* An endpoint with more cells is not blamed for one of them, when other causes hide the rest. */
enum { FEW_CELLS = 3 };

static const enum side SIDES[] = {SIDE_OUT, SIDE_IN, SIDE_INSIDE};
enum { SIDE_COUNT = sizeof SIDES / sizeof *SIDES };

struct candidate {
    enum scope scope;
    struct part set;
    const struct group *group;
    uint32_t active; /* members */
    size_t order; /* settles ties: a host before a named group, and that before an inferred one */
    /* From weigh(). */
    unsigned sides;
    size_t gain;
    int depth[SIDE_COUNT], deepest[SIDE_COUNT];
};

struct candidates {
    struct candidate *items;
    size_t count;
};

/* Most sets are healthy, and their first member's cells show it. */
static bool is_worth_weighing(const struct search *search, const struct part *set, enum side side)
{
    struct walk walk = {.search = search, .set = set, .side = side};
    uint32_t first = 0;
    size_t good = 0, others = 0;
    while (walk_next(&walk) && (!first || walk.next_member == first)) {
        first = walk.next_member;
        *(walk.clue->mark == MARK_GOOD ? &good : &others) += 1;
    }
    return others && others >= good;
}

/* How deep a cell can be and still have only this cause. The pool is sorted. */
static int deepest_explained(const struct search *search, const struct pool *pool, size_t count)
{
    int depth = pool->cells[(count - 1) / 2].depth;
    int spread = depth - pool->cells[count / 4].depth;
    int margin = 6 * spread > depth / 4 ? 6 * spread : depth / 4;
    return depth + (margin > LEAST_REST ? margin : LEAST_REST) +
           search->evidence->noise[search->layer];
}

static bool is_wholly_bad(const struct search *search, uint32_t endpoint, int way)
{
    const struct load *load = &search->loads[endpoint];
    return load->bad[way] >= (1 - ENDPOINT_TOLERANCE) * load->measured[way];
}

/* Healthy endpoints receive slowly from slow senders, and share no fault for that. */
static bool is_far_end_at_fault(const struct walk *walk)
{
    bool sender = is_wholly_bad(walk->search, walk->pair.src, 0);
    bool receiver = is_wholly_bad(walk->search, walk->pair.dst, 1);
    return walk->side == SIDE_OUT ? receiver && !sender
                                  : walk->side == SIDE_IN && sender && !receiver;
}

/* The bad cells that this side of the candidate would explain; 0 if other cells speak against it.
 */
static size_t weigh_side(const struct search *search, struct candidate *candidate, int index)
{
    const struct walk start = {.search = search, .set = &candidate->set, .side = SIDES[index]};
    if (!is_worth_weighing(search, start.set, start.side))
        return 0;
    struct pool bad;
    bad.seen = 0;
    size_t total = 0, open = 0, firm = 0, far = 0, against = 0;
    for (struct walk walk = start; walk_next(&walk); total++) {
        open += walk.clue->mark != MARK_EXPLAINED;
        if (walk.clue->mark != MARK_BAD)
            continue;
        firm += !walk.clue->faint;
        far += is_far_end_at_fault(&walk);
        pool_add(&bad, walk.pair, walk.clue->depth);
    }
    if (total < 2 || 2 * bad.seen <= open || 2 * far > bad.seen ||
        (bad.seen == 1 && (!firm || total > FEW_CELLS)))
        return 0;
    size_t count = pool_sort(&bad);
    int depth = bad.cells[count / 2].depth;
    candidate->depth[index] = bad.cells[(count - 1) / 2].depth;
    candidate->deepest[index] = deepest_explained(search, &bad, count);
    bool is_rail = candidate->group && candidate->group->kind == GROUP_RAIL;
    for (struct walk walk = start; walk_next(&walk);)
        against += walk.clue->mark != MARK_UNSURE &&
                   !(is_rail && parts_share_host(search->parts, walk.pair)) &&
                   (walk.clue->mark != MARK_BAD || walk.clue->faint) &&
                   2 * walk.clue->depth < depth &&
                   walk.clue->depth + search->evidence->noise[search->layer] < depth;
    double tolerance = candidate->scope == SCOPE_ENDPOINT ? ENDPOINT_TOLERANCE : SET_TOLERANCE;
    return (double)against <= tolerance * (double)total ? bad.seen : 0;
}

static void weigh(struct search *search, struct candidate *candidate)
{
    search_enter(search, &candidate->set, true);
    candidate->sides = candidate->gain = 0;
    for (int i = 0; i < SIDE_COUNT; i++) {
        size_t gain = weigh_side(search, candidate, i);
        candidate->sides |= gain ? SIDES[i] : 0;
        candidate->gain += gain;
    }
    search_enter(search, &candidate->set, false);
    bool on_diagonal = search->evidence->pairs == &search->parts->diagonal;
    bool is_one_link = candidate->sides == SIDE_INSIDE && candidate->active < 3 && !on_diagonal;
    /* The way out of most of the cluster is the way into the rest, which is the smaller cause. */
    bool is_the_far_side = !(candidate->sides & SIDE_INSIDE) && candidate->active > 1 &&
                           2 * candidate->active > search->active;
    if (is_one_link || is_the_far_side || (candidate->active > 1 && candidate->gain < 2))
        candidate->gain = 0;
}

static void propose(struct search *search, struct candidates *list, enum scope scope,
                    struct part set, const struct group *group)
{
    struct candidate candidate = {.scope = scope, .set = set, .group = group, .order = list->count};
    bool has_bad = false;
    for (uint32_t i = 0; i < set.member_count; i++) {
        const struct load *load = &search->loads[set.members[i]];
        candidate.active += search_is_active(search, set.members[i]);
        has_bad |= scope == SCOPE_ENDPOINT ? 2 * load->bad[0] > load->measured[0] ||
                                                 2 * load->bad[1] > load->measured[1]
                                           : load->bad[0] || load->bad[1];
    }
    if (!has_bad || (scope != SCOPE_ENDPOINT && candidate.active < 2))
        return;
    weigh(search, &candidate);
    if (!candidate.gain)
        return;
    list->items = grow_by_one(list->items, list->count, sizeof *list->items);
    list->items[list->count++] = candidate;
}

/* `members` has room for every endpoint, and outlives the list. */
static void propose_islands(struct search *search, struct candidates *list, uint32_t *members)
{
    uint32_t count = search->parts->endpoint_count, *roots = search_islands(search);
    struct part *islands = parts_split(roots, count, count, members);
    for (uint32_t i = 0; i < count; i++)
        propose(search, list, SCOPE_GROUP, islands[i], nullptr);
    free(islands);
    free(roots);
}

static int by_merit(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    if (a->gain != b->gain)
        return a->gain > b->gain ? -1 : 1;
    if (a->active != b->active)
        return a->active < b->active ? -1 : 1;
    return a->order < b->order ? -1 : 1;
}

/* With only one other host, what this side sends is all that the other receives. */
static bool has_mirror(const struct search *search, const struct candidate *candidate)
{
    if (candidate->sides & SIDE_INSIDE)
        return false;
    if (candidate->scope == SCOPE_GROUP)
        return 2 * candidate->active == search->active;
    const uint32_t *host_of = search->parts->host_of;
    uint32_t own = host_of[candidate->set.members[0]], other = own;
    for (uint32_t i = 0; i < search->parts->endpoint_count; i++) {
        if (search->inside[i] || !search_is_active(search, i))
            continue;
        if (host_of[i] == own || (other != own && host_of[i] != other))
            return false;
        other = host_of[i];
    }
    return true;
}

/* A cell that is deeper than the cause keeps the rest of its depth, for another cause. */
static void take(struct search *search, const struct candidate *candidate)
{
    struct pool explained;
    explained.seen = 0;
    search_enter(search, &candidate->set, true);
    for (int i = 0; i < SIDE_COUNT; i++) {
        struct walk walk = {.search = search, .set = &candidate->set, .side = SIDES[i]};
        while (candidate->sides & SIDES[i] && walk_next(&walk)) {
            if (walk.clue->mark != MARK_BAD)
                continue;
            if (walk.clue->depth > candidate->deepest[i] && !walk.clue->faint) {
                walk.clue->depth = (int16_t)(walk.clue->depth - candidate->depth[i]);

                continue;
            }
            walk.clue->mark = MARK_EXPLAINED;
            pool_add(&explained, walk.pair, walk.clue->depth);
        }
    }
    struct cause *cause =
        search_add(search, candidate->scope, candidate->sides, &candidate->set, &explained);
    cause->group = candidate->group;
    cause->ambiguous = cause->cells == 1 || has_mirror(search, candidate);
    cause->avoid_count = cause->scope == SCOPE_FABRIC ? cause->member_count : 0;
    search_enter(search, &candidate->set, false);
}

/* One that has lost most of its cells to others waits until the rest have had their turn. */
static void take_best(struct search *search, struct candidates *list)
{
    for (int turn = 0; turn < 2 && list->count; turn++) {
        qsort(list->items, list->count, sizeof *list->items, by_merit);
        size_t waiting = 0;
        for (struct candidate *one = list->items; one < list->items + list->count; one++) {
            size_t promised = one->gain;
            weigh(search, one);
            if (one->gain && (turn || 2 * one->gain > promised))
                take(search, one);
            else if (one->gain)
                list->items[waiting++] = *one;
        }
        list->count = waiting;
    }
}

void search_whole_parts(struct search *search)
{
    const struct parts *parts = search->parts;
    uint32_t count = parts->endpoint_count;
    uint32_t *ids = allocate(2 * (size_t)count, sizeof *ids);
    struct candidates list = {0};
    for (uint32_t i = 0; i < count; i++) {
        ids[i] = i;
        propose(search, &list, SCOPE_ENDPOINT, (struct part){nullptr, &ids[i], 1}, nullptr);
    }
    for (uint32_t i = 0; i < parts->host_count; i++)
        propose(search, &list, SCOPE_HOST, parts->hosts[i], nullptr);
    propose(search, &list, SCOPE_FABRIC, (struct part){nullptr, ids, count}, nullptr);
    for (uint32_t i = 0; i < parts->groups->count; i++) {
        const struct group *group = &parts->groups->items[i];
        propose(search, &list, SCOPE_GROUP,
                (struct part){group->name, group->members, group->member_count}, group);
    }
    propose_islands(search, &list, ids + count);

    take_best(search, &list);
    if (search->found.count)
        search_join_cuts(search);
    free(list.items);
    free(ids);
}
