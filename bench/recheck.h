/* Making sure that cells measured together are what each pair gets alone. */
#ifndef MESHBW_RECHECK_H
#define MESHBW_RECHECK_H

#include "bench/runner.h"

struct time_budget {
    double deadline;      /* on clock_now() */
    double round_seconds; /* what a round of the first pass took */
};

/*
 * Measures a class's outliers, and a few other cells, again alone. Where pairs prove to slow each
 * other, measures the class again with fewer at a time. Starts nothing that would end late.
 */
bool recheck_class(struct runner *runner, const struct schedule *first_pass, int class,
                   struct time_budget budget);

#endif
