/* What the cells between its own two ends say against each cable of a Pod. */
#ifndef MESHBW_VERDICT_CABLE_HARMS_H
#define MESHBW_VERDICT_CABLE_HARMS_H

#include "report/verdict/judge.h"

struct suspicion {
    struct cable cable;
    unsigned sides[2]; /* by test_is_indirect(): SIDE_OUT is from its first end */
    /* The cell to quote. `test` is NULL while the cable is sound. */
    const struct run_test *test;
    struct pair pair;
    /* Of a slow one, as in a finding. */
    double depth;
    json_t *readings;
};

/* One for each cable. */
struct suspicions {
    enum harm harm;
    struct suspicion *items;
    size_t count;
};

struct suspicions suspicions_of(struct judge *judge, enum harm harm);
void suspicions_free(struct suspicions *all);

/* Latency and duplex blur the direction, so one-way tests decide it. */
static inline unsigned suspicion_sides(const struct suspicion *one)
{
    return one->sides[0] ? one->sides[0] : SIDES_ACROSS;
}

#endif
