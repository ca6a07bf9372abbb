#include "bench/partners.h"

#include <stdlib.h>

#include "kernels/pattern.h"
#include "report/alloc.h"

/* Places in the order. Every nearer one is looked at, and of those further away ever fewer. */
enum { NEAR = 128, FAR_STEP_SHARE = 8, SHUFFLES = 4 };

struct chooser {
    const struct partner_rules *rules;
    uint32_t most; /* partners of one endpoint */
    struct chosen {
        uint64_t kinds_seen, kinds_held;
        uint32_t count;
    } *endpoints;
    uint32_t *partners; /* `most` for each endpoint */
};

static bool may_join(const struct chooser *chooser, uint32_t a, uint32_t b)
{
    for (uint32_t i = 0; i < chooser->endpoints[a].count; i++)
        if (chooser->partners[(size_t)a * chooser->most + i] == b)
            return false;
    return a != b && chooser->endpoints[a].count < chooser->most &&
           chooser->endpoints[b].count < chooser->most;
}

static void join(struct chooser *chooser, uint32_t a, uint32_t b, uint64_t kind)
{
    chooser->partners[(size_t)a * chooser->most + chooser->endpoints[a].count++] = b;
    chooser->partners[(size_t)b * chooser->most + chooser->endpoints[b].count++] = a;
    chooser->endpoints[a].kinds_held |= kind;
    chooser->endpoints[b].kinds_held |= kind;
}

static uint64_t kind_bit(const struct chooser *chooser, uint32_t a, uint32_t b)
{
    return UINT64_C(1) << chooser->rules->kind_of(chooser->rules->context, (struct pair){a, b});
}

static uint32_t next_offset(uint32_t offset)
{
    return offset < NEAR ? offset + 1 : offset + offset / FAR_STEP_SHARE;
}

/* Joins endpoints that both lack a partner of their kind. */
static void match_kinds(struct chooser *chooser)
{
    const struct partner_rules *rules = chooser->rules;
    for (uint32_t offset = 1; offset < rules->endpoint_count; offset = next_offset(offset))
        for (uint32_t place = 0; place < rules->endpoint_count; place++) {
            uint32_t a = rules->order[place];
            uint32_t b = rules->order[(place + offset) % rules->endpoint_count];
            uint64_t kind = kind_bit(chooser, a, b);
            chooser->endpoints[a].kinds_seen |= kind;
            chooser->endpoints[b].kinds_seen |= kind;
            if (!((chooser->endpoints[a].kinds_held | chooser->endpoints[b].kinds_held) & kind) &&
                may_join(chooser, a, b))
                join(chooser, a, b, kind);
        }
}

/* The least busy partner of this kind; endpoint_count if there is none. */
static uint32_t find_spare(const struct chooser *chooser, uint32_t place, uint64_t kind)
{
    const struct partner_rules *rules = chooser->rules;
    uint32_t count = rules->endpoint_count, own = rules->order[place], best = count;
    for (uint32_t offset = 1; offset < count; offset = next_offset(offset))
        for (int way = 0; way < 2; way++) {
            uint32_t other = rules->order[(place + (way ? count - offset : offset)) % count];
            if ((best == count ||
                 chooser->endpoints[other].count < chooser->endpoints[best].count) &&
                chooser->endpoints[other].count < 2 * rules->partners + 2 &&
                may_join(chooser, own, other) && kind_bit(chooser, own, other) == kind)
                best = other;
        }
    return best;
}

/* A lone endpoint of its kind cannot be everyone's partner, so some may go without. */
static void cover_leftovers(struct chooser *chooser)
{
    for (uint32_t place = 0; place < chooser->rules->endpoint_count; place++) {
        uint32_t own = chooser->rules->order[place];
        const struct chosen *chosen = &chooser->endpoints[own];
        for (uint64_t lacking = chosen->kinds_seen & ~chosen->kinds_held; lacking;
             lacking &= lacking - 1) {
            uint32_t other = find_spare(chooser, place, lacking & -lacking);
            if (other < chooser->rules->endpoint_count)
                join(chooser, own, other, lacking & -lacking);
        }
    }
}

/* Random partners reach across the whole fabric, and seldom share a fault. */
static void fill_up(struct chooser *chooser)
{
    const struct partner_rules *rules = chooser->rules;
    uint32_t *wanting = allocate(rules->endpoint_count, sizeof *wanting);
    for (uint32_t turn = 0; turn < SHUFFLES * rules->partners; turn++) {
        uint32_t count = 0;
        for (uint32_t id = 0; id < rules->endpoint_count; id++) {
            if (chooser->endpoints[id].count >= rules->partners)
                continue;
            uint32_t place = (uint32_t)(pattern_key(turn, id) % (count + 1));
            wanting[count++] = wanting[place];
            wanting[place] = id;
        }
        for (uint32_t i = 0; i + 1 < count; i += 2)
            if (may_join(chooser, wanting[i], wanting[i + 1]))
                join(chooser, wanting[i], wanting[i + 1], 0);
    }
    free(wanting);
}

/* Those that the shuffles left short, as the odd one out is, borrow a neighbour. */
static void top_up(struct chooser *chooser)
{
    const struct partner_rules *rules = chooser->rules;
    for (uint32_t own = 0; own < rules->endpoint_count; own++)
        for (uint32_t step = 1;
             step < rules->endpoint_count && chooser->endpoints[own].count < rules->partners;
             step++) {
            uint32_t other = (own + step) % rules->endpoint_count;
            if (chooser->endpoints[other].count <= rules->partners && may_join(chooser, own, other))
                join(chooser, own, other, 0);
        }
}

struct pair *partners_choose(const struct partner_rules *rules, size_t *count)
{
    struct chooser chooser = {.rules = rules, .most = 2 * rules->partners + MAX_PAIR_KINDS};
    chooser.endpoints = allocate(rules->endpoint_count, sizeof *chooser.endpoints);
    chooser.partners = allocate((size_t)rules->endpoint_count * chooser.most, sizeof(uint32_t));
    match_kinds(&chooser);
    cover_leftovers(&chooser);
    fill_up(&chooser);
    top_up(&chooser);

    size_t ends = 0;
    for (uint32_t id = 0; id < rules->endpoint_count; id++)
        ends += chooser.endpoints[id].count;
    struct pair *pairs = allocate(ends / 2, sizeof *pairs);
    *count = 0;
    for (uint32_t id = 0; id < rules->endpoint_count; id++)
        for (uint32_t i = 0; i < chooser.endpoints[id].count; i++)
            if (chooser.partners[(size_t)id * chooser.most + i] > id)
                pairs[(*count)++] =
                    (struct pair){id, chooser.partners[(size_t)id * chooser.most + i]};
    free(chooser.partners);
    free(chooser.endpoints);
    return pairs;
}
