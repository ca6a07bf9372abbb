/* A NIC moves the data whichever engine a test names, so its pairs are measured for only one. */
#ifndef MESHBW_BORROW_H
#define MESHBW_BORROW_H

#include "bench/runner.h"

/*
 * Fills the test's due cells, where their transport has no engines, from the same test on another
 * engine. Sets runner->borrowed. Returns false when the run cannot go on.
 */
bool borrow_cells(struct runner *runner);

#endif
