/* Messages between drivers, which never wait. All of the core's MPI. */
#ifndef MESHBW_WIRE_H
#define MESHBW_WIRE_H

#include "bench/message.h"

enum { NO_DEPUTY = -1 };

struct wire_facts {
    int rank, rank_count;
    /* Gets a COMMAND_BEAT from rank 0 four times a second, whatever that is doing. */
    int deputy;
    bool any_thread; /* may call MPI at any time */
};

struct notice {
    struct envelope envelope; /* its rank is the sender */
    int value;
};

static inline bool is_notice(enum command_kind kind)
{
    return kind >= COMMAND_PING;
}

static inline struct notice notice_of(enum command_kind kind, int sender, int value)
{
    return (struct notice){{.bytes = sizeof(struct notice), .kind = kind, .rank = sender}, value};
}

union message {
    struct envelope envelope;
    struct command command;
    struct reply reply;
    struct notice notice;
};

struct wire;

/* Starts MPI, and waits for every rank. */
struct wire *wire_open(bool any_thread, struct wire_facts *out);
/* Rank 0 knows every rank's host. The others know only that of rank 0. */
const char *wire_host(const struct wire *wire, int rank);
void wire_library_version(char *out, size_t size);

/* Stops this rank's MPI from giving advice, which is of use only while the job starts. */
void wire_hush(void);

/* Copies the message. One that cannot be delivered is lost without a word. */
void wire_post(struct wire *wire, int rank, const struct envelope *message);
/* True when all that was posted has left. */
bool wire_flush(struct wire *wire);
/* The next message, valid until the next call, or NULL. */
const union message *wire_take(struct wire *wire);

/* What is posted after this is the last that the deputy gets. */
void wire_stop_beating(struct wire *wire);
/* Ends MPI, and waits for every rank. */
void wire_close(struct wire *wire);
/* Has the launcher end every rank. */
[[noreturn]] void wire_abort(struct wire *wire, int status);

#endif
