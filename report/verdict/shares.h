/* What each flow of a loaded test should get, if the ports that it uses are shared evenly. */
#ifndef MESHBW_VERDICT_SHARES_H
#define MESHBW_VERDICT_SHARES_H

#include "report/verdict/judge.h"

enum flow_end { END_SRC, END_DST, END_NONE };

struct flow_share {
    struct pair pair;
    uint16_t turn;
    double got, doubt, fair; /* GB/s */
    int hub; /* the end at which it meets other flows, if it is alone at the other; or END_NONE */
    bool by_software; /* or timed by a host with too few cores */
};

struct shares {
    size_t count;
    struct flow_share *flows; /* the caller frees them */
    bool left_out;            /* some flows with a figure say nothing of the links */
    bool any_unlike;          /* some were moved in another way than their pair alone */
};

/* `alone` is the mesh test of the same operation. */
struct shares shares_of(const struct judge *judge, const struct run_test *test,
                        const struct run_test *alone);

#endif
