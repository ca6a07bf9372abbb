/* Passing a handshake's file descriptors between the workers of one host. */
#ifndef MESHBW_MAILBOX_H
#define MESHBW_MAILBOX_H

#include "transports/plugin.h"

struct mailbox_address {
    char name[8]; /* an abstract socket name that the kernel chose: a NUL, then five characters */
};

/* A socket, or -1. */
int mailbox_open(struct mailbox_address *out, struct error *error);
bool mailbox_send(int mailbox, const struct mailbox_address *to, uint64_t serial,
                  const struct handshake *handshake, struct error *error);
/* Fills handshake->fds from what was already sent under this serial, and drops anything else. */
bool mailbox_receive(int mailbox, uint64_t serial, struct handshake *handshake,
                     struct error *error);

#endif
