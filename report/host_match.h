/* Finds a run's hosts among the names in a file, in any case, and with or without their domain. */
#ifndef MESHBW_HOST_MATCH_H
#define MESHBW_HOST_MATCH_H

#include "report/run.h"
#include "report/why.h"

struct host_match;

struct host_match *host_match_new(const struct run *run);
void host_match_free(struct host_match *match);
/* First, every name in the file. `match` is a struct host_match. */
void host_match_offer(const char *name, void *match);
/* Then this, which refuses a host that the file lacks, or that could be either of two. */
bool host_match_settle(struct host_match *match, const char *path, char why[WHY_BYTES]);
/* Then the endpoints of a name in the file: an array of their ids, or NULL. */
const json_t *host_match_endpoints(const struct host_match *match, const char *name);

#endif
