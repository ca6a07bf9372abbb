/* `meshbw topo`: a machine's devices, NICs, cores and their distances. */
#ifndef MESHBW_TOPO_H
#define MESHBW_TOPO_H

#include "bench/options.h"

enum exit_status topo_command(const struct options *options);

#endif
