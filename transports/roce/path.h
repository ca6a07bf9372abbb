/* What an endpoint publishes about its port, and the path that two such ports make. */
#ifndef MESHBW_ROCE_PATH_H
#define MESHBW_ROCE_PATH_H

#include "transports/plugin.h"
#include "transports/roce/address.h"

struct roce_card {
    char nic[32];
    char pci[16];
    char link_state[32];
    int port_index; /* in its host's list */
    struct port_use use;
    bool up, infiniband, needs_global_route;
    bool chosen;             /* by --transport */
    char staged[56];         /* why the NIC cannot reach the device's memory; empty if it can */
    bool misses_data_direct; /* the NIC has it for this GPU, and it does not work */
    uint16_t lid;            /* InfiniBand only */
    enum ibv_mtu mtu;        /* the port's */
    uint32_t max_message;
    int reads_at_once; /* on one queue pair */
    int queue_pairs;
    struct addresses addresses;
};

static_assert(sizeof(struct roce_card) <= CARD_BYTES, "a card holds it");

static inline struct roce_card card_of(const struct site *site)
{
    struct roce_card card;
    memcpy(&card, site->card.data, sizeof card);
    return card;
}

static inline int mtu_bytes(enum ibv_mtu mtu)
{
    return 128 << mtu;
}

const char *path_class_name(bool infiniband, int tier, bool across_rails);
enum path_answer roce_path(const struct site *src, const struct site *dst, enum span span,
                           struct path *out, struct error *why);

#endif
