/* Connections: a peer's memory mapped over HCCS, or HCCL communicators that reach it. */
#ifndef MESHBW_HCCS_PEERS_H
#define MESHBW_HCCS_PEERS_H

#include "transports/hccs/outage.h"
#include "transports/hccs/path.h"
#include "transports/hccs/wire.h"

/* One way between two NPUs: a communicator of two, whose rank 0 sends, and the wire beside it. */
struct channel {
    void *communicator;
    int wire;
};

enum { RANK_SENDER, RANK_RECEIVER };

struct connection {
    enum link link;
    bool by_hccl;
    struct npu_card card; /* the peer's */

    struct buffer_pair buffers; /* the peer's, as mapped here */
    char keys[2][IPC_KEY_BYTES];

    struct channel channels[2]; /* by our rank in it */
    struct offer {
        struct invitation invitation;
        struct hccl_root_info root;
    } offers[2];
    int listener;
    struct outage *outage; /* NULL unless the link is RoCE */
    struct port probe;     /* what hccn_tool made of the way there */

    struct connection *next;
};

struct peers {
    struct npu *npu;
    struct npu_card card; /* ours */
    const char *nics;
    double timeout; /* the user's, or 0 */
    struct buffer_pair own;
    struct buffer scratch; /* for first words */
    struct outage *outages;
    struct connection *connections;
};

enum connect_result peers_connect(struct peers *peers, struct peer *peer, int step,
                                  const struct handshake *in, struct handshake *out,
                                  struct error *error);
void peers_disconnect(struct peers *peers);

#endif
