/* A CSV file that says which switch port each device of a host is plugged into. */
#ifndef MESHBW_CABLING_H
#define MESHBW_CABLING_H

#include "report/lines.h"
#include "report/run.h"

struct cabling;

/* Closes `lines`. NULL on error. */
struct cabling *cabling_read(struct lines *lines, char why[WHY_BYTES]);
void cabling_free(struct cabling *cabling);
/*
 * The run's `topology` criterion, or NULL if the run does not fit. Until `nics_known`, an endpoint
 * needs no row of its own.
 */
json_t *cabling_place(const struct cabling *cabling, struct run *run, bool nics_known,
                      char why[WHY_BYTES]);

#endif
