/*
 * The order in which pairs are measured. Within a rack a step is a shift, the nearest first, so
 * that every link is tried before the routes over it. Between racks a step is a whole permutation:
 * racks pair up, and each IPU swaps with the one that is a fixed number of places further there.
 */
#ifndef MESHBW_IPULINK_STEPS_H
#define MESHBW_IPULINK_STEPS_H

#include "transports/ladder.h"

/* Step 0 is each IPU with itself. */
static inline unsigned step_of(const struct ladder *ladder, unsigned src, unsigned dst)
{
    unsigned size = ladder->size, racks_apart = src / size ^ dst / size;
    if (racks_apart)
        return racks_apart * size + (src < dst ? dst - src : src - dst) % size;
    unsigned shift = (dst + size - src) % size;
    return !shift ? 0 : 2 * shift <= size ? 2 * shift - 1 : 2 * (size - shift);
}

static inline bool step_crosses(const struct ladder *ladder, unsigned step)
{
    return step >= ladder->size;
}

static inline unsigned step_destination(const struct ladder *ladder, unsigned step, unsigned src)
{
    unsigned size = ladder->size, rack = src / size, other = rack ^ step / size;
    unsigned shift = step % 2 ? (step + 1) / 2 : size - step / 2;
    if (step_crosses(ladder, step))
        shift = rack < other ? step % size : size - step % size;
    return other * size + (src + shift) % size;
}

#endif
