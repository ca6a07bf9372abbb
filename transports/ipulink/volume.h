/* Programs that are compiled together. */
#ifndef MESHBW_IPULINK_VOLUME_H
#define MESHBW_IPULINK_VOLUME_H

#include "transports/ipulink/group.h"

struct volume {
    struct graph graph;
    struct copy *copies;          /* of all its programs */
    struct poplar_engine *engine; /* NULL if Poplar refused them all */
    unsigned compiled_count;      /* the engine has the graph's first programs */
    struct error refusal;         /* of the others */
    bool is_too_large;            /* fewer programs may compile */
};

/*
 * Compiles the graph's programs or, where Poplar's routes reach only so far, the near ones. It may
 * reorder them.
 */
void volume_compile(struct volume *volume, const struct group *group);

#endif
