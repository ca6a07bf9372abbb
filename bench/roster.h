/* Rank 0's account of which ranks owe an answer, and since when. Times are a stopwatch's. */
#ifndef MESHBW_ROSTER_H
#define MESHBW_ROSTER_H

#include "bench/wire.h"

struct roster_entry {
    int owed;     /* replies */
    bool called;  /* its driver was asked to answer, and has not yet */
    double since; /* it was called, or else last heard or first owed */
};

struct roster {
    struct wire *wire;
    int rank_count;
    struct roster_entry *ranks;
    int owed, called; /* by all ranks */
};

void roster_expect(struct roster *roster, int rank, double now);
/* Any message shows that its driver is alive. */
void roster_hear(struct roster *roster, int rank, double now);
void roster_settle(struct roster *roster, int rank);

/* Sends the notice to every other rank. */
void roster_call_all(struct roster *roster, const struct notice *notice, double now);
/* Pings the ranks that owe a reply, and were last heard before `heard_by`. */
void roster_ping(struct roster *roster, double heard_by, double now);

/* The ranks that were called by some time, and have not answered. */
struct absence {
    int count;
    int first;       /* the one that was called earliest */
    bool one_host;   /* all are on its host */
    bool whole_host; /* and no rank there answers */
};

struct absence roster_absence(const struct roster *roster, double called_by);
void absence_describe(const struct absence *absence, const struct wire *wire, struct error *out);

#endif
