/*
 * One meshbw run for some of the testcases. The single-node ones, on the GPUs that rank 0 sees,
 * are one part; the multinode ones, on a GPU for each rank, are another.
 */
#ifndef MESHBW_NVBANDWIDTH_PART_H
#define MESHBW_NVBANDWIDTH_PART_H

#include "bench/nvbandwidth/output.h"

struct request {
    const char *word;                /* as the user gave it */
    const struct testcase *testcase; /* NULL if there is none */
};

struct part {
    struct output *output;
    struct control *control;
    bool multinode;
    bool is_first;      /* it prints the devices */
    const char *folder; /* to keep the run in, or NULL */
    int request_count;
    struct request requests[MAX_TESTS];

    /* What came of it. */
    bool any_failed, any_unknown;
    bool cut_short;      /* the job has to end with control_abort() */
    char why[WHY_BYTES]; /* has text if it stopped, or could not start */
};

/* On rank 0. Prints each result as it comes, and leaves no device open. */
void part_run(struct part *part);

#endif
