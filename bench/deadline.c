#include "bench/deadline.h"

#include <math.h>

/* Seconds. A silence outlasts TCP's first retry of a lost SYN, and ARP's, which take 1 s each. */
static const double FIRST_GLANCE = 1, LEAST_GLANCE = 0.4, LEAST_SILENCE = 2.5, LEAST_PHASE = 6;
/* Times the slowest start. */
static const double GLANCE_STARTS = 6, SILENCE_STARTS = 20;
/* What is left of the slowest start after a round. */
static const double MEMORY = 0.8;
/* Bytes a second, before any rate was seen; afterwards a share of the best one. */
static const double LEAST_DEVICE_RATE = 1e9, LEAST_HOST_RATE = 2e6, LEAST_SHARE = 0.05;
/* Messages at that least rate. */
static const double GLANCE_MESSAGES = 0.25, PHASE_MESSAGES = 24;

struct deadlines deadlines_of(const struct pace *pace, const struct transport_ops *ops,
                              uint64_t message_bytes, double timeout)
{
    double rate = pace->best_rate * LEAST_SHARE;
    if (rate == 0)
        rate = ops->device_clock ? LEAST_DEVICE_RATE : LEAST_HOST_RATE;
    double message = (double)message_bytes / rate, start = pace->slowest_start;
    struct deadlines out = {
        .glance = (start > 0 ? fmax(LEAST_GLANCE, GLANCE_STARTS * start) : FIRST_GLANCE) +
                  GLANCE_MESSAGES * message,
        .silence = fmax(LEAST_SILENCE, SILENCE_STARTS * start) + message,
        .phase = LEAST_PHASE + PHASE_MESSAGES * message,
    };
    if (timeout > 0)
        out.phase = out.silence = timeout;
    out.silence = fmin(out.silence, out.phase);
    /* A transport inside the driver gets no second try. */
    if (ops->before_mpi)
        out.glance = out.silence = out.phase;
    out.glance = fmin(out.glance, out.silence);
    return out;
}

void pace_start_round(struct pace *pace)
{
    pace->slowest_start *= MEMORY;
}

void pace_observe(struct pace *pace, double rate, double start_seconds)
{
    pace->best_rate = fmax(pace->best_rate, rate);
    pace->slowest_start = fmax(pace->slowest_start, start_seconds);
}
