/* The progress line, on standard error. */
#ifndef MESHBW_PROGRESS_H
#define MESHBW_PROGRESS_H

#include <stddef.h>

struct progress {
    bool silent;
    bool in_place; /* a terminal: one line, redrawn */
    double started, last_printed;
    size_t done, total; /* rounds */
    double ends;        /* on clock_now(), where time and not the rounds decides; else 0 */
};

void progress_start(struct progress *progress, size_t rounds, bool in_place);
/* `planned` rounds were in the total; the others are added to it. */
void progress_step(struct progress *progress, const char *test, const char *stage, bool planned);
void progress_clear(const struct progress *progress);

#endif
