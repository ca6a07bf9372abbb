/* Reads Slurm's topology.conf, tree or block, or what `scontrol show topology` prints. */
#ifndef MESHBW_TOPOLOGY_CONF_H
#define MESHBW_TOPOLOGY_CONF_H

#include "report/groups.h"
#include "report/lines.h"

/* A switch or a block. */
struct topology_part {
    char *name;
    char *nodes, *switches; /* checked host lists, or NULL */
    const char *path;       /* where it is defined */
    size_t line;
    int level; /* 0 until it is known */
    uint32_t child_count, *children;
};

enum { MAX_BLOCK_SIZES = 16 };

struct topology_conf {
    enum group_kind kind;
    uint32_t count;
    struct topology_part *parts;
    json_t *by_name; /* a part's index */
    json_t *paths;   /* of every file read; the first is the one that was asked for */
    /* How many neighbouring blocks make up an aggregate block, at each level above the first. */
    uint32_t aggregate_count, aggregates[MAX_BLOCK_SIZES];
};

/* Closes `lines`. `conf` starts zeroed, and needs freeing even after an error. */
bool topology_conf_read(struct lines *lines, struct topology_conf *conf, char why[WHY_BYTES]);
void topology_conf_free(struct topology_conf *conf);

#endif
