#include "report/verdict/pod.h"

#include <string.h>

#include "report/hop_words.h"
#include "report/verdict/tools.h"

enum { MOST_IPUS_IN_RACK = 64, MOST_RACKS = 64 };
/* Half a rail must add this share to a latency, or latencies say nothing of distances. */
static const double LEAST_GROWTH = 0.02;

/* ---- As declared ---- */

static bool has_ipu_paths(const struct run *run)
{
    for (uint32_t i = 0; i < run_label_count(run); i++)
        if (!strcmp(run_label_at(run, i)->path, PATH_IPU_LINK) ||
            !strcmp(run_label_at(run, i)->path, PATH_GW_LINK))
            return true;
    return false;
}

static const struct cell_label *label_at(const struct run *run, uint32_t test, size_t number)
{
    const struct run_test *own = run->tests[test];
    return run_label_at(run, own->within_endpoint ? 0 : own->cells[number].label);
}

static bool is_in_one_rack(const struct run *run, size_t number)
{
    if (run->paths.class_of && run->paths.class_of[number] >= 0)
        return !strcmp(
            text_at(json_array_get(run->paths.classes, (size_t)run->paths.class_of[number]),
                    "class"),
            PATH_IPU_LINK);
    for (uint32_t t = 0; t < run->test_count; t++)
        if (!strcmp(label_at(run, t, number)->path, PATH_IPU_LINK))
            return true;
    return false;
}

static unsigned rack_size(const struct run *run)
{
    unsigned size = 1;
    for (struct pair_walk at = {.set = &run->pairs}; pair_walk_next(&at);)
        while ((at.pair.src ^ at.pair.dst) >= size && is_in_one_rack(run, at.number))
            size *= 2;
    return size;
}

/* A cell that gives fewer hops than the plainest wiring has took a loop cable, or a switch. */
static void read_shortcuts(const struct run *run, struct ladder *ladder)
{
    const struct ladder plain = *ladder;
    for (struct pair_walk at = {.set = &run->pairs}; pair_walk_next(&at);) {
        unsigned src = at.pair.src, dst = at.pair.dst, hops = 0;
        bool crosses = src / plain.size != dst / plain.size;
        if (crosses && src % plain.size != dst % plain.size)
            continue;
        for (uint32_t t = 0; t < run->test_count && !hops; t++)
            hops = hops_in_detail(label_at(run, t, at.number)->detail);
        if (hops && hops < ladder_hops(&plain, src, dst))
            *(crosses ? &ladder->switched : &ladder->torus) = true;
    }
}

/* A cells.csv alone has no facts. */
static void read_declared(const struct run *run, struct ladder *ladder)
{
    const json_t *facts = run->endpoints[0].about;
    ladder->torus =
        ladder->size > IPUS_PER_MACHINE && !strcmp(text_at(facts, "ipu_topology"), "torus");
    ladder->switched = !strcmp(text_at(facts, "gw_topology"), "switched");
    if (!*text_at(facts, "ipu_topology"))
        read_shortcuts(run, ladder);
}

/* ---- As measured ---- */

/* The least, between IPUs that are this many rungs apart on one rail. INFINITY if there is none. */
static double latency_along_rail(const struct run *run, const struct run_test *test, unsigned size,
                                 unsigned rungs)
{
    double least = INFINITY;
    for (uint32_t src = 0; src < run->endpoint_count; src++)
        for (int way = 0; way < 2 && src % size + 2 * rungs < size; way++) {
            uint32_t dst = src + 2 * rungs;
            const struct cell *cell = run_cell(run, test, way ? dst : src, way ? src : dst);
            if (cell && cell->status == CELL_OK)
                least = fmin(least, cell->value);
        }
    return least;
}

/* A rail's ends are as near as neighbours on a torus, and the furthest apart on a mesh. */
static enum shape measure_shape(const struct run *run, unsigned size)
{
    const struct run_test *test = run_find_test(run, "mesh_latency");
    if (!test || test->within_endpoint || size <= IPUS_PER_MACHINE)
        return SHAPE_UNKNOWN;
    double near = latency_along_rail(run, test, size, 1);
    double half = INFINITY; /* of a rail, or as far as Poplar copies */
    for (unsigned rungs = size / 4; rungs > 1 && !isfinite(half); rungs--)
        half = latency_along_rail(run, test, size, rungs);
    double ends = latency_along_rail(run, test, size, size / 2 - 1);
    if (!isfinite(near + half + ends) || half < near * (1 + LEAST_GROWTH))
        return SHAPE_UNKNOWN;
    return ends > half ? SHAPE_MESH : ends < (near + half) / 2 ? SHAPE_TORUS : SHAPE_UNKNOWN;
}

struct pod *pod_of(const struct run *run)
{
    if (!has_ipu_paths(run))
        return nullptr;
    unsigned size = rack_size(run), racks = run->endpoint_count / size;
    if (size > MOST_IPUS_IN_RACK || racks > MOST_RACKS || racks * size != run->endpoint_count)
        return nullptr;
    struct pod *pod = allocate(1, sizeof *pod);
    pod->declared = (struct ladder){.size = size, .racks = racks};
    read_declared(run, &pod->declared);
    pod->measured = measure_shape(run, size);
    pod->routed = pod->declared;
    const char *by_poplar = text_at(run->endpoints[0].about, "poplar_topology");
    if (pod->measured != SHAPE_UNKNOWN)
        pod->routed.torus = pod->measured == SHAPE_TORUS;
    else if (*by_poplar && size > IPUS_PER_MACHINE)
        pod->routed.torus = !strcmp(by_poplar, "torus");
    pod->excused = allocate(pair_set_size(&run->pairs), sizeof *pod->excused);
    return pod;
}

void pod_free(struct pod *pod)
{
    if (pod)
        free(pod->excused);
    free(pod);
}

struct cable *pod_cables(const struct pod *pod, size_t *count)
{
    const struct ladder *ladder = &pod->routed;
    unsigned machine = ladder->size < IPUS_PER_MACHINE ? ladder->size : IPUS_PER_MACHINE;
    struct cable *cables = nullptr;
    *count = 0;
    for (uint32_t a = 0, ipus = ladder->size * ladder->racks; a < ipus; a++)
        for (uint32_t b = a + 1; b < ipus; b++) {
            bool is_gateway = pod_joins_racks(pod, (struct pair){a, b});
            if (ladder_hops(ladder, a, b) != 1 || (is_gateway && a % machine))
                continue;
            cables = grow_by_one(cables, *count, sizeof *cables);
            cables[(*count)++] = (struct cable){{a, b}, is_gateway ? machine : 1, is_gateway};
        }
    return cables;
}

bool pod_closes_loop(const struct pod *pod, struct pair ends)
{
    unsigned size = pod->routed.size;
    return size > IPUS_PER_MACHINE && ends.src % size < 2 && ends.dst == ends.src + size - 2;
}

/*
 * A rung may have more links than a rail, so the two are counted apart. Between racks, only flows
 * of one hop have their links to themselves, or share them equally with those of the same turn.
 */
int pod_likeness(const struct pod *pod, struct pair pair)
{
    const struct ladder *ladder = &pod->routed;
    if (!pod_joins_racks(pod, pair))
        return (int)(2 * ladder_rail_hops(ladder, pair.src, pair.dst) +
                     ladder_rung_hops(ladder, pair.src, pair.dst));
    if (ladder_hops(ladder, pair.src, pair.dst) > 1)
        return POD_UNLIKE;
    return (int)(pair.src / ladder->size ^ pair.dst / ladder->size);
}
