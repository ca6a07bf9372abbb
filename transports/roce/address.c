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

static struct address address_of(const struct ibv_gid_entry *entry)
{
    struct in6_addr address = as_ipv6(&entry->gid);
    return (struct address){
        .gid = entry->gid,
        .index = (uint8_t)entry->gid_index,
        .old = entry->gid_type != IBV_GID_TYPE_ROCE_V2,
        .link_local = address_is_ipv4(&entry->gid)
                          ? entry->gid.raw[12] == 169 && entry->gid.raw[13] == 254
                          : IN6_IS_ADDR_LINKLOCAL(&address),
    };
}

bool address_is_routable(const struct ibv_gid_entry *entry)
{
    struct in6_addr ipv6 = as_ipv6(&entry->gid);
    struct address address = address_of(entry);
    return !address.old && !address.link_local && !IN6_IS_ADDR_UNSPECIFIED(&ipv6);
}

const char *address_kind(const struct address *address)
{
    static const char *const kinds[2][2] = {{"RoCE v2", "link-local RoCE v2"},
                                            {"RoCE v1", "link-local RoCE v1"}};
    return kinds[address->old][address->link_local];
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
    list->items[at] = address_of(entry);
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
