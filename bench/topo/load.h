/* Loading hwloc's tree, with every PCI bridge and with the CPUs that a cgroup hides. */
#ifndef MESHBW_TOPO_LOAD_H
#define MESHBW_TOPO_LOAD_H

#include <hwloc.h>

#include "report/why.h"

/* `file` is hwloc XML, or NULL for this machine. NULL on failure. */
hwloc_topology_t load_topology(const char *file, char why[WHY_BYTES]);

#define EXPORT_COMMAND "'lstopo --disallowed --whole-io FILE.xml'"

#endif
