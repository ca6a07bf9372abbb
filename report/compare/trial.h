/* One cohort of one test, searched for what got worse or better. */
#ifndef MESHBW_COMPARE_TRIAL_H
#define MESHBW_COMPARE_TRIAL_H

#include "report/compare/inquiry.h"
#include "report/compare/shifts.h"
#include "report/verdict/cohorts.h"

/* A cell that loses this much is no hiccup of a busy core. */
#define BEYOND_HICCUPS 0.25

struct trial {
    struct inquiry *inquiry;
    struct compared_test *test;
    struct delta *deltas; /* by rising number */
    size_t count;
    double scatter;                /* of a cell's loss */
    double least_part, least_link; /* the losses that count */
    bool needs_twin;               /* a small loss on one link counts only if a like test agrees */
    double unsteadiness;  /* the later cells' mean uncertainty, where a busy core can cause it */
    const char *doubt;    /* why no loss here is a fault; or NULL */
    struct shifts shifts; /* with their bands */
    /* By endpoint, sending and receiving: the loss that the test's larger cohorts laid to it. */
    float (*blame)[2];
};

/* Adds findings for losses (sign 1) or gains (-1). */
void trial_search(const struct trial *given, int sign);

/* Why a loss proves no fault, where cells are this uncertain and software moves the data; or NULL.
 */
const char *doubt_of_unsteady(double loss, double uncertainty);
/* NAN unless both cells have a figure, from the same path. */
double loss_between(const struct comparison *comparison, const struct run_test *test,
                    const struct cell *before, const struct cell *after);

#endif
