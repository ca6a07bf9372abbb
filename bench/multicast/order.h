/* What rank 0 asks of a member of a multicast team, in COMMAND_TEAM, and the answer. */
#ifndef MESHBW_MULTICAST_ORDER_H
#define MESHBW_MULTICAST_ORDER_H

#include "bench/mailbox.h"

enum team_step {
    TEAM_ASK, /* only the answer matters */
    /* Forming a team, in this order. */
    TEAM_LEAVE,
    TEAM_FOUND,
    TEAM_JOIN,
    TEAM_BIND,
    /* A flow's data. */
    TEAM_FILL,
    TEAM_CHECK,
};

/* A range of a member's buffers, and what it holds. */
struct team_data {
    bool in_send; /* else in the receive buffer */
    bool as_numbers;
    uint32_t times; /* with as_numbers */
    uint64_t offset, bytes, key;
};

struct team_order {
    enum team_step step;
    int transport;
    int size;
    struct team_data data;
    /* TEAM_FOUND sends its descriptors to this member, whose TEAM_JOIN has the same serial. */
    struct mailbox_address mailbox;
    uint64_t serial;
    struct handshake invitation;
};

struct team_answer {
    int size; /* of the team that it is bound to, or 0 */
    struct mismatch mismatch;
    struct handshake invitation;
};

#endif
