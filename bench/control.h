/* Carrying commands from rank 0 to the workers, and their replies back, until the job ends. */
#ifndef MESHBW_CONTROL_H
#define MESHBW_CONTROL_H

#include "bench/message.h"

struct control;

/* Starts MPI, or exits. With `in_driver`, workers are threads that use it too. */
struct control *control_start(bool in_driver);
int control_rank(const struct control *control);
int control_rank_count(const struct control *control);
/* False if workers were to be threads, and this MPI does not allow that. */
bool control_is_usable(const struct control *control);
void control_library_version(char *out, size_t size);

/* On the other ranks: passes messages on until the run ends. Returns the exit status. */
int control_relay(struct control *control);

/* On rank 0. */
void control_send(struct control *control, const struct command *command);
/* The next reply, valid until the next call. NULL when none is owed, or the run is ending. */
const struct reply *control_receive(struct control *control);
/*
 * NULL while the run can go on, else the whole message: a signal came, or a rank stopped answering.
 * Only control_receive() sets it, in place of a reply that is owed. Nothing is sent after that.
 */
const char *control_ending(struct control *control);
/* Tells the other ranks to exit with this status. */
void control_dismiss(struct control *control, int status);
/*
 * Ends the job at once, whatever its workers are doing: in good order if every rank still answers,
 * and else through the launcher.
 */
[[noreturn]] void control_abort(int status);

/* On every rank: ends the workers and MPI. */
void control_finish(struct control *control);

#endif
