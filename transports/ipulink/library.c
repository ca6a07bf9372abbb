#include "transports/ipulink/library.h"

#include <stdlib.h>
#include <sys/param.h>

#include "transports/ipulink/steps.h"

/* A guess at the code that one program puts on every tile. Poplar's refusal corrects it. */
enum { PROGRAM_BYTES = 256, ROUND_TRIP_BYTES = 8 };

static bool flow_crosses(const struct library *library, struct exchange_flow flow)
{
    return flow.src / library->ladder.size != flow.dst / library->ladder.size;
}

static bool crosses(const struct library *library, const struct lockstep_exchange *exchange)
{
    for (int i = 0; i < (exchange->competes ? exchange->flow_count : 1); i++)
        if (flow_crosses(library, exchange->flows[i]))
            return true;
    return false;
}

static bool is_ours(const struct library *library, struct exchange_flow flow)
{
    return flow.src / library->ladder.size == library->group->first / library->ladder.size;
}

bool library_next_bundle(const struct library *library, const struct lockstep_exchange *exchange,
                         struct bundle *bundle)
{
    bool is_whole = crosses(library, exchange), found = false;
    while (!found && (bundle->first += bundle->count) < exchange->flow_count) {
        const struct exchange_flow *flows = exchange->flows + bundle->first;
        for (bundle->count = 0; bundle->first + bundle->count < exchange->flow_count &&
                                (!bundle->count || is_whole || flows[bundle->count].with_previous);
             bundle->count++)
            found |= is_whole || is_ours(library, flows[bundle->count]);
    }
    return found;
}

/* ---- The copies of one program. These fill `out`, and return how many. ---- */

static unsigned list_permutation(const struct ladder *ladder, unsigned step, struct copy out[])
{
    unsigned count = ladder->size * ladder->racks;
    for (unsigned src = 0; src < count; src++)
        out[src] = (struct copy){.src = src, .dst = step_destination(ladder, step, src)};
    return count;
}

/* The lower IPU comes first in a duplex pair, however the pair was given. */
static unsigned list_pair(unsigned src, unsigned dst, bool duplex, struct copy out[])
{
    out[duplex && src > dst] = (struct copy){.src = src, .dst = dst};
    if (duplex)
        out[src < dst] = (struct copy){.src = dst, .dst = src};
    return 1 + duplex;
}

/* No two messages share a slot, or Poplar could send one copy of the data to several IPUs. */
static unsigned list_rivals(const struct library *library, const struct lockstep_exchange *exchange,
                            struct copy out[])
{
    uint16_t sent[MAX_DEVICES] = {0}, received[MAX_DEVICES] = {0};
    unsigned count = 0, size = library->ladder.size;
    bool is_whole = crosses(library, exchange);
    for (int i = 0; i < exchange->flow_count; i++) {
        unsigned src = exchange->flows[i].src, dst = exchange->flows[i].dst;
        if (is_whole)
            out[count++] = (struct copy){.src = src, .dst = dst};
        else if (is_ours(library, exchange->flows[i]))
            out[count++] =
                (struct copy){src % size, dst % size, sent[src % size]++, received[dst % size]++};
    }
    return count;
}

static struct program program_of(struct library *library, const struct lockstep_exchange *exchange,
                                 struct bundle bundle)
{
    const struct ladder *ladder = &library->ladder;
    struct exchange_flow flow = exchange->flows[bundle.first];
    struct copy *out = library->wanted;
    if (exchange->competes)
        return (struct program){list_rivals(library, exchange, out), out};
    if (flow_crosses(library, flow))
        return (struct program){list_permutation(ladder, step_of(ladder, flow.src, flow.dst), out),
                                out};
    return (struct program){
        list_pair(flow.src % ladder->size, flow.dst % ladder->size, bundle.count > 1, out), out};
}

/* ---- Finding ---- */

/* With no programs yet. */
static struct graph graph_for(const struct library *library,
                              const struct lockstep_exchange *exchange)
{
    struct graph graph = {.bytes = exchange->bytes, .slots = 1, .patience = exchange->patience};
    if (exchange->span == SPAN_HOST_TO_DEVICE || exchange->span == SPAN_DEVICE_TO_HOST)
        graph.motion = exchange->span == SPAN_HOST_TO_DEVICE ? MOTION_FROM_HOST : MOTION_TO_HOST;
    if (exchange->operation == OPERATION_PINGPONG) {
        graph.motion = MOTION_ROUND_TRIP;
        graph.bytes = ROUND_TRIP_BYTES;
    }
    if (crosses(library, exchange)) {
        graph.replicas = library->group->total;
        graph.first_replica = library->group->first;
    }
    return graph;
}

/* The graph's count of programs if it lacks this one. */
static unsigned find_program(const struct graph *graph, struct program wanted)
{
    unsigned i = 0;
    while (i < graph->program_count && (graph->programs[i].count != wanted.count ||
                                        memcmp(graph->programs[i].copies, wanted.copies,
                                               wanted.count * sizeof(struct copy)) != 0))
        i++;
    return i;
}

unsigned library_program(struct library *library, const struct lockstep_exchange *exchange,
                         struct bundle bundle)
{
    return find_program(&library->loaded->graph, program_of(library, exchange, bundle));
}

static bool serves(struct library *library, const struct graph *graph,
                   const struct lockstep_exchange *exchange)
{
    struct graph like = graph_for(library, exchange);
    bool has_all = graph->motion == like.motion && graph->bytes == like.bytes &&
                   graph->replicas == like.replicas;
    for (struct bundle bundle = {0}; has_all && library_next_bundle(library, exchange, &bundle);)
        has_all = find_program(graph, program_of(library, exchange, bundle)) < graph->program_count;
    return has_all;
}

/* ---- Compiling ---- */

static void empty_volume(struct library *library, struct volume *volume)
{
    if (volume->engine)
        library->group->poplar->discard(volume->engine);
    if (library->loaded == volume)
        library->loaded = nullptr;
    free(volume->graph.programs);
    free(volume->copies);
    *volume = (struct volume){0};
}

/* Takes the `count` copies that were written at the end of the volume's. */
static struct copy *add_program(struct volume *volume, struct copy *end, unsigned count)
{
    struct graph *graph = &volume->graph;
    graph->programs[graph->program_count++] = (struct program){count, end};
    for (const struct copy *copy = end; copy < end + count; copy++)
        graph->slots = MAX(graph->slots, MAX(copy->src_slot, copy->dst_slot) + 1U);
    return end + count;
}

/* A duplex exchange can also have lone flows, whose other way has failed before. */
static void list_step(const struct ladder *ladder, unsigned step, const bool has_ways[2],
                      struct volume *volume, struct copy **end)
{
    if (step_crosses(ladder, step)) {
        *end = add_program(volume, *end, list_permutation(ladder, step, *end));
        return;
    }
    for (unsigned src = 0; src < ladder->size; src++) {
        unsigned dst = step_destination(ladder, step, src), back = step_of(ladder, dst, src);
        if (has_ways[0])
            *end = add_program(volume, *end, list_pair(src, dst, false, *end));
        if (has_ways[1] && (step < back || (step == back && src < dst)))
            *end = add_program(volume, *end, list_pair(src, dst, true, *end));
    }
}

/* The exchange's own program or, if it has steps, those of the `span` steps around it. */
static bool list_volume(struct library *library, const struct lockstep_exchange *exchange,
                        unsigned span, struct volume *volume)
{
    const struct ladder *ladder = &library->ladder;
    size_t most = MAX((size_t)exchange->flow_count, 3 * (size_t)span * library->group->total);
    volume->graph = graph_for(library, exchange);
    struct copy *end = volume->copies = calloc(most, sizeof *volume->copies);
    volume->graph.programs = calloc(most, sizeof *volume->graph.programs);
    if (!end || !volume->graph.programs)
        return false;
    if (exchange->competes) {
        add_program(volume, end, list_rivals(library, exchange, end));
        return true;
    }
    bool has_ways[2] = {false};
    for (struct bundle bundle = {0}; library_next_bundle(library, exchange, &bundle);)
        has_ways[bundle.count > 1] = true;
    unsigned own = step_of(ladder, exchange->flows[0].src, exchange->flows[0].dst);
    /* A shift and its reverse, which a duplex pair joins, are steps 2d - 1 and 2d. */
    unsigned first = step_crosses(ladder, own) ? own / span * span
                     : own                     ? (own - 1) / span * span + 1
                                               : 0;
    unsigned last = step_crosses(ladder, own) ? first + span
                    : own                     ? MIN(first + span, ladder->size)
                                              : 1;
    for (unsigned step = first; step < last; step++)
        list_step(ladder, step, has_ways, volume, &end);
    return true;
}

/* A power of two. Programs get half of what the buffers leave of a tile. */
static unsigned steps_that_fit(const struct library *library, const struct graph *graph)
{
    const struct device_facts *facts = &library->group->facts;
    size_t buffers = MIN(2 * graph->bytes / facts->tiles, facts->bytes_per_tile);
    size_t programs = (facts->bytes_per_tile - buffers) / 2 / PROGRAM_BYTES;
    unsigned span = library->ladder.size;
    /* Every rack must come to the same replicated graph, whatever it compiled before. */
    while (!graph->replicas && span > 2 &&
           (span * library->ladder.size > programs || span > library->most_steps))
        span /= 2;
    return span;
}

static bool is_permutation(const struct library *library, const struct lockstep_exchange *exchange)
{
    bool sends[MAX_EXCHANGE_FLOWS] = {false}, receives[MAX_EXCHANGE_FLOWS] = {false};
    for (int i = 0; i < exchange->flow_count; i++) {
        struct exchange_flow flow = exchange->flows[i];
        if (sends[flow.src] || receives[flow.dst])
            return false;
        sends[flow.src] = receives[flow.dst] = true;
    }
    return (unsigned)exchange->flow_count == library->group->total;
}

static bool is_impossible(const struct library *library, const struct lockstep_exchange *exchange)
{
    return exchange->competes && crosses(library, exchange) && !is_permutation(library, exchange);
}

static bool has_part(const struct library *library, const struct lockstep_exchange *exchange)
{
    return library_next_bundle(library, exchange, &(struct bundle){});
}

static struct volume *find_volume(struct library *library, const struct lockstep_exchange *exchange)
{
    for (int i = 0; i < MOST_VOLUMES; i++)
        if (serves(library, &library->volumes[i].graph, exchange))
            return &library->volumes[i];
    return nullptr;
}

bool library_needs_compiling(void *library, const struct lockstep_exchange *exchange)
{
    return has_part(library, exchange) && !is_impossible(library, exchange) &&
           !find_volume(library, exchange);
}

bool library_compile(void *instance, const struct lockstep_exchange *exchange, struct error *error)
{
    struct library *library = instance;
    if (!library_needs_compiling(library, exchange))
        return true;
    struct volume *volume = &library->volumes[library->made++ % MOST_VOLUMES];
    struct graph like = graph_for(library, exchange);
    for (unsigned span = steps_that_fit(library, &like);; span /= 2) {
        empty_volume(library, volume);
        if (!list_volume(library, exchange, span, volume))
            return fail(error, ERROR_FAILED, "out of memory");
        volume_compile(volume, library->group);
        if (!volume->is_too_large || span <= 2 || exchange->competes)
            return true;
        library->most_steps = like.replicas ? library->most_steps : span / 2;
    }
}

bool library_load(void *instance, const struct lockstep_exchange *exchange, struct error *error)
{
    struct library *library = instance;
    if (!has_part(library, exchange))
        return true;
    if (is_impossible(library, exchange))
        return fail(error, ERROR_UNSUPPORTED,
                    "Poplar copies between racks only in whole permutations, and these flows are "
                    "none");
    struct volume *volume = find_volume(library, exchange);
    if (!volume)
        return fail(error, ERROR_FAILED, "no program was compiled for these flows");
    if (!volume->engine) {
        *error = volume->refusal;
        return false;
    }
    struct poplar_failure failure;
    if (volume != library->loaded &&
        !library->group->poplar->load(volume->engine, library->group->device, &failure))
        return fail(error, ERROR_FAILED, "%s", failure.text);
    library->loaded = volume;
    return true;
}

void library_free(struct library *library)
{
    for (int i = 0; i < MOST_VOLUMES; i++)
        empty_volume(library, &library->volumes[i]);
}
