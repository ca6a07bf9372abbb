/* What a run says of RDMA ports, beside what each transport says of the one that it uses. */
#ifndef MESHBW_PORT_FACTS_H
#define MESHBW_PORT_FACTS_H

#include "bench/placement.h"
#include "report/run.h"

/* Gives each host's first endpoint its `down_ports`. `nics` is --nic, or NULL. */
void port_facts_add_down(const struct placement *placement, const char *nics, struct run *run);
/* Notes in `run` the settings that the endpoints of `present` use, if they have any. */
void port_facts_note_settings(const struct run *present, struct run *run);

#endif
