/*
 * What an NPU has learnt of the RoCE way to each other host. A lost ping takes seconds, so a dead
 * network must not be asked about every pair.
 */
#ifndef MESHBW_HCCS_OUTAGE_H
#define MESHBW_HCCS_OUTAGE_H

#include <time.h>

#include "transports/plugin.h"

enum { EVIDENCE_BYTES = 160 };

struct outage {
    int host;
    bool has_worked;
    int failed_count, failed_peers[2]; /* the last that differ */
    time_t failed_at;
    char evidence[EVIDENCE_BYTES]; /* of the last failure */
    struct outage *next;
};

/* Adds it if it is missing. NULL without memory. */
struct outage *outage_for(struct outage **list, int host);
void outage_note_failure(struct outage *outage, int peer, const char *evidence);
/* Whether this peer has just failed, or two others have and none of the host ever worked. */
bool outage_covers(const struct outage *outage, int peer);
void outages_free(struct outage *list);

#endif
