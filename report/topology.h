/* The file of --topology: Slurm's topology.conf or a cabling CSV, told apart by what it holds. */
#ifndef MESHBW_TOPOLOGY_H
#define MESHBW_TOPOLOGY_H

#include "report/run.h"
#include "report/why.h"

struct topology;

/* NULL on error. */
struct topology *topology_read(const char *path, char why[WHY_BYTES]);
void topology_free(struct topology *topology);
/*
 * The run's `topology` criterion: {"file", "groups"}, and from a cabling file "ports" and "rails",
 * by endpoint. NULL if the run does not fit. `nics_known`: endpoints have their `nic` facts.
 */
json_t *topology_place(const struct topology *topology, struct run *run, bool nics_known,
                       char why[WHY_BYTES]);

#endif
