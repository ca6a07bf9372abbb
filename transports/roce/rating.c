#include "transports/roce/rating.h"

#include <stdlib.h>

enum {
    /* Bytes around each packet's payload: gap, preamble, Ethernet, IPv4, UDP, BTH and checksums. */
    ROCE_OVERHEAD = 82,
    INFINIBAND_OVERHEAD = 26, /* LRH, BTH and checksums */
    LEAST_RATED_BYTES = 64 << 10,
};
/* Of a PCIe link's rate, what is left beside headers and acknowledgements. */
static const double PCIE_PAYLOAD = 0.8;
/* Published acceptance limits lie at about this share: 360 of 400 Gb/s, 180 of 200. */
static const double FLOOR = 0.9;

/* Up to FDR, InfiniBand names the signalling rate. Ethernet ports borrow the names only. */
static double coding_of(const struct port_rates *rates)
{
    const char *link = rates->link;
    if (rates->infiniband && (strstr(link, "SDR") || strstr(link, "DDR") || strstr(link, "QDR")))
        return 8.0 / 10;
    return rates->infiniband && strstr(link, "FDR)") ? 64.0 / 66 : 1;
}

bool rating_of_port(const struct port_rates *rates, struct rating *out)
{
    double gbit = strtod(rates->link, nullptr);
    *out = (struct rating){.limit = gbit / 8, .least_bytes = LEAST_RATED_BYTES};
    int used = snprintf(out->basis, sizeof out->basis, "a %g Gb/s port", gbit);
    if (rates->through_cpu || rates->pcie == 0)
        return gbit > 0;

    int overhead = rates->infiniband ? INFINIBAND_OVERHEAD : ROCE_OVERHEAD;
    out->expected = out->limit * coding_of(rates) * rates->mtu / (rates->mtu + overhead);
    if (rates->pcie * PCIE_PAYLOAD < out->expected) {
        out->expected = rates->pcie * PCIE_PAYLOAD;
        snprintf(out->basis + used, sizeof out->basis - used, " behind a PCIe link of %.3g GB/s",
                 rates->pcie);
    } else {
        snprintf(out->basis + used, sizeof out->basis - used, " at MTU %d", rates->mtu);
    }
    out->floor = FLOOR * out->expected;
    return gbit > 0;
}
