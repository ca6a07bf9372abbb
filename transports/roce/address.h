/* Choosing among the GIDs of two ports. */
#ifndef MESHBW_ROCE_ADDRESS_H
#define MESHBW_ROCE_ADDRESS_H

#include <infiniband/verbs.h>

enum { MAX_ADDRESSES = 16 };

struct address {
    union ibv_gid gid;
    uint8_t index;        /* in its port's table */
    bool old, link_local; /* `old` is RoCE v1; either keeps it from passing a router */
};

/* IPv4 first, then by index. */
struct addresses {
    int count;
    struct address items[MAX_ADDRESSES];
};

bool address_is_ipv4(const union ibv_gid *gid);
/* A RoCE v2 GID that a router will forward. */
bool address_is_routable(const struct ibv_gid_entry *entry);
/* "RoCE v2", "link-local RoCE v1" and so on. */
const char *address_kind(const struct address *address);
/* Call it in the order of the table. A full list drops its last. */
void addresses_add(struct addresses *list, const struct ibv_gid_entry *entry);
/*
 * Two addresses of one family, in one subnet if there are such. False if there are none. With the
 * lists swapped, a tie may fall otherwise, so both ends must give them in the same order.
 */
bool addresses_match(const struct addresses *a, const struct addresses *b,
                     const struct address **from_a, const struct address **from_b);

#endif
