#include "bench/patterns/draw.h"

#include <stdlib.h>

#include "kernels/pattern.h"
#include "report/alloc.h"
#include "report/verdict/parts.h"

enum {
    RANDOM_TURNS = 3,
    SHUFFLES = 1000, /* about one in twenty repeats no pair of two earlier turns */
    INCAST_SENDERS = 8,
    RACK_TARGETS = 8,
};

struct pen {
    const struct drawing *drawing;
    uint32_t count; /* of endpoints */
    uint32_t turn;
    uint64_t draws;
    enum fitness least;
    size_t flows;
    bool lacks_pair;
};

static uint32_t random_below(struct pen *pen, uint32_t bound)
{
    return (uint32_t)(pattern_key(pen->drawing->seed, pen->draws++) % bound);
}

/* The endpoints in random order. The caller frees them. */
static uint32_t *shuffled(struct pen *pen)
{
    uint32_t *order = allocate(pen->count, sizeof *order);
    for (uint32_t i = 0; i < pen->count; i++) {
        uint32_t place = random_below(pen, i + 1);
        order[i] = order[place];
        order[place] = i;
    }
    return order;
}

static size_t number_of(const struct pen *pen, uint32_t src, uint32_t dst)
{
    return pair_set_find(pen->drawing->pairs, (struct pair){src, dst});
}

static bool is_taken(const struct pen *pen, uint32_t src, uint32_t dst)
{
    size_t number = number_of(pen, src, dst);
    return src == dst || (number != NO_PAIR && pen->drawing->turns[number]);
}

static void add(struct pen *pen, uint32_t src, uint32_t dst)
{
    size_t number = number_of(pen, src, dst);
    pen->lacks_pair |= number == NO_PAIR;
    if (number == NO_PAIR || is_taken(pen, src, dst))
        return;
    pen->drawing->turns[number] = (uint16_t)pen->turn;
    pen->flows++;
}

/* ---- Fixed patterns ---- */

/* An endpoint connects to MAX_PEERS at once, so in a larger mesh it takes the nearest by id. */
static void draw_fans(struct pen *pen, enum pattern pattern)
{
    const struct pair_set *pairs = pen->drawing->pairs;
    uint32_t first_turn = pen->turn;
    for (size_t i = 0; i < pair_set_size(pairs); i++) {
        struct pair pair = pair_set_at(pairs, i);
        uint32_t ahead = (pair.dst + pen->count - pair.src) % pen->count;
        if (!pairs->listed && ahead > MAX_PEERS / 2 && pen->count - ahead > MAX_PEERS / 2)
            continue;
        if (pattern != PATTERN_ALL_TO_ALL)
            pen->turn = first_turn + (pattern == PATTERN_FAN_IN ? pair.dst : pair.src);
        add(pen, pair.src, pair.dst);
    }
}

static void draw_shift(struct pen *pen, uint32_t distance)
{
    for (uint32_t i = 0; i < pen->count; i++)
        add(pen, i, (i + distance) % pen->count);
}

static void draw_within(struct pen *pen, bool one_of_a_host)
{
    uint32_t *seen = allocate(pen->count, sizeof *seen);
    for (uint32_t i = 0; i < pen->count; i++, pen->flows++)
        pen->drawing->turns[i] =
            (uint16_t)(pen->turn + (one_of_a_host ? seen[pen->drawing->host_of[i]]++ : 0));
    free(seen);
}

/* ---- Racks ---- */

static void draw_rack_to_racks(struct pen *pen, const struct part *racks, const struct part *from)
{
    for (const struct part *to = racks; to < racks + pen->drawing->rack_count; to++) {
        for (uint32_t i = 0; to != from && i < from->member_count && i < to->member_count; i++)
            add(pen, from->members[i], to->members[i]);
        pen->turn += to != from;
    }
}

static void draw_device_to_racks(struct pen *pen, const struct part *racks, const struct part *from,
                                 uint32_t place)
{
    for (const struct part *to = racks; to < racks + pen->drawing->rack_count; to++) {
        uint32_t size = to->member_count, targets = size < RACK_TARGETS ? size : RACK_TARGETS;
        for (uint32_t i = 0; to != from && i < targets; i++)
            add(pen, from->members[place], to->members[(place + i * size / targets) % size]);
        pen->turn += to != from;
    }
}

static void draw_racks(struct pen *pen, enum pattern pattern)
{
    uint32_t rack_count = pen->drawing->rack_count;
    uint32_t *part_of = allocate(pen->count, sizeof *part_of);
    uint32_t *members = allocate(pen->count, sizeof *members);
    for (uint32_t i = 0; i < pen->count; i++)
        part_of[i] = pen->drawing->rack_of[i] == NO_RACK ? rack_count : pen->drawing->rack_of[i];
    struct part *racks = parts_split(part_of, pen->count, rack_count + 1, members);
    for (const struct part *from = racks; from < racks + rack_count; from++) {
        if (pattern == PATTERN_RACK_TO_RACK)
            draw_rack_to_racks(pen, racks, from);
        for (uint32_t i = 0; pattern == PATTERN_DEVICE_TO_RACK && i < from->member_count; i++)
            draw_device_to_racks(pen, racks, from, i);
    }
    free(racks);
    free(members);
    free(part_of);
}

/* ---- Random patterns ---- */

/* One of the fit peers that have room left, or `src` itself if there is none. */
static uint32_t pick_peer(struct pen *pen, uint32_t src, const uint8_t *room, bool both_ways)
{
    const struct pair_set *pairs = pen->drawing->pairs;
    uint32_t chosen = src, seen = 0;
    for (size_t i = pair_set_row(pairs, src); i < pair_set_row(pairs, src + 1); i++) {
        uint32_t dst = pair_set_at(pairs, i).dst;
        if (room[dst] && pen->drawing->fitness[i] >= pen->least && !is_taken(pen, src, dst) &&
            !(both_ways && is_taken(pen, dst, src)) && random_below(pen, ++seen) == 0)
            chosen = dst;
    }
    return chosen;
}

static void draw_matching(struct pen *pen, bool both_ways)
{
    uint32_t *order = shuffled(pen);
    uint8_t *single = memset(allocate(pen->count, 1), 1, pen->count);
    for (const uint32_t *src = order; src < order + pen->count; src++) {
        uint32_t dst = single[*src] ? pick_peer(pen, *src, single, true) : *src;
        if (dst == *src)
            continue;
        single[*src] = single[dst] = 0;
        add(pen, *src, dst);
        if (both_ways)
            add(pen, dst, *src);
    }
    free(single);
    free(order);
}

static void draw_incast(struct pen *pen)
{
    enum { GROUP = INCAST_SENDERS + 1 };
    uint32_t *order = shuffled(pen);
    uint8_t *room = allocate(pen->count, 1);
    for (uint32_t target = 0; target < GROUP; target++) {
        size_t before = pen->flows;
        for (uint32_t i = 0; i < pen->count; i++)
            room[order[i]] = i % GROUP == target ? INCAST_SENDERS : 0;
        for (uint32_t i = 0; i < pen->count; i++) {
            uint32_t dst = i % GROUP == target ? order[i] : pick_peer(pen, order[i], room, false);
            room[dst] -= dst != order[i];
            if (dst != order[i])
                add(pen, order[i], dst);
        }
        pen->turn += pen->flows > before;
    }
    free(room);
    free(order);
}

static struct pair flow_in_order(const struct pen *pen, const uint32_t *order, uint32_t i,
                                 bool is_ring)
{
    return is_ring ? (struct pair){order[i], order[(i + 1) % pen->count]}
                   : (struct pair){i, order[i]};
}

/* Draws nothing where every order repeats a pair, as among few endpoints. */
static void draw_order(struct pen *pen, bool is_ring)
{
    bool is_new = false;
    for (int tries = 0; !is_new && tries < SHUFFLES; tries++) {
        uint32_t *order = shuffled(pen);
        is_new = true;
        for (uint32_t i = 0; is_new && i < pen->count; i++) {
            struct pair flow = flow_in_order(pen, order, i, is_ring);
            is_new = !is_taken(pen, flow.src, flow.dst);
        }
        for (uint32_t i = 0; is_new && i < pen->count; i++) {
            struct pair flow = flow_in_order(pen, order, i, is_ring);
            add(pen, flow.src, flow.dst);
        }
        free(order);
    }
}

bool pattern_is_random(enum pattern pattern)
{
    return pattern == PATTERN_BISECT_RANDOM || pattern == PATTERN_RING_RANDOM ||
           pattern == PATTERN_PERMUTATION || pattern == PATTERN_INCAST || pattern == PATTERN_PROBES;
}

static void draw(struct pen *pen, enum pattern pattern)
{
    switch (pattern) {
    case PATTERN_FAN_IN:
    case PATTERN_FAN_OUT:
    case PATTERN_ALL_TO_ALL:
        draw_fans(pen, pattern);
        break;
    case PATTERN_BISECT:
    case PATTERN_RING:
        /* Rounded up, an odd count has the flows of nvbandwidth's bisection. */
        draw_shift(pen, pattern == PATTERN_RING ? 1 : (pen->count + 1) / 2);
        break;
    case PATTERN_RACK_TO_RACK:
    case PATTERN_DEVICE_TO_RACK:
        draw_racks(pen, pattern);
        break;
    case PATTERN_ALL_EACH:
    case PATTERN_EACH_IN_TURN:
        draw_within(pen, pattern == PATTERN_EACH_IN_TURN);
        break;
    case PATTERN_INCAST:
        draw_incast(pen);
        break;
    case PATTERN_PROBES:
        draw_matching(pen, false);
        break;
    default:
        for (int i = 0; i < RANDOM_TURNS; i++, pen->turn++)
            if (pattern == PATTERN_BISECT_RANDOM)
                draw_matching(pen, true);
            else
                draw_order(pen, pattern == PATTERN_RING_RANDOM);
    }
}

bool draw_pattern(const struct drawing *drawing, enum pattern pattern, uint16_t first_turn,
                  char why[WHY_BYTES])
{
    struct pen pen = {0};
    for (int least = FITNESS_GOOD; !pen.flows && least > FITNESS_NONE; least--) {
        pen = (struct pen){.drawing = drawing,
                           .count = drawing->pairs->endpoint_count,
                           .turn = first_turn,
                           .least = least};
        draw(&pen, pattern);
    }
    if (pen.lacks_pair)
        return explain(why, "it needs pairs that --peers leaves out; leave --peers out");
    if (pen.turn > RUN_MOST_TURNS)
        return explain(why, "it would take more than %d turns; give fewer racks", RUN_MOST_TURNS);
    return pen.flows || explain(why, "no path joins the endpoints that it needs");
}
