/* From a pattern and the paths to rounds of pairs. Pure. */
#ifndef MESHBW_SCHEDULE_H
#define MESHBW_SCHEDULE_H

#include "bench/catalog.h"
#include "report/run.h"

enum { MAX_CLASSES = 64, EVERY_CLASS = -1 };

/* Each pair's class and resources, indexed by path_index(). */
struct path_map {
    uint32_t endpoint_count;
    bool within_endpoint;
    const struct pair_set *listed; /* NULL in a full mesh, and within endpoints */
    int8_t *class_of;              /* -1 on a mesh's diagonal */
    uint32_t *first_resource, *resource_ids;
    uint32_t resource_count; /* above every id */
    uint16_t *step_of;       /* NULL unless the devices are in lockstep: see struct path */
};

static inline size_t path_index(const struct path_map *map, struct pair pair)
{
    if (map->listed)
        return pair_set_find(map->listed, pair);
    return map->within_endpoint ? pair.src : (size_t)pair.src * map->endpoint_count + pair.dst;
}

static inline int path_class_of(const struct path_map *map, struct pair pair)
{
    return map->class_of[path_index(map, pair)];
}

struct schedule_rules {
    bool serial;
    int only_class; /* or EVERY_CLASS */
    struct class_rule {
        uint32_t limit;   /* pairs of the class in one round; 0 for any number */
        bool needs_cores; /* both ends spin */
    } classes[MAX_CLASSES];
    /* By endpoint, or NULL: spinning endpoints with the same number take turns. Below
     * endpoint_count. */
    const uint32_t *core_of;
};

/* A duplex pair is listed once, and stands for both ways. */
struct schedule {
    size_t round_count;
    size_t *first; /* round r is pairs[first[r]] up to pairs[first[r + 1]] */
    struct pair *pairs;
};

static inline size_t schedule_round_size(const struct schedule *schedule, size_t round)
{
    return schedule->first[round + 1] - schedule->first[round];
}

/* A duplex pair goes with the earlier of its two ways. */
static inline uint16_t path_step_of(const struct path_map *map, struct pair pair, bool duplex)
{
    uint16_t own = map->step_of[path_index(map, pair)];
    uint16_t back = duplex ? map->step_of[path_index(map, pair_reversed(pair))] : own;
    return own < back ? own : back;
}

/* Every pair of the map. */
struct schedule schedule_build(enum pattern pattern, const struct path_map *map,
                               const struct schedule_rules *rules);
/* These pairs, each as early as those before it allow. */
struct schedule schedule_of_pairs(enum pattern pattern, const struct path_map *map,
                                  const struct schedule_rules *rules, const struct pair *pairs,
                                  size_t count);
void schedule_free(struct schedule *schedule);

#endif
