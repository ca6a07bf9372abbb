/* Connecting pairs on first use, by carrying their handshakes. */
#ifndef MESHBW_CONNECT_H
#define MESHBW_CONNECT_H

#include "bench/round.h"

/* Jobs whose ends cannot be connected fail. Returns false if there was such a job. */
bool connect_jobs(struct fleet *fleet, struct job *jobs, int count);

#endif
