/* All that comes before the first round, and may refuse the run. It changes nothing on disk. */
#ifndef MESHBW_PREPARE_H
#define MESHBW_PREPARE_H

#include "bench/session.h"

/*
 * Takes a session that has only its options. Stops early, with success, in a dry run once there is
 * a plan, and in a resumed run that is already complete.
 */
bool prepare_session(struct session *session, struct control *control, char why[WHY_BYTES]);

#endif
