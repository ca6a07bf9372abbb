/*
 * One endpoint, in a process of its own, driven through plugin.h as the core would drive it. Two
 * ends of a pair make the same calls in the same order. An error is a failed check, and ends the
 * process; its partner then ends too.
 */
#ifndef MESHBW_TESTS_GPU_END_H
#define MESHBW_TESTS_GPU_END_H

#include "transports/plugin.h"

enum { NO_PARTNER = -1, ENGINE_SM = 1 };

struct end {
    const struct memory_ops *memory_ops;
    const struct transport_ops *ops;
    int socket; /* to the partner, or NO_PARTNER */
    struct site site;
    const struct inspection *inspection; /* of its GPU, from before any end was opened */

    void *memory;
    void *transport;
    struct buffer_pair device, host;
    unsigned lacking_engines; /* a bit for each that this GPU, or its partner, does not have */
    struct peer peer;
    struct path path; /* to the peer */
    struct error error;
};

/* Ends the process with `end->error` unless the call succeeded. */
void must(struct end *end, bool succeeded);

/* The caller has set the fields before `memory`. An end without a partner gets host buffers. */
void end_open(struct end *end, size_t buffer_bytes);
void end_close(struct end *end);

/* Sends `out` and receives `in`, each with its descriptors. */
void end_swap(struct end *end, const struct handshake *out, struct handshake *in);

/* Waits until the partner, if any, has come as far. */
void end_meet(struct end *end);

/* Swaps cards with the partner, and connects if there is a path. Otherwise `end->error` says why.
 */
enum path_answer end_connect(struct end *end, struct path *out);

/* Waits for the oldest batch. Returns false, with `end->error`, if it failed. */
bool end_wait(struct end *end, struct flow *flow, uint64_t *device_ns);

#endif
