/* What a site asks of a run, beyond what the verdict works out alone. */
#ifndef MESHBW_CRITERIA_H
#define MESHBW_CRITERIA_H

#include "report/run.h"
#include "report/why.h"

/* From the command line. What was not given is NULL or 0. */
struct criteria_options {
    const char *limits, *topology; /* files */
    const char *expect;            /* hosts=144,devices=576,domains=8 */
    double oversubscription;
};

struct criteria;

/* Reads the files. NULL when one is wrong: `why` then has its line and the cause. */
struct criteria *criteria_read(const struct criteria_options *options, char why[WHY_BYTES]);
/*
 * These two put the criteria into run->about["criteria"], each in place of a stored one of its
 * kind, and refuse those that do not fit the run. The first needs the run's endpoints, and the
 * second its tests and paths too.
 */
bool criteria_apply_to_endpoints(const struct criteria *criteria, struct run *run,
                                 char why[WHY_BYTES]);
bool criteria_apply_to_tests(const struct criteria *criteria, struct run *run, char why[WHY_BYTES]);
void criteria_free(struct criteria *criteria);

/* The run's criterion of this name, or NULL. The run keeps it. */
static inline json_t *criteria_get(const struct run *run, const char *name)
{
    return json_object_get(json_object_get(run->about, "criteria"), name);
}

#endif
