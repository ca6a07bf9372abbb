/* How long to wait for a flow, from its size and from what its class of path has done so far. */
#ifndef MESHBW_DEADLINE_H
#define MESHBW_DEADLINE_H

#include "transports/plugin.h"

/* Both are 0 until a flow has worked. */
struct pace {
    double best_rate;     /* bytes a second */
    double slowest_start; /* seconds until a flow's first delivery, in recent rounds */
};

/* Seconds. */
struct deadlines {
    double glance;  /* for the first delivery; missing it only makes a pair suspect */
    double silence; /* the same, to be sure */
    double phase;   /* for the warm-up, and again for the timing */
};

/* `message_bytes` is 0 for latency, and `timeout` is the user's or 0. */
struct deadlines deadlines_of(const struct pace *pace, const struct transport_ops *ops,
                              uint64_t message_bytes, double timeout);
void pace_start_round(struct pace *pace);
void pace_observe(struct pace *pace, double rate, double start_seconds);

#endif
