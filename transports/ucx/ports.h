/* What sysfs says of the network ports that UCX may use. */
#ifndef MESHBW_UCX_PORTS_H
#define MESHBW_UCX_PORTS_H

#include "transports/plugin.h"

/*
 * `classes` is /sys/class, and `nics` is as in struct transport_setup. For a port's endpoint that
 * is its own port alone, so `host_ports`, unless negative, gives the count of the host's.
 */
void ports_inspect(const char *classes, const char *nics, int host_ports, struct inspection *out);

#endif
