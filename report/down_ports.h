/*
 * RDMA ports that are down on every host. They are no endpoints, since most were never cabled, so
 * no cell shows them.
 */
#ifndef MESHBW_DOWN_PORTS_H
#define MESHBW_DOWN_PORTS_H

#include "report/run.h"

/*
 * [{"endpoint", "nic", "wanted"}], with one endpoint of the port's host. `wanted` says why the port
 * should be up, and is empty if nothing says so. The caller owns it.
 */
json_t *down_ports_of(const struct run *run);

#endif
