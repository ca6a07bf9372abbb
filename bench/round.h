/* Running one round of flows, phase by phase, from rank 0. */
#ifndef MESHBW_ROUND_H
#define MESHBW_ROUND_H

#include "bench/fleet.h"
#include "report/run.h"

/* One flow, and what came of it. */
struct job {
    struct pair pair;
    int transport;
    struct flow flow;
    bool under_load;      /* keeps sending until the whole round is done */
    bool burst;           /* as in flow_order */
    double patience;      /* seconds, for the first delivery */
    double budget;        /* seconds of sampling at most */
    double timeout;       /* seconds */
    uint32_t least_batch; /* as in flow_order */
    struct repeats repeats;

    /* A job that has already failed is not run. */
    struct flow_report report;
    bool complete;  /* it failed, or was timed and checked */
    bool bystander; /* it failed only because a flow that it shares a worker with did */
};

/* An endpoint may be in MAX_FLOWS jobs, with MAX_PEERS peers. */
void round_run(struct fleet *fleet, struct job *jobs, int count);

#endif
