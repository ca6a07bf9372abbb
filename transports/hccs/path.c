#include "transports/hccs/path.h"

#include <limits.h>
#include <unistd.h>

#include "transports/hccs/superpod.h"

static_assert(sizeof(struct npu_card) <= CARD_BYTES, "the card fits");

enum { A2_BOARD_NPUS = 8 };

/* For an NPU that this rank cannot see, and so cannot ask about. */
static enum link usual_link(const struct identity *own, int other)
{
    if (own->is_a3)
        return own->physical / 2 == other / 2 ? LINK_SIO : LINK_HCCS;
    return own->physical / A2_BOARD_NPUS == other / A2_BOARD_NPUS ? LINK_HCCS : LINK_PCIE;
}

static void find_links(const struct npu *npu, uint8_t links[MAX_DEVICES])
{
    for (int other = 0; other < MAX_DEVICES; other++)
        links[other] = usual_link(&npu->identity, other);
    uint32_t count = 0;
    cann.aclrtGetDeviceCount(&count);
    for (int other = 0; other < (int)count; other++) {
        int32_t physical;
        uint64_t topology;
        if (other == npu->ordinal ||
            !acl_answered(cann.aclrtGetPhyDevIdByLogicDevId(other, &physical)) ||
            (uint32_t)physical >= MAX_DEVICES ||
            !acl_answered(cann.aclrtGetDevicesTopo(npu->ordinal, other, &topology)))
            continue;
        links[physical] = topology & TOPOLOGY_SIO                             ? LINK_SIO
                          : topology & (TOPOLOGY_HCCS | TOPOLOGY_HCCS_SWITCH) ? LINK_HCCS
                                                                              : LINK_PCIE;
    }
}

bool card_write(const struct npu *npu, const struct transport_setup *setup, struct npu_card *out,
                struct error *error)
{
    *out = (struct npu_card){0};
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, HOST_NAME_MAX);
    snprintf(out->host, sizeof out->host, "%.*s", (int)strcspn(host, "."), host);
    if (!npu) {
        struct error lack = {.text = "no NPU is visible"};
        struct device devices[MAX_DEVICES];
        npu_memory.list(devices, &lack);
        fail(&out->refusal, ERROR_FAILED, "%s is for Ascend NPUs, and here is none: %s",
             setup->layout.sp_block ? "--sp-block" : "--rank-table", lack.text);
        return true;
    }
    out->identity = npu->identity;
    if ((uint32_t)npu->identity.physical >= MAX_DEVICES)
        return fail(error, ERROR_FAILED, "an NPU's number must be below %d", MAX_DEVICES);
    find_links(npu, out->links);
    if (setup->place.host_count > 1 || !setup->layout.sp_block)
        hccn_read_port(npu->identity.physical, &out->port);
    superpod_choose(setup, out);
    return ACL_CALL(error, aclrtDeviceGetBareTgid, &out->pid);
}

struct npu_card card_of(const struct site *site)
{
    struct npu_card card;
    memcpy(&card, site->card.data, sizeof card);
    return card;
}

enum link link_between(const struct npu_card *a, const struct npu_card *b, bool same_host)
{
    if (!same_host)
        return *a->superpod && !strcmp(a->superpod, b->superpod) ? LINK_BETWEEN_SERVERS : LINK_ROCE;
    if (a->identity.physical == b->identity.physical)
        return LINK_LOCAL;
    /* The lesser, so that both ends agree even if only one could ask. */
    uint8_t there = a->links[b->identity.physical], back = b->links[a->identity.physical];
    return there > back ? there : back;
}

/* The caller puts the source's name before the text, so another's refusal must name its owner. */
static bool may_start(const struct site *src, const struct site *dst, struct error *why)
{
    struct npu_card own = card_of(src), peer = card_of(dst);
    if (*own.refusal.text) {
        *why = own.refusal;
        return false;
    }
    if (*peer.refusal.text)
        return fail(why, ERROR_FAILED, "at its peer %s %s: %s", peer.host, dst->device.name,
                    peer.refusal.text);
    if (src->host != dst->host)
        return superpod_sources_agree(&own, &peer, why);
    return !strcmp(own.superpod, peer.superpod) ||
           fail(why, ERROR_FAILED,
                "it and %s share a host, but are given two logical SuperPoDs; correct the rank "
                "table's device_ip values or HCCL_LOGIC_SUPERPOD_ID, or give --sp-block",
                dst->device.name);
}

enum path_answer path_between(const struct site *src, const struct site *dst, enum span span,
                              struct path *out, struct error *why)
{
    static const char *const names[] = {
        [LINK_LOCAL] = "local",
        [LINK_SIO] = "sio",
        [LINK_HCCS] = "hccs",
        [LINK_PCIE] = "pcie",
        [LINK_BETWEEN_SERVERS] = "hccs-superpod",
        [LINK_ROCE] = "roce",
    };
    if (!may_start(src, dst, why))
        return PATH_REFUSED;
    const struct site *low = src->id < dst->id ? src : dst, *high = low == src ? dst : src;
    struct npu_card a = card_of(low), b = card_of(high);
    enum link link = link_between(&a, &b, low->host == high->host);
    if (link == LINK_BETWEEN_SERVERS && a.identity.superpod != b.identity.superpod) {
        fail(why, ERROR_FAILED,
             "%s makes one logical SuperPoD of hosts in the physical SuperPoDs %lld and %lld; "
             "list each one's hosts together, or use a smaller sp-block",
             *a.split_by ? a.split_by : b.split_by, (long long)a.identity.superpod,
             (long long)b.identity.superpod);
        return PATH_REFUSED;
    }
    /* It has not run on a peer's memory, and must not fail a run that did not ask for it. */
    out->named_engines = 1U << ENGINE_AI_CORE;
    out->class_name = names[link];
    out->cached = link == LINK_LOCAL;
    path_add_resource(out, low->host, low->device.name);
    if (span == SPAN_HOST_TO_DEVICE || span == SPAN_DEVICE_TO_HOST) {
        out->class_name = "host";
        path_add_resource(out, low->host, "host-memory");
    } else if (link != LINK_LOCAL) {
        path_add_resource(out, high->host, high->device.name);
    }
    return PATH_FOUND;
}
