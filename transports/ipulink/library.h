/* Turning exchanges into programs: compiling many at once, and keeping them. */
#ifndef MESHBW_IPULINK_LIBRARY_H
#define MESHBW_IPULINK_LIBRARY_H

#include "transports/ipulink/group.h"
#include "transports/ladder.h"

enum { MOST_VOLUMES = 32 };

/* Programs that were compiled together. */
struct volume {
    struct graph graph;
    struct copy *copies;          /* of all its programs */
    struct poplar_engine *engine; /* NULL if Poplar refused */
    struct error refusal;
};

struct library {
    const struct group *group;
    struct ladder ladder;
    unsigned most_steps; /* in a volume within the rack, once Poplar has found one too large */
    unsigned made;       /* volumes so far; the oldest gives way */
    struct volume volumes[MOST_VOLUMES];
    struct volume *loaded;
    struct copy wanted[MAX_EXCHANGE_FLOWS];
};

/* Some of an exchange's flows, which run at once. */
struct bundle {
    int first, count;
};

/*
 * Moves on to the next bundle that this group has a part in. It starts zeroed. Where the exchange
 * crosses racks, all its flows are one.
 */
bool library_next_bundle(const struct library *library, const struct lockstep_exchange *exchange,
                         struct bundle *bundle);
enum readiness library_load(struct library *library, const struct lockstep_exchange *exchange,
                            bool may_compile, struct error *error);
/* The bundle's program in the loaded volume. */
unsigned library_program(struct library *library, const struct lockstep_exchange *exchange,
                         struct bundle bundle);
void library_free(struct library *library);

#endif
