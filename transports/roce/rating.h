/* What a port should carry. */
#ifndef MESHBW_ROCE_RATING_H
#define MESHBW_ROCE_RATING_H

#include "transports/plugin.h"

struct port_rates {
    const char *link; /* as sysfs gives it: "400 Gb/sec (4X NDR)" */
    bool infiniband;
    int mtu;          /* bytes */
    double pcie;      /* GB/s on the wire; 0 if unknown */
    bool through_cpu; /* a GPU's data crosses a CPU, and how fast depends on that CPU */
};

/* All but the path. False where the speed is unknown. */
bool rating_of_port(const struct port_rates *rates, struct rating *out);

#endif
