/* The parts of a cluster that one fault can hit as a whole: its hosts and named groups. */
#ifndef MESHBW_VERDICT_PARTS_H
#define MESHBW_VERDICT_PARTS_H

#include "report/groups.h"
#include "report/run.h"

struct part {
    const char *name;
    uint32_t *members; /* endpoints, ascending */
    uint32_t member_count;
};

/* It borrows from the run. */
struct parts {
    uint32_t endpoint_count, host_count;
    struct part *hosts;
    uint32_t *host_of;      /* by endpoint */
    uint32_t *host_members; /* what `hosts` point into */
    struct groups *groups;
    struct pair_set diagonal; /* each endpoint with itself, as in a test within endpoints */
};

struct parts parts_of(const struct run *run);
void parts_free(struct parts *parts);

static inline bool parts_share_host(const struct parts *parts, struct pair pair)
{
    return parts->host_of[pair.src] == parts->host_of[pair.dst];
}

/*
 * The unnamed parts that `part_of` puts endpoints into. Their members lie in `members`, which has
 * room for every endpoint. The caller frees the array.
 */
struct part *parts_split(const uint32_t *part_of, uint32_t endpoint_count, uint32_t part_count,
                         uint32_t *members);
/* For qsort() and bsearch() on endpoint ids. */
int parts_compare_ids(const void *left, const void *right);

#endif
