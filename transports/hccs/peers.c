#include "transports/hccs/peers.h"

#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "transports/cause_words.h"
#include "transports/hccs/greeting.h"
#include "transports/hccs/superpod.h"

/* ---- Peer memory ---- */

struct exports {
    char keys[2][IPC_KEY_BYTES];
    size_t bytes[2];
};

static bool admit(const char *key, const struct connection *connection, struct error *error)
{
    int32_t pid = connection->card.pid;
    if (connection->link != LINK_BETWEEN_SERVERS)
        return ACL_CALL(error, aclrtIpcMemSetImportPid, key, &pid, 1);
    struct server_pids server = {connection->card.identity.sdid, &pid, 1};
    return ACL_CALL(error, aclrtIpcMemImportPidInterServer, key, &server, 1);
}

static bool export_buffers(const struct peers *peers, const struct connection *connection,
                           struct handshake *out, struct error *error)
{
    const struct buffer *buffers[] = {&peers->own.send, &peers->own.receive};
    struct exports exports;
    for (int i = 0; i < 2; i++) {
        struct allocation *own = buffers[i]->allocation;
        if ((!*own->key && !ACL_CALL(error, aclrtIpcMemGetExportKey, own->address, own->bytes,
                                     own->key, IPC_KEY_BYTES, 0)) ||
            !admit(own->key, connection, error))
            return false;
        memcpy(exports.keys[i], own->key, IPC_KEY_BYTES);
        exports.bytes[i] = buffers[i]->bytes;
    }
    memcpy(out->data, &exports, out->bytes = sizeof exports);
    return true;
}

static bool import_buffers(struct connection *connection, const struct handshake *in,
                           struct error *error)
{
    struct buffer *buffers[] = {&connection->buffers.send, &connection->buffers.receive};
    struct exports exports;
    memcpy(&exports, in->data, sizeof exports);
    /* Peer access is between two NPUs of one server. */
    bool enable = connection->link != LINK_LOCAL && connection->link != LINK_BETWEEN_SERVERS;
    for (int i = 0; i < 2; i++) {
        if (!ACL_CALL(error, aclrtIpcMemImportByKey, &buffers[i]->address, exports.keys[i],
                      enable ? IMPORT_WITH_PEER_ACCESS : 0))
            return false;
        buffers[i]->bytes = exports.bytes[i];
        memcpy(connection->keys[i], exports.keys[i], IPC_KEY_BYTES);
    }
    return true;
}

/* ---- HCCL ---- */

enum { STEP_RECALL, STEP_PROBE, STEP_OFFER, STEP_CALL, STEP_JOIN, STEP_GREET };

/* Seconds, for a first message. HCCL itself would wait for 120 or more. */
static const double GREETING_SECONDS = 8, MOST_GREETING_SECONDS = 20;

static const char *culprit(const struct peers *peers, const struct connection *connection)
{
    if (peers->card.port.state == PORT_BROKEN)
        return connection->card.port.state == PORT_BROKEN ? "the NPUs' RoCE " WORDS_NETWORK_DOWN
                                                            " at both ends"
                                                          : "this NPU's RoCE port, which is down";
    return connection->outage->has_worked ? "RoCE, which does not join this pair"
                                          : "the NPUs' RoCE " WORDS_NETWORK_DOWN;
}

static bool blame(const struct peers *peers, const struct connection *connection,
                  const char *evidence, struct error *error)
{
    return superpod_blame_roce(&peers->card, &connection->card, culprit(peers, connection),
                               evidence, error);
}

static bool give_up(const struct peers *peers, const struct peer *peer, const char *evidence,
                    struct error *error)
{
    const struct connection *connection = peer->connection;
    outage_note_failure(connection->outage, peer->site.id, evidence);
    return blame(peers, connection, evidence, error);
}

static bool recall(struct peers *peers, const struct peer *peer, struct handshake *out,
                   struct error *error)
{
    struct connection *connection = peer->connection;
    if (!(connection->outage = outage_for(&peers->outages, peer->site.host)))
        return fail(error, ERROR_FAILED, "out of host memory");
    out->data[out->bytes++] = outage_covers(connection->outage, peer->site.id);
    return peers->card.port.state != PORT_BROKEN ||
           blame(peers, connection, peers->card.port.why, error);
}

/* A pair goes untried only if neither end has any hope. */
static bool probe(const struct peers *peers, const struct peer *peer, const struct handshake *in,
                  struct error *error)
{
    struct connection *connection = peer->connection;
    const struct port *own = &peers->card.port, *far = &connection->card.port;
    if (in->data[0] && outage_covers(connection->outage, peer->site.id))
        return blame(peers, connection, connection->outage->evidence, error);
    if (own->state != PORT_UP)
        connection->probe = *own;
    else if (far->state != PORT_UP)
        snprintf(connection->probe.why, sizeof connection->probe.why, "at the peer %s", far->why);
    else
        hccn_ping(peers->card.identity.physical, far->address, &connection->probe);
    return connection->probe.state != PORT_BROKEN ||
           give_up(peers, peer, connection->probe.why, error);
}

/* HCCL reads its settings from the environment, at its first call. */
static bool start_hccl(struct peers *peers, struct error *error)
{
    if (peers->scratch.address)
        return true;
    if (*peers->card.superpod)
        setenv("HCCL_LOGIC_SUPERPOD_ID", peers->card.superpod, 1);
    else if (peers->card.identity.is_a3)
        setenv("HCCL_INTER_HCCS_DISABLE", "TRUE", 1);
    /* There are two communicators for each peer: they cannot share a port, or take 400 MB each. */
    setenv("HCCL_HOST_SOCKET_PORT_RANGE", "auto", 0);
    setenv("HCCL_BUFFSIZE", "32", 0);
    char address[NI_MAXHOST];
    if (wire_named_address(peers->nics, address))
        setenv("HCCL_IF_IP", address, 1);
    return cann_load_hccl(error) &&
           npu_allocate(peers->npu, GREETING_BYTES, &peers->scratch, error);
}

static bool offer(const struct peers *peers, const struct peer *peer, struct handshake *out,
                  struct error *error)
{
    struct connection *connection = peer->connection;
    struct offer *own = &connection->offers[RANK_SENDER];
    connection->listener = wire_listen(peers->nics, peer->same_host, &own->invitation, error);
    if (connection->listener < 0 || !HCCL_CALL(error, HcclGetRootInfo, &own->root))
        return false;
    memcpy(out->data, own, out->bytes = sizeof *own);
    return true;
}

static bool call(struct connection *connection, const struct handshake *in, struct error *error)
{
    struct offer *far = &connection->offers[RANK_RECEIVER];
    memcpy(far, in->data, sizeof *far);
    return (connection->channels[RANK_RECEIVER].wire = wire_call(&far->invitation, error)) >= 0;
}

/* Both ends must take the two channels in one order. This is our rank in the first. */
static int first_rank(const struct connection *connection)
{
    return connection->offers[0].invitation.token < connection->offers[1].invitation.token;
}

static bool join(const struct peers *peers, const struct peer *peer, struct error *error)
{
    struct connection *connection = peer->connection;
    int *wire = &connection->channels[RANK_SENDER].wire, code = 0;
    *wire = wire_answer(connection->listener, &connection->offers[RANK_SENDER].invitation, error);
    close(connection->listener);
    connection->listener = -1;
    if (*wire < 0)
        return false;
    for (int i = 0, rank = first_rank(connection); !code && i < 2; i++, rank = !rank)
        code = cann.HcclCommInitRootInfo(2, &connection->offers[rank].root, rank,
                                         &connection->channels[rank].communicator);
    /* HCCL compares the ports' addresses here, and takes two that are missing for equal. */
    if (code != HCCL_BAD_PARAMETER || !connection->outage || connection->probe.state == PORT_UP)
        return hccl_succeeded(code, "HcclCommInitRootInfo", error);
    char evidence[EVIDENCE_BYTES];
    snprintf(evidence, sizeof evidence, "HCCL refuses the pair, and %s", connection->probe.why);
    return give_up(peers, peer, evidence, error);
}

static bool greet(const struct peers *peers, const struct peer *peer, struct error *error)
{
    struct connection *connection = peer->connection;
    double seconds =
        peers->timeout > 0 ? MIN(peers->timeout, MOST_GREETING_SECONDS) : GREETING_SECONDS;
    /* A short --timeout must not condemn a way that is known to be there. */
    if (!connection->outage || connection->probe.state == PORT_UP)
        seconds = MAX(seconds, GREETING_SECONDS);
    for (int i = 0, rank = first_rank(connection); i < 2; i++, rank = !rank) {
        if (greeting_exchange(peers->npu, &connection->channels[rank].communicator, rank,
                              peers->scratch.address, seconds, error))
            continue;
        if (error->kind != ERROR_UNREACHABLE || !connection->outage)
            return false;
        char evidence[EVIDENCE_BYTES];
        snprintf(evidence, sizeof evidence, "no HCCL link in %g s, %s%s", seconds,
                 *connection->probe.why ? "and " : "though ping works", connection->probe.why);
        return give_up(peers, peer, evidence, error);
    }
    if (connection->outage)
        connection->outage->has_worked = true;
    return true;
}

static bool step_hccl(struct peers *peers, const struct peer *peer, int step,
                      const struct handshake *in, struct handshake *out, struct error *error)
{
    struct connection *connection = peer->connection;
    switch (step) {
    case STEP_RECALL:
        return connection->link != LINK_ROCE || recall(peers, peer, out, error);
    case STEP_PROBE:
        return (!connection->outage || probe(peers, peer, in, error)) && start_hccl(peers, error);
    case STEP_OFFER:
        return offer(peers, peer, out, error);
    case STEP_CALL:
        return call(connection, in, error);
    case STEP_JOIN:
        return join(peers, peer, error);
    default:
        return greet(peers, peer, error);
    }
}

/* ---- Either ---- */

static bool add_connection(struct peers *peers, struct peer *peer, struct error *error)
{
    struct connection *added = malloc(sizeof *added);
    if (!added)
        return fail(error, ERROR_FAILED, "out of host memory");
    *added = (struct connection){.card = card_of(&peer->site),
                                 .channels = {{.wire = -1}, {.wire = -1}},
                                 .listener = -1,
                                 .next = peers->connections};
    added->link = link_between(&peers->card, &added->card, peer->same_host);
    added->by_hccl =
        added->link == LINK_ROCE || (peer->purpose == PURPOSE_LOAD && added->link != LINK_LOCAL);
    peer->connection = peers->connections = added;
    return true;
}

enum connect_result peers_connect(struct peers *peers, struct peer *peer, int step,
                                  const struct handshake *in, struct handshake *out,
                                  struct error *error)
{
    if (step == 0 && !add_connection(peers, peer, error))
        return CONNECT_FAILED;
    struct connection *connection = peer->connection;
    bool going = true, done = true;
    if (connection->by_hccl) {
        going = step_hccl(peers, peer, step, in, out, error);
        done = step == STEP_GREET;
    } else if (peer->purpose != PURPOSE_PROBE) {
        going = step ? import_buffers(connection, in, error)
                     : export_buffers(peers, connection, out, error);
        done = step > 0;
    }
    return !going ? CONNECT_FAILED : done ? CONNECT_DONE : CONNECT_AGAIN;
}

void peers_disconnect(struct peers *peers)
{
    for (struct connection *one; (one = peers->connections); free(one)) {
        peers->connections = one->next;
        for (int i = 0; i < 2; i++) {
            if (*one->keys[i])
                cann.aclrtIpcMemClose(one->keys[i]);
            if (one->channels[i].communicator)
                cann.HcclCommDestroy(one->channels[i].communicator);
            if (one->channels[i].wire >= 0)
                close(one->channels[i].wire);
        }
        if (one->listener >= 0)
            close(one->listener);
    }
}
