/*
 * A TCP connection between two workers, on the network that HCCL uses to start. It carries no
 * payload: HCCL is two-sided, and the serving end must learn what to post.
 */
#ifndef MESHBW_HCCS_WIRE_H
#define MESHBW_HCCS_WIRE_H

#include <netdb.h>
#include <netinet/in.h>

#include "transports/plugin.h"

struct invitation {
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } address;
    uint64_t token; /* tells the peer from any other caller */
};

/* Each returns a descriptor, or -1. `nics` may be NULL. */
int wire_listen(const char *nics, bool same_host, struct invitation *out, struct error *error);
int wire_call(const struct invitation *invitation, struct error *error);
/* After the peer's wire_call(). */
int wire_answer(int listener, const struct invitation *own, struct error *error);

bool wire_send(int wire, const void *message, size_t bytes, struct error *error);
/* POLL_BUSY with a whole message, POLL_IDLE without, or POLL_FAILED. */
enum poll_result wire_receive(int wire, void *message, size_t bytes, struct error *error);

/* The address that wire_listen() takes between hosts. False unless `nics` names its interface. */
bool wire_named_address(const char *nics, char out[NI_MAXHOST]);
bool wire_is_own_address(const char *text);

#endif
