#ifndef MESHBW_CLOCK_H
#define MESHBW_CLOCK_H

#include <time.h>

/* Seconds, on a clock that never steps. */
static inline double clock_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static inline struct timespec clock_span(double seconds)
{
    time_t whole = (time_t)seconds;
    return (struct timespec){whole, (long)((seconds - (double)whole) * 1e9)};
}

/*
 * For deadlines. It counts the time in which this process was awake, so that a job that is
 * suspended and continued blames nothing. Starts as {0}, and counts from its first reading.
 */
struct stopwatch {
    double seconds, last_read;
};

/* Seconds. A longer gap between readings is taken for a suspension, and counts as this much. */
static const double STOPWATCH_STEP = 0.5;

/* `now` is clock_now(), which a tight loop already has. */
static inline double stopwatch_read(struct stopwatch *watch, double now)
{
    double step = watch->last_read > 0 ? now - watch->last_read : 0;
    watch->last_read = now;
    watch->seconds += step < STOPWATCH_STEP ? step : STOPWATCH_STEP;
    return watch->seconds;
}

#endif
