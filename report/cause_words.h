/*
 * Words that the verdict looks for in a cell's detail: the core's own, and those of the plugins.
 * Stored runs hold them, so they never change.
 */
#ifndef MESHBW_REPORT_CAUSE_WORDS_H
#define MESHBW_REPORT_CAUSE_WORDS_H

#include "transports/cause_words.h"

/* How the cause starts, where a cell was given up for the failures of others. */
#define WORDS_NOT_TRIED "not tried"
/* A latency that the hosts' clocks and cores had a part in. */
#define WORDS_PINGPONG "ping-pong"

/* How the cause of a device's failed cell ends, once the pair has been tried from host memory. */
#define TWIN_WORKS                                                                                 \
    "it works from host memory, so the NICs' access to device memory (GPUDirect) is broken"
#define TWIN_FAILS "it fails from host memory too, so the network is broken and not the device"
/* Likewise of a loaded test's flow, once it has been tried by itself. */
#define WORKS_ALONE "it works alone, and fails only under load"

#endif
