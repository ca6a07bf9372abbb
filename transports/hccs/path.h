/* What an NPU publishes, which logical SuperPoD it is in, and so the path between two. */
#ifndef MESHBW_HCCS_PATH_H
#define MESHBW_HCCS_PATH_H

#include "transports/hccs/hccn.h"
#include "transports/hccs/rank_table.h"

enum engine { ENGINE_CE, ENGINE_AI_CORE, ENGINE_COUNT };

enum link { LINK_LOCAL, LINK_SIO, LINK_HCCS, LINK_PCIE, LINK_BETWEEN_SERVERS, LINK_ROCE };

struct npu_card {
    struct identity identity;
    int32_t pid;                        /* as the driver knows it, which a container does not */
    uint8_t links[MAX_DEVICES];         /* to the NPUs of its host, by their physical number */
    char superpod[SUPERPOD_NAME_BYTES]; /* the logical one; empty if the host stands alone */
    char split_by[48];                  /* "sp-block 16"; empty for the hardware's own layout */
    struct port port;                   /* read only where it may be needed */
    struct error refusal;               /* has text if the job must not start */
    char host[32];                      /* the start of its name, to say whose refusal it is */
};

/* `npu` is NULL for an endpoint that is none, which can only refuse. */
bool card_write(const struct npu *npu, const struct transport_setup *setup, struct npu_card *out,
                struct error *error);
struct npu_card card_of(const struct site *site);

enum link link_between(const struct npu_card *a, const struct npu_card *b, bool same_host);
enum path_answer path_between(const struct site *src, const struct site *dst, enum span span,
                              struct path *out, struct error *why);

#endif
