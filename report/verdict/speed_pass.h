/* One test, searched for cells that are slower than their like, or faster. */
#ifndef MESHBW_VERDICT_SPEED_PASS_H
#define MESHBW_VERDICT_SPEED_PASS_H

#include "report/verdict/cohorts.h"

struct layer {
    bool spans_hosts, has_part_scatter;
    double part_scatter;
    size_t pattern_cells, levels_noted;
};

struct pass {
    struct judge *judge;
    const struct cohorts *all; /* by test */
    const struct cohorts *own;
    int sign;                    /* 1 for slow, -1 for fast */
    bool *is_twin;               /* by test: it should show the same faults */
    uint8_t layer_of[NO_COHORT]; /* by cohort */
    struct layer layers[MAX_LAYERS];
    struct evidence evidence;
};

/* Takes the first four members, and sets the rest. The caller frees `is_twin`. */
void speed_pass_mark(struct pass *pass);

/* NULL if the cell is not judged. */
static inline const struct cohort *cohort_at(const struct cohorts *cohorts, size_t number)
{
    if (number == NO_PAIR || cohorts->of_cell[number] == NO_COHORT)
        return nullptr;
    const struct cohort *cohort = &cohorts->items[cohorts->of_cell[number]];
    return cohort_is_comparable(cohort) && cohort->count >= 2 ? cohort : nullptr;
}

static inline double shortfall_at(const struct cohorts *cohorts, size_t number, int sign)
{
    return sign * (cohorts->items[cohorts->of_cell[number]].level -
                   score_of(cohorts->test, &cohorts->test->cells[number]));
}

#endif
