/* From a loaded pattern to its flows, turn by turn. Pure. */
#ifndef MESHBW_PATTERNS_DRAW_H
#define MESHBW_PATTERNS_DRAW_H

#include "bench/catalog.h"
#include "report/run.h"
#include "report/why.h"

#define NO_RACK UINT32_MAX

/* How well a pair suits a random pattern. Only the best kind that gives any flow is used. */
enum fitness { FITNESS_NONE, FITNESS_POOR, FITNESS_GOOD };

struct drawing {
    const struct pair_set *pairs;
    const uint32_t *host_of; /* by endpoint */
    const uint32_t *rack_of; /* by endpoint, or NO_RACK */
    uint32_t rack_count;
    const uint8_t *fitness; /* by the pair's number */
    uint64_t seed;
    /* The result, by the pair's number or the endpoint. Pairs that have a turn are left alone. */
    uint16_t *turns;
};

/* Numbers its turns from `first_turn`. False if the pattern does not fit the endpoints. */
bool draw_pattern(const struct drawing *drawing, enum pattern pattern, uint16_t first_turn,
                  char why[WHY_BYTES]);
bool pattern_is_random(enum pattern pattern);

#endif
