#include "transports/ipulink/volume.h"

#include <stdlib.h>
#include <sys/param.h>

/* Orders programs by their longest copy along a rail. */
static unsigned length_of(const struct program *program, const struct ladder *ladder)
{
    unsigned longest = 0;
    for (const struct copy *copy = program->copies; copy < program->copies + program->count; copy++)
        longest = MAX(longest, 2 * ladder_rail_hops(ladder, copy->src, copy->dst) +
                                   ladder_rung_hops(ladder, copy->src, copy->dst));
    return longest;
}

/* Ties keep their order, since every rack must come to the same replicated graph. */
static int shortest_first(const void *left, const void *right, void *ladder)
{
    const struct program *a = left, *b = right;
    int longer = (int)length_of(a, ladder) - (int)length_of(b, ladder);
    return longer ? longer : (int)(a->copies - b->copies);
}

static struct poplar_engine *compile_some(const struct graph *whole, unsigned first, unsigned count,
                                          const struct group *group, struct poplar_failure *failure)
{
    struct graph part = *whole;
    part.programs += first;
    part.program_count = count;
    return group->poplar->compile(group->device, &part, failure);
}

/* Sorts the programs, and bisects their lengths by compiling one at a time. */
static unsigned count_within_reach(struct graph *graph, const struct group *group)
{
    struct ladder ladder = group_ladder(group);
    qsort_r(graph->programs, graph->program_count, sizeof *graph->programs, shortest_first,
            &ladder);
    unsigned near = 0, far = graph->program_count;
    while (near < far) {
        unsigned middle = (near + far) / 2, length = length_of(&graph->programs[middle], &ladder);
        struct poplar_failure ignored;
        struct poplar_engine *engine = compile_some(graph, middle, 1, group, &ignored);
        if (engine)
            group->poplar->discard(engine);
        while (engine && near < far && length_of(&graph->programs[near], &ladder) <= length)
            near++;
        while (!engine && near < far && length_of(&graph->programs[far - 1], &ladder) >= length)
            far--;
    }
    return near;
}

void volume_compile(struct volume *volume, const struct group *group)
{
    struct graph *graph = &volume->graph;
    struct poplar_failure failure;
    volume->compiled_count = graph->program_count;
    volume->engine = compile_some(graph, 0, graph->program_count, group, &failure);
    if (!volume->engine && !failure.out_of_memory && graph->program_count > 1) {
        volume->compiled_count = count_within_reach(graph, group);
        fail(&volume->refusal, ERROR_UNSUPPORTED, "too far for one copy: %s", failure.text);
        if (volume->compiled_count && volume->compiled_count < graph->program_count)
            volume->engine = compile_some(graph, 0, volume->compiled_count, group, &failure);
    }
    if (volume->engine)
        return;
    /* Poplar has more exceptions for a lack of room, so programs that compile alone show it too. */
    volume->is_too_large =
        failure.out_of_memory || (graph->program_count > 1 && volume->compiled_count);
    fail(&volume->refusal, ERROR_UNSUPPORTED, "%s%s", failure.text,
         failure.out_of_memory ? "; give a smaller -b" : "");
}
