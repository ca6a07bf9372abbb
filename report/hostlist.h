/* Slurm's lists of names: "login,r[1-2]n[01-16,20]". */
#ifndef MESHBW_HOSTLIST_H
#define MESHBW_HOSTLIST_H

#include <stddef.h>

#include "report/why.h"

enum { MAX_NAME_BYTES = 255, MAX_HOSTLIST_NAMES = 1 << 21 };

/* Checks the list without expanding it, and adds its names to `total`, which has a limit. */
bool hostlist_count(const char *list, size_t *total, char why[WHY_BYTES]);
/* Visits, in order, the names of a list that hostlist_count() accepted. */
void hostlist_visit(const char *list, void (*visit)(const char *name, void *data), void *data);

#endif
