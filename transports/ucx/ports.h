/* What sysfs says of the network ports that UCX may use. */
#ifndef MESHBW_UCX_PORTS_H
#define MESHBW_UCX_PORTS_H

#include "transports/plugin.h"

/* `classes` is /sys/class, and `nics` is as in struct transport_setup. */
void ports_inspect(const char *classes, const char *nics, struct inspection *out);

#endif
