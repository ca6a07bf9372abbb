/* What the links do to data: how long it takes, and the planted faults. */
#ifndef MESHBW_DOUBLE_LINK_H
#define MESHBW_DOUBLE_LINK_H

#include "address.h"
#include "stream.h"

#pragma GCC visibility push(hidden)

/* Ends are GPUs, or HOST. `driver` is the GPU that does the work. */
enum link_fault fault_between(int src, int dst);

/* True when the link hangs or fails; `out` then says which. Ask once for each transfer. */
bool link_stops(int src, int dst, struct outcome *out);

/* True when the link loses this data. Ask once for each transfer. */
bool link_drops(int src, int dst);

/* True for one transfer in the whole run. */
bool link_corrupts_once(int src, int dst);

/* Who moves the bytes. */
struct mover {
    int gpu;
    enum engine engine;
    unsigned blocks; /* of its kernel */
};

double transfer_ns(struct mover mover, const struct view *to, const struct view *from, size_t bytes,
                   bool cached);
/* To every member of a team, or from them all. */
double multicast_ns(struct mover mover, const struct view *members, int count, bool inwards,
                    size_t bytes);
double load_ns(int driver, const struct view *from, bool cached);

/*
 * Real time on a busy CPU says nothing of overlap, so a flow counts as running from its first
 * transfer until one of its ends fills or checks a buffer.
 */
void end_flows_of(int gpu);
/* On an uplink it counts until its destination begins to check. */
void end_flow_into(int gpu);

#pragma GCC visibility pop

#endif
