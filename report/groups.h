/* The switches, blocks, rails and domains of a run's endpoints, from --topology and their facts. */
#ifndef MESHBW_GROUPS_H
#define MESHBW_GROUPS_H

#include "report/run.h"

/* Only switches and blocks set distances. */
enum group_kind { GROUP_SWITCH, GROUP_BLOCK, GROUP_RAIL, GROUP_DOMAIN, GROUP_KIND_COUNT };

struct group {
    char *name; /* "leaf3" */
    char *also; /* the other groups with just these members: "switch leaf4, rail 0"; or NULL */
    enum group_kind kind;
    int level; /* 1 for a leaf switch, a base block, a rail or a domain; 2 above that, and so on */
    uint32_t member_count;
    uint32_t *members; /* endpoints, ascending; never none, and maybe all of them */
};

struct groups {
    uint32_t count;
    struct group *items; /* switches and blocks by level, then rails, then domains; no two alike */
    int levels;          /* the highest level of a switch or block; 0 without a topology */
    struct group_index *index;
};

/* Never NULL. */
struct groups *groups_of(const struct run *run);
void groups_free(struct groups *groups);

/* The groups that hold an endpoint, as ascending indexes into `items`. */
const uint32_t *groups_holding(const struct groups *groups, uint32_t endpoint, uint32_t *count);
/* 0 in one host; else the level of the lowest switch or block with both, or `levels` + 1. */
int groups_distance(const struct groups *groups, uint32_t a, uint32_t b);
/* "switch leaf3 port 17", or NULL if no cabling file gives it. */
const char *groups_port(const struct groups *groups, uint32_t endpoint);

/* "switch", "block", "rail" or "domain". */
const char *group_kind_name(enum group_kind kind);

#endif
