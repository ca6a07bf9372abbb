/* What every rank does, whether it commands (control.c) or passes commands on (relay.c). */
#ifndef MESHBW_DRIVER_H
#define MESHBW_DRIVER_H

#include "bench/clock.h"
#include "bench/crew.h"
#include "bench/wire.h"

/* Seconds that a driver has to answer a ping. */
enum { PATIENCE = 8 };

struct driver {
    struct wire *wire;
    struct wire_facts facts;
    struct crew *crew;
    bool in_driver;
    bool surveyed;          /* so every rank has answered once */
    bool times_round_trips; /* the latest round has ping-pongs, and no load */
    struct reply from_crew;
    double last_message; /* of the run's own, on clock_now() */
    struct stopwatch awake;
    int status; /* to exit with, once known */
};

void driver_start(struct driver *driver, bool in_driver);
/* Seconds, for deadlines. */
double driver_awake(struct driver *driver);
/* Gives a worker's reply if one comes. `can_sleep` when no message is expected from another rank.
 */
const struct reply *driver_nap(struct driver *driver, bool can_sleep);
/* Call it for each command that passes. */
void driver_note(struct driver *driver, const struct command *command);
/* Seconds that a ping or a beat may take during the round that this COMMAND_BEGIN starts. */
double driver_patience(const struct driver *driver, const struct command *begin);
void driver_notify(struct driver *driver, int rank, enum command_kind kind, int value);

/* Ends the workers and MPI, within a time limit. */
void driver_finish(struct driver *driver);
/* Ends the job without waiting for any rank. */
[[noreturn]] void driver_abort(struct driver *driver, int status);
/* For a COMMAND_ABORT. */
[[noreturn]] void driver_follow_abort(struct driver *driver, int status);

#endif
