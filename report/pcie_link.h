/* A NIC's PCIe link, from the facts of its endpoint or interface. */
#ifndef MESHBW_PCIE_LINK_H
#define MESHBW_PCIE_LINK_H

#include "report/json_fields.h"

static inline bool nic_link_is_known(const json_t *nic)
{
    return number_at(nic, "nic_pcie_width") > 0 && number_at(nic, "nic_pcie_gt_per_s") > 0;
}

static inline bool nic_link_is_below_card(const json_t *nic)
{
    return nic_link_is_known(nic) &&
           (number_at(nic, "nic_pcie_width") < number_at(nic, "nic_pcie_width_max") ||
            number_at(nic, "nic_pcie_gt_per_s") < number_at(nic, "nic_pcie_gt_per_s_max"));
}

/* A card is often faster than its slot, which matters only if the link cannot carry the port. */
static inline bool nic_link_starves_port(const json_t *nic)
{
    return nic_link_is_below_card(nic) &&
           number_at(nic, "nic_pcie_width") * number_at(nic, "nic_pcie_gt_per_s") <
               strtod(text_at(nic, "nic_rate"), nullptr);
}

#endif
