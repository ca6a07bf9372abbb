#include "bench/relay.h"

#include <signal.h>

#include "bench/console.h"
#include "bench/options.h"
#include "bench/roster.h"
#include "bench/sentinel.h"

/* Seconds more that the deputy waits, so that rank 0 speaks first when each has lost the other. */
static const double DEPUTY_DELAY = 3;
/* Seconds without a beat, after SIGTERM. mpirun kills the job two seconds after it loses a rank. */
static const double LAST_PATIENCE = 1.4;

struct relay {
    struct driver *driver;
    double heard, patience; /* of rank 0 */
    int signal;             /* that rank 0 was told of */
};

static void watch_rank_zero(const struct relay *relay)
{
    struct driver *driver = relay->driver;
    bool hurried = relay->signal == SIGTERM && driver->surveyed && !driver->in_driver;
    if (driver_awake(driver) - relay->heard <
        (hurried ? LAST_PATIENCE : relay->patience + DEPUTY_DELAY))
        return;
    struct error ending;
    absence_describe(&(struct absence){.count = 1, .first = 0}, driver->wire, &ending);
    console_error(ending.text);
    driver_abort(driver, EXIT_INCOMPLETE);
}

/* False when it is time to exit. */
static bool obey(struct relay *relay, const union message *message)
{
    struct driver *driver = relay->driver;
    enum command_kind kind = message->envelope.kind;
    switch (kind) {
    case COMMAND_BEAT:
        return true;
    case COMMAND_PING:
        driver_notify(driver, 0, kind, 0);
        return true;
    case COMMAND_ABORT:
        driver_follow_abort(driver, message->notice.value);
    case COMMAND_EXIT:
    case COMMAND_QUIT:
        driver->status = message->notice.value;
        driver_notify(driver, 0, kind, 0);
        wire_flush(driver->wire);
        if (kind == COMMAND_QUIT)
            crew_kill(driver->crew);
        return false;
    default:
        if (kind == COMMAND_BEGIN)
            relay->patience = driver_patience(driver, &message->command);
        driver_note(driver, &message->command);
        crew_command(driver->crew, &message->command);
        return true;
    }
}

void relay_serve(struct driver *driver)
{
    struct relay relay = {.driver = driver, .heard = driver_awake(driver), .patience = PATIENCE};
    for (;;) {
        if (!relay.signal && (relay.signal = sentinel_signal()))
            driver_notify(driver, 0, COMMAND_SIGNAL, relay.signal);
        bool flushed = wire_flush(driver->wire);
        const union message *message = wire_take(driver->wire);
        if (message) {
            relay.heard = driver_awake(driver);
            if (!obey(&relay, message))
                return;
            continue;
        }
        if (driver->facts.rank == driver->facts.deputy)
            watch_rank_zero(&relay);
        const struct reply *reply = driver_nap(driver, flushed && crew_is_all_busy(driver->crew));
        if (reply)
            wire_post(driver->wire, 0, &reply->envelope);
    }
}
