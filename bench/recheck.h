/* Making sure that cells measured together are what each pair gets alone. */
#ifndef MESHBW_RECHECK_H
#define MESHBW_RECHECK_H

#include "bench/runner.h"

/*
 * Measures a class's outliers, and a few other cells, again alone. Where pairs prove to slow each
 * other, measures the class again with fewer at a time. Starts nothing after `deadline`.
 */
bool recheck_class(struct runner *runner, const struct schedule *first_pass, int class,
                   double deadline);

#endif
