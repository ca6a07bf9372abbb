/* Choosing a few partners for each endpoint, among them one of every kind that it has. Pure. */
#ifndef MESHBW_PARTNERS_H
#define MESHBW_PARTNERS_H

#include "report/pairs.h"

enum { MAX_PAIR_KINDS = 64 };

struct partner_rules {
    uint32_t endpoint_count, partners;
    /* The endpoints, with those of a host, a domain or a switch next to each other. */
    const uint32_t *order;
    /* Below MAX_PAIR_KINDS, and the same either way round. */
    int (*kind_of)(void *context, struct pair pair);
    void *context;
};

/* Each pair once, in one direction. The same rules give the same pairs. The caller frees them. */
struct pair *partners_choose(const struct partner_rules *rules, size_t *count);

#endif
