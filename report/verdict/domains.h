/* GPUs of one NVLink cluster that are not in its largest domain. */
#ifndef MESHBW_VERDICT_DOMAINS_H
#define MESHBW_VERDICT_DOMAINS_H

#include "report/run.h"

/* The texts are the run's. */
struct domain_split {
    const char *clique, *largest_clique; /* NULL for an endpoint that is not split off */
    size_t largest_size;
    bool stray; /* else the rack may be partitioned so on purpose */
};

/* By endpoint. The caller frees it. */
struct domain_split *domains_split(const struct run *run);

#endif
