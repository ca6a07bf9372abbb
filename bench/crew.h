/* A driver's workers: starting, commanding, watching and killing them. */
#ifndef MESHBW_CREW_H
#define MESHBW_CREW_H

#include "bench/message.h"

/* Seconds past a command's timeout after which its worker is taken to be stuck. */
enum { CREW_GRACE = 5 };

struct crew;

/* With `in_driver` the workers are threads, which cannot be killed. */
struct crew *crew_new(bool in_driver);
/* Starts the worker if need be. crew_wait() gives the reply, whatever goes wrong. */
void crew_command(struct crew *crew, const struct command *command);
/* Whether every worker owes a reply, so that no command can be on its way. */
bool crew_is_all_busy(const struct crew *crew);
/* Takes at most `seconds`, so that the driver can answer pings. True when `out` holds a reply. */
bool crew_wait(struct crew *crew, double seconds, struct reply *out);
/* Kills the workers, and forgets what they were asked. Does not wait. */
void crew_kill(struct crew *crew);
/* Ends the workers, and waits for them. */
void crew_free(struct crew *crew);

#endif
