/* Joins the parts of a topology.conf, and finds the endpoints below each. */
#ifndef MESHBW_TOPOLOGY_TREE_H
#define MESHBW_TOPOLOGY_TREE_H

#include "report/topology_conf.h"

/* Sets each part's children and level. Refuses unknown children, and cycles. */
bool topology_tree_link(struct topology_conf *conf, char why[WHY_BYTES]);
/* The run's `topology` criterion, or NULL if the run does not fit. */
json_t *topology_tree_place(const struct topology_conf *conf, const struct run *run,
                            char why[WHY_BYTES]);

#endif
