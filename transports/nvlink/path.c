#include "transports/nvlink/path.h"

#include <inttypes.h>
#include <string.h>

#include "kernels/pattern.h"
#include "transports/nvlink/lane.h"
#include "transports/nvlink/team.h"

struct gpu_card {
    CUuuid uuid;
    struct domain domain;
    CUresult fabric_probe;
    bool mig, multicast;
    int neighbour_count;
    struct neighbour {
        CUuuid uuid;
        unsigned char link;    /* enum link */
    } neighbours[MAX_DEVICES]; /* the other GPUs that the endpoint's process can see */
};

static_assert(sizeof(struct gpu_card) <= CARD_BYTES, "a card holds it");

bool path_write_card(const struct context *context, struct card *out, struct error *error)
{
    struct gpu_card card;
    memset(&card, 0, sizeof card); /* the padding is sent too */
    card.uuid = context->gpu->uuid;
    card.domain = context->domain;
    card.fabric_probe = context->fabric_probe;
    card.mig = context->gpu->mig;
#if HAVE_MULTICAST
    card.multicast = cuda.cuMulticastCreate &&
                     cuda_attribute(context->gpu->handle, CU_DEVICE_ATTRIBUTE_MULTICAST_SUPPORTED);
#endif
    for (int i = 0; i < context->visible_count; i++) {
        const struct visible_gpu *other = &context->visible[i];
        if (other == context->gpu)
            continue;
        enum link link = LINK_NONE;
        if (!inventory_link(context->gpu, other, &link, error))
            return false;
        card.neighbours[card.neighbour_count++] = (struct neighbour){other->uuid, link};
    }
    memcpy(out->data, &card, sizeof card);
    return true;
}

void path_inspect(const struct context *context, struct inspection *out)
{
    if (context->domain.state != DOMAIN_JOINED)
        return;
    char cause[sizeof out->facts->text] = "ready";
    const char *fix = nullptr;
    if (!HAVE_FABRIC_HANDLES) {
        snprintf(cause, sizeof cause, "this build has no fabric handles, for NVLink between hosts");
        fix = "rebuild with CUDA 12.4 or later";
    } else if (context->fabric_probe == CUDA_ERROR_NOT_PERMITTED) {
        snprintf(cause, sizeof cause, "a rank has no IMEX channel, for NVLink between hosts");
        fix = "give this user /dev/nvidia-caps-imex-channels/channel0, by mknod or scheduler";
    } else if (context->fabric_probe != CUDA_SUCCESS) {
        snprintf(cause, sizeof cause,
                 "the driver gives no fabric handle (CUDA error %d), as with no IMEX daemon",
                 (int)context->fabric_probe);
        fix = "start nvidia-imex, and check it with nvidia-imex-ctl -N";
    }
    inspection_add(out, "imex", FACT_TEXT, 0, cause);
    if (fix)
        inspection_add(out, "imex_fix", FACT_TEXT, 0, fix);
}

static bool same_uuid(const CUuuid *a, const CUuuid *b)
{
    return memcmp(a->bytes, b->bytes, sizeof a->bytes) == 0;
}

static const struct neighbour *find_neighbour(const struct gpu_card *card, const CUuuid *uuid)
{
    for (int i = 0; i < card->neighbour_count; i++)
        if (same_uuid(&card->neighbours[i].uuid, uuid))
            return &card->neighbours[i];
    return nullptr;
}

static enum path_answer decline(enum path_answer answer, struct error *why, const char *reason)
{
    fail(why, answer == PATH_REFUSED ? ERROR_FAILED : ERROR_UNSUPPORTED, "%s", reason);
    return answer;
}

static enum path_answer within_host(const struct gpu_card *a, const struct gpu_card *b, int host,
                                    struct path *out, struct error *why)
{
    if (a->mig || b->mig)
        return decline(PATH_NONE, why, "a MIG instance has no peer access");

    const struct neighbour *forward = find_neighbour(a, &b->uuid);
    const struct neighbour *backward = find_neighbour(b, &a->uuid);
    if (!forward || !backward)
        return decline(
            PATH_REFUSED, why,
            "ranks of one host cannot see each other's GPUs; give them all the same "
            "CUDA_VISIBLE_DEVICES, as srun does with --gpus-per-node in place of --gpus-per-task");

    /* Where the two ends differ, the lesser claim stands. */
    enum link link = forward->link < backward->link ? forward->link : backward->link;
    if (link == LINK_NONE)
        return decline(PATH_NONE, why, "the GPUs have no peer access");
    if (link == LINK_NVLINK) {
        out->class_name = "nvlink";
    } else {
        out->class_name = link == LINK_PCIE ? "pcie" : "p2p";
        path_add_resource(out, host, "pcie"); /* pairs may share switches and root ports */
    }
    return PATH_FOUND;
}

static enum path_answer between_hosts(const struct gpu_card *a, const struct gpu_card *b,
                                      struct path *out, struct error *why)
{
    const struct domain *first = &a->domain;
    const struct domain *second = &b->domain;
    if (same_uuid(&a->uuid, &b->uuid))
        return decline(PATH_NONE, why, "one GPU is shared by two containers or virtual hosts");
    if (first->state == DOMAIN_NONE || second->state == DOMAIN_NONE)
        return decline(PATH_NONE, why, "NVML reports no NVLink domain that spans the hosts");
    if (first->state == DOMAIN_UNKNOWN || second->state == DOMAIN_UNKNOWN)
        return decline(PATH_UNKNOWN, why,
                       "NVML did not say whether NVLink joins the hosts; check that "
                       "libnvidia-ml.so.1 is there, and that nvidia-smi -q shows Fabric");
    if (first->state != DOMAIN_JOINED || second->state != DOMAIN_JOINED)
        return decline(PATH_WITHHELD, why,
                       "a GPU has not registered with its NVLink fabric; see Fabric in "
                       "nvidia-smi -q, and check the fabric manager");
    if (first->clique != second->clique ||
        memcmp(first->cluster_uuid, second->cluster_uuid, sizeof first->cluster_uuid) != 0)
        return decline(PATH_NONE, why, "the GPUs are in different NVLink domains");

    if (!HAVE_FABRIC_HANDLES)
        return decline(PATH_WITHHELD, why,
                       "NVLink joins the hosts, but this build has no fabric handles; rebuild "
                       "with CUDA 12.4 or later");
    if (a->fabric_probe == CUDA_ERROR_NOT_PERMITTED || b->fabric_probe == CUDA_ERROR_NOT_PERMITTED)
        return decline(PATH_WITHHELD, why,
                       "NVLink joins the hosts, but a rank has no IMEX channel; on each host run "
                       "mknod /dev/nvidia-caps-imex-channels/channel0 c MAJOR 0 (MAJOR is in "
                       "/proc/devices) and give this user access, or ask the scheduler for one");
    if (a->fabric_probe != CUDA_SUCCESS || b->fabric_probe != CUDA_SUCCESS) {
        fail(why, ERROR_UNSUPPORTED,
             "NVLink joins the hosts, but the driver gives no fabric handle (CUDA error %d); each "
             "host needs a running nvidia-imex (nvidia-imex-ctl -N) and an IMEX channel in "
             "/dev/nvidia-caps-imex-channels",
             (int)(a->fabric_probe > b->fabric_probe ? a->fabric_probe : b->fabric_probe));
        return PATH_WITHHELD;
    }
    out->class_name = "mnnvl";
    return PATH_FOUND;
}

/* The resource names the team: the NVLink domain's GPUs where IMEX joins them, else the host's. */
static enum path_answer to_team(const struct gpu_card *card, int host, struct path *out,
                                struct error *why)
{
    if (!card->multicast || card->mig)
        return decline(
            PATH_NONE, why,
            "multicast needs Hopper GPUs or later on NVSwitches, and CUDA 12.1 or later");
    out->class_name = "multicast";
    out->named_engines |= 1U << ENGINE_CE;
    if (!team_spans_hosts(card->fabric_probe)) {
        path_add_resource(out, host, "multicast");
        return PATH_FOUND;
    }
    uint64_t digest = card->domain.clique;
    for (size_t i = 0; i < sizeof card->domain.cluster_uuid; i++)
        digest = pattern_key(digest, card->domain.cluster_uuid[i]);
    char name[sizeof out->resources->name];
    snprintf(name, sizeof name, "mc-%012" PRIx64, digest >> 16);
    path_add_resource(out, 0, name);
    return PATH_FOUND;
}

enum path_answer path_between(const struct site *src, const struct site *dst, enum span span,
                              struct path *out, struct error *why)
{
    if (src->device.kind != MEMORY_CUDA || dst->device.kind != MEMORY_CUDA)
        return decline(PATH_NONE, why, "both endpoints must be NVIDIA GPUs");

    /* In the order of their ids, so that both directions give the same answer. */
    const struct site *low = src->id < dst->id ? src : dst;
    const struct site *high = src->id < dst->id ? dst : src;
    struct gpu_card a;
    struct gpu_card b;
    memcpy(&a, low->card.data, sizeof a);
    memcpy(&b, high->card.data, sizeof b);

    /* It has not run on hardware, and must not be able to fail a run that did not ask for it. */
    out->named_engines = 1U << ENGINE_TMA;
    if (span_has_team(span))
        return to_team(&a, low->host, out, why);
    path_add_resource(out, low->host, low->device.name);
    if (span == SPAN_MEMORY) {
        out->class_name = "memory";
        out->cached = true;
        out->named_engines |= 1U << ENGINE_CE;
        return PATH_FOUND;
    }
    if (span == SPAN_HOST_TO_DEVICE || span == SPAN_DEVICE_TO_HOST) {
        out->class_name = "host";
        out->cached = true;
        path_add_resource(out, low->host, "host-memory");
        return PATH_FOUND;
    }
    if (low->host == high->host && same_uuid(&a.uuid, &b.uuid)) {
        out->class_name = "local";
        out->cached = true;
        return PATH_FOUND;
    }
    /* Not `cached`: a peer's memory is cached at the peer, on the far side of the link. */
    path_add_resource(out, high->host, high->device.name);
    return low->host == high->host ? within_host(&a, &b, low->host, out, why)
                                   : between_hosts(&a, &b, out, why);
}
