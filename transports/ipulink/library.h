/* Turning exchanges into programs: compiling many at once, and keeping them. */
#ifndef MESHBW_IPULINK_LIBRARY_H
#define MESHBW_IPULINK_LIBRARY_H

#include "transports/ipulink/volume.h"

enum { MOST_VOLUMES = 32 };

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
/* These three are as in lockstep_ops, whose instance is a library. */
bool library_needs_compiling(void *library, const struct lockstep_exchange *exchange);
bool library_compile(void *instance, const struct lockstep_exchange *exchange, struct error *error);
bool library_load(void *instance, const struct lockstep_exchange *exchange, struct error *error);
/* The bundle's program in the loaded volume. */
unsigned library_program(struct library *library, const struct lockstep_exchange *exchange,
                         struct bundle bundle);
void library_free(struct library *library);

#endif
