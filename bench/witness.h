/* Choosing the peer with which an endpoint that keeps failing is most likely to work. */
#ifndef MESHBW_WITNESS_H
#define MESHBW_WITNESS_H

#include "bench/runner.h"

struct suspect_side {
    struct port_side *side;
    enum side_kind kind;
    int class;
    uint32_t endpoint;
    int witness_count;     /* chosen so far */
    uint32_t last_witness; /* if any */
};

typedef bool pair_test(const struct runner *runner, struct pair pair);

/* The suspect's pair with its next witness. False when no pair is eligible. */
bool witness_choose(const struct runner *runner, struct suspect_side *suspect,
                    pair_test *is_eligible, struct pair *out);

#endif
