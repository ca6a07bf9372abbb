/* Choosing a class's message size: the smallest that reaches the plateau. */
#ifndef MESHBW_PLATEAU_H
#define MESHBW_PLATEAU_H

#include "bench/runner.h"

/* Sets runner->message_bytes[class], from trials on a few pairs of the schedule. */
bool plateau_find(struct runner *runner, const struct schedule *schedule, int class);
/*
 * Slow trial pairs reach their plateau at a size too small for the others, and lucky ones at a size
 * that others cannot keep up. If a measured pair is far from the trials, tries it;
 * `changed` says whether the class's cells are now out of date.
 */
bool plateau_revisit(struct runner *runner, const struct schedule *schedule, int class,
                     bool *changed);

#endif
