#include "transports/roce/path.h"

const char *path_class_name(bool infiniband, int tier, bool across_rails)
{
    static const char *const names[2][PORT_TIERS][2] = {
        {{"roce", "roce-cross"},
         {"roce-tier2", "roce-tier2-cross"},
         {"roce-tier3", "roce-tier3-cross"}},
        {{"ib", "ib-cross"}, {"ib-tier2", "ib-tier2-cross"}, {"ib-tier3", "ib-tier3-cross"}},
    };
    return names[infiniband][tier][across_rails];
}

static void add_resource(struct path *path, struct resource resource)
{
    for (int i = 0; i < path->resource_count; i++)
        if (memcmp(&path->resources[i], &resource, sizeof resource) == 0)
            return;
    path->resources[path->resource_count++] = resource;
}

static void add_port(struct path *path, int host, const struct roce_card *card)
{
    struct resource port = {.host = host}, slot = {.host = host};
    if (strlen(card->nic) < sizeof port.name)
        snprintf(port.name, sizeof port.name, "%s", card->nic);
    else
        snprintf(port.name, sizeof port.name, "port%d", card->port_index);
    add_resource(path, port);
    /* The ports of one card are functions of one PCI device, and share its link. */
    snprintf(slot.name, sizeof slot.name, "%.*s", (int)strcspn(card->pci, "."), card->pci);
    if (*slot.name)
        add_resource(path, slot);
}

/* Why the two ports cannot address each other, or NULL. */
static const char *find_mismatch(const struct roce_card *a, const struct roce_card *b)
{
    const struct address *from_a, *from_b;
    if (!a->up || !b->up)
        return nullptr; /* connect() names it */
    if (a->infiniband != b->infiniband)
        return "one port is InfiniBand and the other Ethernet; name like ports with --nic";
    if (!addresses_match(&a->addresses, &b->addresses, &from_a, &from_b))
        return "one port has only IPv4 GIDs and the other only IPv6; give both an address of one "
               "family";
    return nullptr;
}

enum path_answer roce_path(const struct site *src, const struct site *dst, enum span span,
                           struct path *out, struct error *why)
{
    struct roce_card a = card_of(src), b = card_of(dst);
    bool same_host = src->host == dst->host;
    if (span != SPAN_PEERS) {
        fail(why, ERROR_UNSUPPORTED, "it needs a GPU and the nvlink transport");
        return PATH_NONE;
    }
    if (same_host && !a.chosen && !(src->device.is_port && dst->device.is_port)) {
        fail(why, ERROR_UNSUPPORTED, "within a host the NICs are used only by --transport roce");
        return PATH_NONE;
    }
    out->optional = a.use.rail != b.use.rail;
    const char *mismatch = find_mismatch(&a, &b);
    if (mismatch && !out->optional) {
        fail(why, ERROR_UNSUPPORTED, "%s", mismatch);
        return PATH_WITHHELD;
    }
    /* A lesser transport would join such ports through some other one, so they keep a class. */
    if (mismatch || (out->optional && a.infiniband != b.infiniband))
        out->class_name = "other-fabric";
    else if (same_host && a.port_index == b.port_index)
        out->class_name = "nic-loop";
    else
        out->class_name =
            path_class_name(a.infiniband && b.infiniband,
                            a.use.tier > b.use.tier ? a.use.tier : b.use.tier, out->optional);
    out->through_host = *a.staged || *b.staged;
    bool src_first = src->id < dst->id;
    add_port(out, src_first ? src->host : dst->host, src_first ? &a : &b);
    add_port(out, src_first ? dst->host : src->host, src_first ? &b : &a);
    return PATH_FOUND;
}
