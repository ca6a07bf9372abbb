/* Which ports of different hosts are one rail. */
#ifndef MESHBW_RAILS_H
#define MESHBW_RAILS_H

#include "transports/plugin.h"

/* Fills a plan for each host. A rail is in use if its port is up on any host. */
void rails_plan(const struct port_list *const hosts[], int host_count, struct port_plan plans[]);

#endif
