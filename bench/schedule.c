#include "bench/schedule.h"

#include <stdlib.h>
#include <string.h>

#include "report/alloc.h"

/* Two endpoints, their cores, a share of the class's limit, and the resources of both ways. */
enum { MAX_CLAIMS = 5 + 2 * MAX_PATH_RESOURCES };

/* The rounds in which something is taken. */
struct calendar {
    uint64_t *taken;
    size_t words;
    size_t full_words; /* at the start */
};

struct packer {
    enum pattern pattern;
    const struct path_map *map;
    const struct schedule_rules *rules;
    size_t calendar_count;
    struct calendar *endpoints; /* the first of all the calendars */
    struct calendar *cores, *resources;
    struct calendar *shares[MAX_CLASSES]; /* `limit` of them: a pair takes one */
    size_t placed[MAX_CLASSES];
    size_t count, round_count;
    struct pair *pairs;
    uint32_t *round_of;
};

static void take(struct calendar *calendar, size_t round)
{
    size_t word = round / 64;
    if (word >= calendar->words) {
        size_t words = 2 * word + 1;
        calendar->taken = reallocate(calendar->taken, words, sizeof *calendar->taken);
        memset(calendar->taken + calendar->words, 0,
               (words - calendar->words) * sizeof *calendar->taken);
        calendar->words = words;
    }
    calendar->taken[word] |= UINT64_C(1) << round % 64;
    while (calendar->full_words < calendar->words &&
           calendar->taken[calendar->full_words] == UINT64_MAX)
        calendar->full_words++;
}

/* Takes the first round in which all the claims are free. */
static size_t take_first_free(struct calendar *const claims[], int count)
{
    size_t word = 0;
    for (int i = 0; i < count; i++)
        if (claims[i]->full_words > word)
            word = claims[i]->full_words;
    for (;; word++) {
        uint64_t taken = 0;
        for (int i = 0; i < count; i++)
            taken |= word < claims[i]->words ? claims[i]->taken[word] : 0;
        if (taken == UINT64_MAX)
            continue;
        size_t round = word * 64 + __builtin_ctzll(~taken);
        for (int i = 0; i < count; i++)
            take(claims[i], round);
        return round;
    }
}

static int claim_path(const struct packer *packer, struct pair pair, struct calendar *claims[])
{
    const struct path_map *map = packer->map;
    size_t index = path_index(map, pair);
    int count = 0;
    for (uint32_t i = map->first_resource[index]; i < map->first_resource[index + 1]; i++)
        claims[count++] = &packer->resources[map->resource_ids[i]];
    return count;
}

static size_t find_round(struct packer *packer, struct pair pair, int class)
{
    const struct schedule_rules *rules = packer->rules;
    if (packer->map->step_of)
        return path_step_of(packer->map, pair, packer->pattern == PATTERN_DUPLEX);
    struct calendar *claims[MAX_CLAIMS] = {&packer->endpoints[pair.src],
                                           &packer->endpoints[pair.dst]};
    int count = 2;
    count += claim_path(packer, pair, claims + count);
    if (packer->pattern == PATTERN_DUPLEX)
        count += claim_path(packer, (struct pair){pair.dst, pair.src}, claims + count);
    if (rules->classes[class].needs_cores && rules->core_of) {
        claims[count++] = &packer->cores[rules->core_of[pair.src]];
        claims[count++] = &packer->cores[rules->core_of[pair.dst]];
    }
    if (rules->classes[class].limit)
        claims[count++] =
            &packer->shares[class][packer->placed[class]++ % rules->classes[class].limit];
    return take_first_free(claims, count);
}

static void place(struct packer *packer, uint32_t src, uint32_t dst)
{
    struct pair pair = {src, dst};
    int class = path_class_of(packer->map, pair);
    if (packer->rules->only_class != EVERY_CLASS && class != packer->rules->only_class)
        return;
    size_t round = packer->rules->serial ? packer->count : find_round(packer, pair, class);
    packer->pairs[packer->count] = pair;
    packer->round_of[packer->count++] = (uint32_t)round;
    if (round >= packer->round_count)
        packer->round_count = round + 1;
}

/*
 * A round-robin tournament: one endpoint stays put while the others circle it, and with an odd
 * number its partner rests. In this order, first-fit is optimal when nothing else is shared. The
 * way back follows at once, while the pair is still connected.
 */
static void place_tournament(struct packer *packer)
{
    uint32_t count = packer->map->endpoint_count, circle = count - 1 + count % 2;
    for (uint32_t turn = 0; turn < circle; turn++)
        for (int way = 0; way < (packer->pattern == PATTERN_MESH ? 2 : 1); way++)
            for (uint32_t step = count % 2; step <= circle / 2; step++) {
                uint32_t a = (turn + step) % circle;
                uint32_t b = step ? (turn + circle - step) % circle : circle;
                place(packer, way ? b : a, way ? a : b);
            }
}

/* First-fit needs fewer than twice the rounds of the busiest endpoint. */
static void place_listed(struct packer *packer)
{
    for (size_t i = 0; i < pair_set_size(packer->map->listed); i++) {
        struct pair pair = pair_set_at(packer->map->listed, i);
        if (pair.src > pair.dst)
            continue;
        place(packer, pair.src, pair.dst);
        if (packer->pattern == PATTERN_MESH)
            place(packer, pair.dst, pair.src);
    }
}

static struct schedule sort_into_rounds(const struct packer *packer)
{
    struct schedule schedule = {
        .round_count = packer->round_count,
        .first = allocate(packer->round_count + 2, sizeof *schedule.first),
        .pairs = allocate(packer->count + 1, sizeof *schedule.pairs),
    };
    /* Counted two places on, so that filling leaves each start in its own place. */
    for (size_t i = 0; i < packer->count; i++)
        schedule.first[packer->round_of[i] + 2]++;
    for (size_t round = 0; round < packer->round_count; round++)
        schedule.first[round + 2] += schedule.first[round + 1];
    for (size_t i = 0; i < packer->count; i++)
        schedule.pairs[schedule.first[packer->round_of[i] + 1]++] = packer->pairs[i];
    return schedule;
}

/* Steps need not follow each other. */
static void drop_empty_rounds(struct schedule *schedule)
{
    size_t kept = 0;
    for (size_t round = 0; round < schedule->round_count; round++)
        if (schedule->first[round + 1] > schedule->first[kept])
            schedule->first[++kept] = schedule->first[round + 1];
    schedule->round_count = kept;
}

static struct packer start_packing(enum pattern pattern, const struct path_map *map,
                                   const struct schedule_rules *rules, size_t most_pairs)
{
    size_t endpoints = map->endpoint_count;
    size_t calendar_count = 2 * endpoints + map->resource_count;
    for (int class = 0; class < MAX_CLASSES; ++class)
        calendar_count += rules->classes[class].limit;
    struct calendar *calendars = allocate(calendar_count, sizeof *calendars);
    struct packer packer = {
        .pattern = pattern,
        .map = map,
        .rules = rules,
        .calendar_count = calendar_count,
        .endpoints = calendars,
        .cores = calendars + endpoints,
        .resources = calendars + 2 * endpoints,
        .shares = {calendars + 2 * endpoints + map->resource_count},
        .pairs = allocate(most_pairs, sizeof *packer.pairs),
        .round_of = allocate(most_pairs, sizeof *packer.round_of),
    };
    for (int class = 1; class < MAX_CLASSES; ++class)
        packer.shares[class] = packer.shares[class - 1] + rules->classes[class - 1].limit;
    return packer;
}

static struct schedule finish_packing(struct packer *packer)
{
    struct schedule schedule = sort_into_rounds(packer);
    drop_empty_rounds(&schedule);
    for (size_t i = 0; i < packer->calendar_count; i++)
        free(packer->endpoints[i].taken);
    free(packer->endpoints);
    free(packer->round_of);
    free(packer->pairs);
    return schedule;
}

struct schedule schedule_build(enum pattern pattern, const struct path_map *map,
                               const struct schedule_rules *rules)
{
    size_t count = map->endpoint_count;
    if (pattern != PATTERN_EACH)
        count = map->listed ? pair_set_size(map->listed) : count * count;
    struct packer packer = start_packing(pattern, map, rules, count);
    if (pattern == PATTERN_EACH)
        for (uint32_t i = 0; i < count; i++)
            place(&packer, i, i);
    else if (map->listed)
        place_listed(&packer);
    else
        place_tournament(&packer);
    return finish_packing(&packer);
}

struct schedule schedule_of_pairs(enum pattern pattern, const struct path_map *map,
                                  const struct schedule_rules *rules, const struct pair *pairs,
                                  size_t count)
{
    struct packer packer = start_packing(pattern, map, rules, count);
    for (size_t i = 0; i < count; i++)
        place(&packer, pairs[i].src, pairs[i].dst);
    return finish_packing(&packer);
}

void schedule_free(struct schedule *schedule)
{
    free(schedule->first);
    free(schedule->pairs);
}
