/* Every rank but rank 0: passing commands to the workers, and their replies back. */
#ifndef MESHBW_RELAY_H
#define MESHBW_RELAY_H

#include "bench/driver.h"

/* Returns when rank 0 ends the job, with the driver's status set. */
void relay_serve(struct driver *driver);

#endif
