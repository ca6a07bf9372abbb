#include "bench/control.h"

#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "bench/console.h"
#include "bench/relay.h"
#include "bench/roster.h"
#include "bench/sentinel.h"
#include "report/alloc.h"
#include "report/why.h"

/* Seconds. A rank that owes a reply is pinged once it has been quiet for so long. */
static const double QUIET = 1.5, REVIEW_INTERVAL = 0.25;
/* Seconds for the roll call after a signal. mpirun sends SIGKILL one second after SIGTERM. */
static const double ROLL_CALL = 0.4;
/* Seconds by which ranks that MPI did not join may differ in starting. */
static constexpr double REFUSAL_DELAY = 3;

struct control {
    struct driver driver;

    /* Rank 0. */
    struct roster roster;
    double patience, last_review;
    struct notice signalled; /* the first COMMAND_SIGNAL */
    struct error ending;
    bool rank_lost;
};

/* A process has one, as it has one MPI. */
static struct control *the_control;

/* A rank that cannot talk to its launcher is a job of one, and would pass on its own host alone. */
[[noreturn]] static void refuse_to_run_apart(struct control *control, struct launch launch)
{
    char library[64], why[WHY_BYTES];
    wire_library_version(library, sizeof library);
    explain(why,
            "the launcher started %d ranks, but MPI (%s) did not join them; use that library's own "
            "mpirun, or srun --mpi=pmix (--mpi=pmi2 for MPICH)",
            launch.size, library);
    if (launch.rank == 0)
        console_error(why);
    control_finish(control);
    /* The launcher may end the job when a rank fails, so the others let the first one speak. */
    struct timespec delay = clock_span(launch.rank == 0 ? 0 : REFUSAL_DELAY);
    nanosleep(&delay, nullptr);
    _Exit(EXIT_CANNOT_START);
}

struct control *control_start(bool in_driver)
{
    struct control *control = the_control = allocate(1, sizeof *control);
    driver_start(&control->driver, in_driver);
    int count = control_rank(control) == 0 ? control_rank_count(control) : 0;
    control->roster = (struct roster){.wire = control->driver.wire, .rank_count = count};
    control->roster.ranks = allocate(count, sizeof *control->roster.ranks);
    control->patience = PATIENCE;
    struct launch launch = console_launch();
    if (control_rank_count(control) == 1 && launch.size > 1)
        refuse_to_run_apart(control, launch);
    return control;
}

int control_rank(const struct control *control)
{
    return control->driver.facts.rank;
}

int control_rank_count(const struct control *control)
{
    return control->driver.facts.rank_count;
}

bool control_is_usable(const struct control *control)
{
    return !control->driver.in_driver || control->driver.facts.any_thread;
}

void control_library_version(char *out, size_t size)
{
    wire_library_version(out, size);
}

int control_relay(struct control *control)
{
    relay_serve(&control->driver);
    return control->driver.status;
}

void control_finish(struct control *control)
{
    driver_finish(&control->driver);
    free(control->roster.ranks);
    free(control);
    the_control = nullptr;
}

/* ---- Rank 0 ---- */

static const union message *take(struct control *control)
{
    const union message *message = wire_take(control->driver.wire);
    if (message && message->envelope.kind == COMMAND_ABORT)
        driver_follow_abort(&control->driver, message->notice.value);
    if (message && message->envelope.kind == COMMAND_SIGNAL && !control->signalled.value)
        control->signalled = message->notice;
    return message;
}

/* Sends every rank the notice, and waits for it to come back. Other messages are dropped. */
static struct absence call_roll(struct control *control, struct notice notice, double seconds)
{
    double start = driver_awake(&control->driver);
    roster_call_all(&control->roster, &notice, start);
    control->driver.last_message = clock_now();
    while (control->roster.called) {
        wire_flush(control->driver.wire);
        const union message *message = take(control);
        if (message && message->envelope.kind == notice.envelope.kind)
            roster_hear(&control->roster, message->envelope.rank, start);
        else if (!message && driver_awake(&control->driver) - start > seconds)
            break;
        else if (!message)
            driver_nap(&control->driver, false);
    }
    return roster_absence(&control->roster, start);
}

/* A launcher that has lost a rank sends the others SIGTERM, just as a scheduler does. */
static void end_for_signal(struct control *control)
{
    struct absence absence = call_roll(control, notice_of(COMMAND_PING, 0, 0), ROLL_CALL);
    int own = sentinel_signal(), signal = own ? own : control->signalled.value;
    int rank = control->signalled.envelope.rank;
    /* So short a wait proves nothing against ranks here and there: the hosts may be busy. */
    control->rank_lost = signal == SIGTERM && (absence.count == 1 || absence.whole_host);
    if (control->rank_lost) {
        struct error lost;
        absence_describe(&absence, control->driver.wire, &lost);
        fail(&control->ending, ERROR_FAILED, "%s, and the job got SIGTERM", lost.text);
    } else if (own) {
        fail(&control->ending, ERROR_FAILED, "interrupted by SIG%s", sigabbrev_np(signal));
    } else {
        fail(&control->ending, ERROR_FAILED, "interrupted by SIG%s at rank %d on %s",
             sigabbrev_np(signal), rank, wire_host(control->driver.wire, rank));
    }
}

/* Only when the inbox is empty: an answer may have waited there while rank 0 was busy. */
static void review_ranks(struct control *control)
{
    double now = driver_awake(&control->driver);
    if (now - control->last_review < REVIEW_INTERVAL)
        return;
    control->last_review = now;
    roster_ping(&control->roster, now - QUIET, now);
    if (!roster_absence(&control->roster, now - control->patience).count)
        return;
    /* Ranks that went together were not all pinged at the same moment. */
    struct absence absence = roster_absence(&control->roster, now - control->patience / 2);
    absence_describe(&absence, control->driver.wire, &control->ending);
    control->rank_lost = true;
}

const char *control_ending(struct control *control)
{
    return *control->ending.text ? control->ending.text : nullptr;
}

void control_send(struct control *control, const struct command *command)
{
    if (control_ending(control))
        return;
    driver_note(&control->driver, command);
    if (command->envelope.kind == COMMAND_BEGIN)
        control->patience = fmax(control->roster.owed ? control->patience : 0,
                                 driver_patience(&control->driver, command));
    roster_expect(&control->roster, command->envelope.rank, driver_awake(&control->driver));
    if (command->envelope.rank == 0)
        crew_command(control->driver.crew, command);
    else
        wire_post(control->driver.wire, command->envelope.rank, &command->envelope);
}

static const struct reply *await_reply(struct control *control)
{
    struct roster *roster = &control->roster;
    bool can_sleep = wire_flush(control->driver.wire) && roster->owed == roster->ranks[0].owed;
    const union message *message = take(control);
    if (!message) {
        review_ranks(control);
        return control_ending(control) ? nullptr : driver_nap(&control->driver, can_sleep);
    }
    roster_hear(roster, message->envelope.rank, driver_awake(&control->driver));
    if (is_notice(message->envelope.kind))
        return nullptr;
    control->driver.last_message = clock_now();
    return &message->reply;
}

const struct reply *control_receive(struct control *control)
{
    while (control->roster.owed && !control_ending(control)) {
        const struct reply *reply = nullptr;
        if (sentinel_signal() || control->signalled.value)
            end_for_signal(control);
        else
            reply = await_reply(control);
        if (reply) {
            roster_settle(&control->roster, reply->envelope.rank);
            return reply;
        }
    }
    return nullptr;
}

static void dismiss(struct control *control, enum command_kind kind, int status)
{
    /* Before any time limit starts: a reader may take as long as it likes. */
    fflush(nullptr);
    control->driver.status = status;
    /* Once Hydra has passed on a signal it exits with 0, unless a rank aborts. */
    if (status != EXIT_PASS && (sentinel_signal() || control->signalled.value) &&
        console_launch().is_hydra)
        driver_abort(&control->driver, status);
    /* UCX warns of a message that nobody took. */
    wire_stop_beating(control->driver.wire);
    struct absence absence = call_roll(control, notice_of(kind, 0, status), PATIENCE);
    if (!absence.count)
        return;
    struct error lost;
    absence_describe(&absence, control->driver.wire, &lost);
    console_error(lost.text);
    driver_abort(&control->driver, status);
}

void control_dismiss(struct control *control, int status)
{
    dismiss(control, COMMAND_EXIT, status);
}

void control_abort(int status)
{
    struct control *control = the_control;
    fflush(nullptr);
    /* MPI cannot be ended under workers that are still using it. */
    if (control->rank_lost || control->driver.in_driver)
        driver_abort(&control->driver, status);
    crew_kill(control->driver.crew);
    dismiss(control, COMMAND_QUIT, status);
    control_finish(control);
    _Exit(status);
}
