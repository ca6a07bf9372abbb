/* Which logical SuperPoD an NPU is in: HCCS joins the hosts of one, and RoCE all others. */
#ifndef MESHBW_HCCS_SUPERPOD_H
#define MESHBW_HCCS_SUPERPOD_H

#include "transports/hccs/path.h"

/* Fills the card's superpod and split_by from its identity and port, or its refusal. */
void superpod_choose(const struct transport_setup *setup, struct npu_card *card);
/* For two hosts. A launcher leaves a variable behind on the others, which must not pass unseen. */
bool superpod_sources_agree(const struct npu_card *a, const struct npu_card *b, struct error *why);
/* The error for a pair that RoCE should join, where `what` has failed. Always returns false. */
bool superpod_blame_roce(const struct npu_card *own, const struct npu_card *peer, const char *what,
                         const char *evidence, struct error *error);

#endif
