#include "bench/progress.h"

#include <math.h>
#include <stdio.h>

#include "bench/clock.h"

/* Seconds. In a log the lines grow rarer as the run goes on. */
static const double REDRAW_INTERVAL = 0.2, LOG_INTERVAL = 2;

void progress_start(struct progress *progress, size_t rounds, bool in_place)
{
    double now = clock_now();
    *progress = (struct progress){
        .in_place = in_place, .started = now, .last_printed = now, .total = rounds};
}

void progress_step(struct progress *progress, const char *test, const char *stage, bool planned)
{
    progress->done++;
    progress->total += !planned || progress->done > progress->total;
    double now = clock_now(), elapsed = now - progress->started;
    if (progress->silent ||
        now - progress->last_printed <
            (progress->in_place ? REDRAW_INTERVAL : fmax(LOG_INTERVAL, elapsed / 10)))
        return;
    progress->last_printed = now;
    double left = elapsed / (double)progress->done * (double)(progress->total - progress->done);
    char total[32] = "";
    if (progress->ends > 0)
        left = fmax(progress->ends - now, 0);
    else
        snprintf(total, sizeof total, " of %zu", progress->total);
    fprintf(stderr, "%s%s, %s: round %zu%s, about %.0f %s left%s", progress->in_place ? "\r" : "",
            test, stage, progress->done, total, ceil(left < 120 ? left : left / 60),
            left < 120 ? "s" : "min", progress->in_place ? "\033[K" : "\n");
}

void progress_clear(const struct progress *progress)
{
    if (progress->in_place)
        fputs("\r\033[K", stderr);
}
