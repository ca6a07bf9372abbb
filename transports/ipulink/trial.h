/* Running the loaded programs: filling, spoiling, timing and checking. */
#ifndef MESHBW_IPULINK_TRIAL_H
#define MESHBW_IPULINK_TRIAL_H

#include "transports/ipulink/library.h"

/* As lockstep_ops.run(). */
bool trial_run(void *instance, const struct lockstep_exchange *exchange,
               struct exchange_outcome out[], struct error *error);

#endif
