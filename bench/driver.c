#include "bench/driver.h"

#include <math.h>
#include <stdlib.h>

#include "bench/console.h"
#include "bench/options.h"
#include "bench/sentinel.h"

/*
 * Seconds. MPI's own waits spin, and would take the core from a worker, so a driver naps between
 * looks: briefly while messages come quickly, longer while a measurement runs.
 */
static const double MIN_NAP = 20e-6, USUAL_NAP = 0.002, MAX_NAP = 0.02, BUSY_NAP = 0.1;
/* What may be ahead of a ping where workers use MPI too, and bytes a second. */
static const double QUEUED_MESSAGES = 4, SLOWEST_LINK = 2e6;
/* Seconds for MPI to start, to end (and more for each rank), and to abort. */
static const double START_LIMIT = 600, END_LIMIT = 20, END_LIMIT_EACH = 0.02, ABORT_LIMIT = 5;
/* Seconds for the notices of an abort to leave, and for the launcher to act on it. */
static const double ABORT_NOTICE = 0.2, ABORT_DELAY = 2;

void driver_start(struct driver *driver, bool in_driver)
{
    sentinel_start();
    /* The other ranks leave rank 0 the time to say it. */
    bool speaks = console_launcher_rank() <= 0;
    sentinel_set_limit(START_LIMIT + (speaks ? 0 : END_LIMIT), EXIT_CANNOT_START,
                       speaks ? "MPI did not start in ten minutes; a rank is frozen or cannot be "
                                "reached, so try the launcher with 'hostname'"
                              : "");
    *driver = (struct driver){.in_driver = in_driver, .crew = crew_new(in_driver)};
    /* An MPI on UCX keeps the stream that it finds, and would print warnings among the results. */
    FILE *results = console_divert_output();
    driver->wire = wire_open(in_driver, &driver->facts);
    stdout = results;
    sentinel_clear_limit();
    sentinel_defer_signals();
    driver->last_message = clock_now();
}

double driver_awake(struct driver *driver)
{
    return stopwatch_read(&driver->awake, clock_now());
}

const struct reply *driver_nap(struct driver *driver, bool can_sleep)
{
    double quiet = clock_now() - driver->last_message;
    /* Each look may take the core from a worker that is waiting for a ping. */
    double usual = driver->times_round_trips ? MAX_NAP : USUAL_NAP;
    double seconds = fmax(fmin(fmax(quiet / 4, MIN_NAP), usual), fmin(quiet / 64, MAX_NAP));
    if (!crew_wait(driver->crew, can_sleep ? BUSY_NAP : seconds, &driver->from_crew))
        return nullptr;
    driver->last_message = clock_now();
    return &driver->from_crew;
}

void driver_note(struct driver *driver, const struct command *command)
{
    driver->last_message = clock_now();
    if (command->envelope.kind == COMMAND_BEGIN) {
        const struct flow *flow = &command->round.flows[0].flow;
        driver->times_round_trips = flow->operation == OPERATION_PINGPONG && !flow->competes;
    }
    if (driver->surveyed || command->envelope.kind == COMMAND_SURVEY)
        return;
    driver->surveyed = true;
    /* These two have to outlive a dead rank. */
    if (driver->facts.rank == 0 || driver->facts.rank == driver->facts.deputy)
        wire_hush();
}

double driver_patience(const struct driver *driver, const struct command *begin)
{
    if (!driver->in_driver)
        return PATIENCE;
    const struct flow *flow = &begin->round.flows[0].flow;
    /* Flows that compete drop each other's packets, and a ping's, which TCP retries ever later. */
    double queued = flow->competes ? INFINITY : QUEUED_MESSAGES * (double)flow->message_bytes;
    return PATIENCE + fmin(queued / SLOWEST_LINK, begin->timeout / 4);
}

void driver_notify(struct driver *driver, int rank, enum command_kind kind, int value)
{
    struct notice notice = notice_of(kind, driver->facts.rank, value);
    wire_post(driver->wire, rank, &notice.envelope);
}

/* A job that lost a rank has not passed, even if it did so after the last round. */
static int status_after_loss(int status)
{
    return status == EXIT_PASS ? EXIT_INCOMPLETE : status;
}

void driver_finish(struct driver *driver)
{
    /* Rank 0 gives up first, and then its deputy, so that only one of them speaks. */
    int rank = driver->facts.rank, turn = rank == 0 ? 0 : 1 + (rank != driver->facts.deputy);
    sentinel_set_limit(END_LIMIT * (1 + turn) + END_LIMIT_EACH * driver->facts.rank_count,
                       status_after_loss(driver->status),
                       turn < 2 ? "a rank stopped answering while MPI was ending" : "");
    crew_free(driver->crew);
    wire_close(driver->wire);
}

/* Not every launcher passes an abort on, so the ranks that still listen are told too. */
void driver_abort(struct driver *driver, int status)
{
    status = status_after_loss(status);
    sentinel_set_limit(ABORT_LIMIT, status, "");
    wire_hush();
    for (int rank = 0; rank < driver->facts.rank_count; rank++)
        if (rank != driver->facts.rank)
            driver_notify(driver, rank, COMMAND_ABORT, status);
    crew_kill(driver->crew);
    for (double start = clock_now();
         !wire_flush(driver->wire) && clock_now() - start < ABORT_NOTICE;)
        driver_nap(driver, false);
    wire_abort(driver->wire, status);
}

/* Another rank has said why, and is asking the launcher to end the job, which takes a moment. */
void driver_follow_abort(struct driver *driver, int status)
{
    crew_kill(driver->crew);
    struct timespec delay = clock_span(ABORT_DELAY);
    nanosleep(&delay, nullptr);
    _Exit(status);
}
