#ifndef MESHBW_UCX_ROUTE_H
#define MESHBW_UCX_ROUTE_H

#include "transports/plugin.h"

/* Reads the route from the text of ucp_ep_print_info(). */
void ucx_read_route(const char *info, bool device_memory, struct route *out);

#endif
