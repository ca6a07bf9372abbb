/* Asking hccn_tool about an NPU's own RoCE port, which the host's kernel does not show. */
#ifndef MESHBW_HCCS_HCCN_H
#define MESHBW_HCCS_HCCN_H

#include <netinet/in.h>

#include "transports/plugin.h"

enum port_state { PORT_UNKNOWN, PORT_UP, PORT_BROKEN };

struct port {
    enum port_state state;
    char address[INET6_ADDRSTRLEN]; /* empty if it is not known */
    char why[112];                  /* it is not PORT_UP; quotes the command */
};

void hccn_read_port(int physical, struct port *out);
/* PORT_BROKEN when no reply came. */
void hccn_ping(int physical, const char *address, struct port *out);

#endif
