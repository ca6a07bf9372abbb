#include "transports/roce/address.h"

#include <netinet/in.h>
#include <string.h>

static struct in6_addr as_ipv6(const union ibv_gid *gid)
{
    struct in6_addr address;
    memcpy(&address, gid->raw, sizeof address);
    return address;
}

bool address_is_ipv4(const union ibv_gid *gid)
{
    struct in6_addr address = as_ipv6(gid);
    return IN6_IS_ADDR_V4MAPPED(&address);
}

bool address_is_routable(const struct ibv_gid_entry *entry)
{
    struct in6_addr address = as_ipv6(&entry->gid);
    bool link_local = address_is_ipv4(&entry->gid)
                          ? entry->gid.raw[12] == 169 && entry->gid.raw[13] == 254
                          : IN6_IS_ADDR_LINKLOCAL(&address);
    return entry->gid_type == IBV_GID_TYPE_ROCE_V2 && !link_local &&
           !IN6_IS_ADDR_UNSPECIFIED(&address);
}

void addresses_add(struct addresses *list, const struct ibv_gid_entry *entry)
{
    int at = list->count;
    while (at > 0 && address_is_ipv4(&entry->gid) && !address_is_ipv4(&list->items[at - 1].gid))
        at--;
    if (at == MAX_ADDRESSES)
        return;
    list->count += list->count < MAX_ADDRESSES;
    memmove(&list->items[at + 1], &list->items[at], (list->count - 1 - at) * sizeof *list->items);
    list->items[at] = (struct address){entry->gid, (uint8_t)entry->gid_index};
}

/* A GID has no netmask, so count the leading bytes in common, up to a /24 or a /64. */
static int closeness(const union ibv_gid *a, const union ibv_gid *b)
{
    bool ipv4 = address_is_ipv4(a);
    if (ipv4 != address_is_ipv4(b))
        return -1;
    int shared = 0, most = ipv4 ? 15 : 8;
    while (shared < most && a->raw[shared] == b->raw[shared])
        shared++;
    return shared;
}

bool addresses_match(const struct addresses *a, const struct addresses *b,
                     const struct address **from_a, const struct address **from_b)
{
    int best = -1;
    for (const struct address *left = a->items; left < a->items + a->count; left++)
        for (const struct address *right = b->items; right < b->items + b->count; right++) {
            /* IPv4 wins, since its GIDs all start with the same twelve bytes. */
            int score = closeness(&left->gid, &right->gid);
            if (score > best)
                best = score, *from_a = left, *from_b = right;
        }
    return best >= 0;
}
