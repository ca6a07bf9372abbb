#include "transports/hccs/superpod.h"

#include <stdlib.h>
#include <strings.h>

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value ? value : "";
}

/* The rules of MindCluster's scheduler, for nodes of as many NPUs as this job has on each. */
static bool is_schedulable(int block, const struct job_place *place, struct error *error)
{
    int node = place->host_endpoint_count, total = place->endpoint_count;
    if (place->host_count == 1 && total > 1 && total % 2)
        return fail(error, ERROR_FAILED,
                    "--sp-block %d: a job on one node takes 1 NPU or an even number, and this one "
                    "has %d",
                    block, total);
    if (place->host_count == 1)
        return block == total ||
               fail(error, ERROR_FAILED,
                    "--sp-block %d: on one node it must equal the job's NPUs; give %d", block,
                    total);
    if (node * place->host_count != total)
        return fail(error, ERROR_FAILED,
                    "--sp-block %d needs whole nodes, but this one has %d of the %d NPUs on %d; "
                    "look for missing NPUs with 'meshbw doctor'",
                    block, node, total, place->host_count);
    return (block % node == 0 && total % block == 0) ||
           fail(error, ERROR_FAILED,
                "--sp-block %d must be a multiple of a node's %d NPUs, and divide the job's %d; "
                "give one such as %d or %d",
                block, node, total, node, total);
}

static bool follow_sp_block(const struct transport_setup *setup, struct npu_card *card,
                            struct error *error)
{
    int block = setup->layout.sp_block;
    const struct job_place *place = &setup->place;
    if (*setup->layout.rank_table)
        return fail(error, ERROR_FAILED,
                    "--sp-block and --rank-table both set the split; give one");
    if (card->identity.superpod == NO_SUPERPOD)
        return fail(
            error, ERROR_FAILED,
            "--sp-block splits an Atlas A3 SuperPoD, and this NPU is in none; leave it out");
    if (!is_schedulable(block, place, error))
        return false;
    snprintf(card->superpod, sizeof card->superpod, "%d",
             place->host * place->host_endpoint_count / block);
    snprintf(card->split_by, sizeof card->split_by, "sp-block %d", block);
    return true;
}

static bool choose(const struct transport_setup *setup, struct npu_card *card, struct error *error)
{
    const char *table = setup->layout.rank_table, *given = variable("HCCL_LOGIC_SUPERPOD_ID");
    if (setup->layout.sp_block)
        return follow_sp_block(setup, card, error);
    if (*table || *(table = variable("RANK_TABLE_FILE"))) {
        strcpy(card->split_by, "the rank table's sp-block");
        return rank_table_find(table, &card->identity, card->port.address, card->superpod, error);
    }
    if (strlen(given) >= sizeof card->superpod)
        return fail(error, ERROR_FAILED, "HCCL_LOGIC_SUPERPOD_ID must be under %zu characters",
                    sizeof card->superpod);
    if (*given)
        strcpy(card->split_by, "HCCL_LOGIC_SUPERPOD_ID's sp-block");
    snprintf(card->superpod, sizeof card->superpod, "%s", given);
    if (!*given)
        snprintf(card->superpod, sizeof card->superpod, "%lld", (long long)card->identity.superpod);
    return true;
}

void superpod_choose(const struct transport_setup *setup, struct npu_card *card)
{
    if (!choose(setup, card, &card->refusal))
        return;
    if (card->identity.superpod == NO_SUPERPOD) {
        *card->superpod = *card->split_by = '\0';
    } else if (!strcasecmp(variable("HCCL_INTER_HCCS_DISABLE"), "TRUE")) {
        *card->superpod = '\0';
        strcpy(card->split_by, "HCCL_INTER_HCCS_DISABLE");
    }
}

bool superpod_sources_agree(const struct npu_card *a, const struct npu_card *b, struct error *why)
{
    if (a->identity.superpod == NO_SUPERPOD || b->identity.superpod == NO_SUPERPOD ||
        !strcmp(a->split_by, b->split_by))
        return true;
    return fail(why, ERROR_FAILED,
                "only some hosts follow %s, as when a launcher does not pass a variable on; set it "
                "on every host, or unset it and give --sp-block",
                *a->split_by ? a->split_by : b->split_by);
}

bool superpod_blame_roce(const struct npu_card *own, const struct npu_card *peer, const char *what,
                         const char *evidence, struct error *error)
{
    if (!*own->split_by || own->identity.superpod != peer->identity.superpod)
        return fail(error, ERROR_UNREACHABLE,
                    "traffic between these hosts goes over %s (%s); check the cables, addresses "
                    "and switches",
                    what, evidence);
    return fail(error, ERROR_UNREACHABLE,
                "%s sends traffic between hosts over %s (%s); repair it, or %s", own->split_by,
                what, evidence,
                *own->superpod ? "raise sp-block to keep to HCCS" : "let HCCS join the hosts");
}
