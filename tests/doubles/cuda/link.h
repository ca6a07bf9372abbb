/* What the links do to data: how long it takes, and the planted faults. */
#ifndef MESHBW_DOUBLE_LINK_H
#define MESHBW_DOUBLE_LINK_H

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

double transfer_ns(int driver, enum engine engine, int src, int dst, size_t bytes, bool cached);
double load_ns(int driver, int src, bool cached);

/* The owner has begun to check its data, so the flow into it no longer loads the uplink. */
void end_flow_into(int gpu);

#pragma GCC visibility pop

#endif
