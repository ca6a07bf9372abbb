/* Which NIC each GPU will use: nearest_nics(), given what a transport would give it. */
#ifndef MESHBW_TOPO_CHOICE_H
#define MESHBW_TOPO_CHOICE_H

#include "bench/topo/machine.h"

void choice_make(struct machine *machine);

#endif
