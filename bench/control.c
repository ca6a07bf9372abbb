#include "bench/control.h"

#include <math.h>
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

#include "bench/clock.h"
#include "bench/crew.h"
#include "report/alloc.h"

/*
 * Seconds. MPI's own waits spin, and would take the core from a worker, so a driver naps between
 * looks: briefly while messages come quickly, longer while a measurement runs.
 */
static const double MIN_NAP = 20e-6, USUAL_NAP = 0.002, MAX_NAP = 0.02, BUSY_NAP = 0.1;
/* Seconds past a command's timeout after which its rank is given up. Its driver answers sooner. */
static const double RANK_GRACE = 4 * CREW_GRACE;

struct outgoing {
    struct outgoing *next;
    MPI_Request request;
    char bytes[];
};

struct control {
    MPI_Comm ranks;
    int rank, rank_count;
    bool usable;
    struct crew *crew;
    double last_message;

    struct outgoing *oldest, **newest;
    MPI_Request inbox_request;
    union {
        struct command command;
        struct reply reply;
    } inbox;
    struct reply from_crew;

    /* Rank 0. */
    int owed, *owed_by;
    double deadline;
    int silent_rank;
    char ending[64];
};

struct control *control_start(bool in_driver)
{
    /* Alone, Open MPI would start a daemon, and look for ssh, in case we spawn more ranks. */
    setenv("OMPI_MCA_ess_singleton_isolated", "1", 0);
    int wanted = in_driver ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, provided;
    MPI_Init_thread(NULL, NULL, wanted, &provided);

    struct control *control = allocate(1, sizeof *control);
    MPI_Comm_dup(MPI_COMM_WORLD, &control->ranks);
    MPI_Comm_rank(control->ranks, &control->rank);
    MPI_Comm_size(control->ranks, &control->rank_count);
    control->usable = provided >= wanted;
    control->crew = crew_new(in_driver);
    control->newest = &control->oldest;
    control->inbox_request = MPI_REQUEST_NULL;
    control->owed_by = allocate(control->rank_count, sizeof *control->owed_by);
    control->silent_rank = -1;
    control->last_message = clock_now();
    return control;
}

int control_rank(const struct control *control)
{
    return control->rank;
}

int control_rank_count(const struct control *control)
{
    return control->rank_count;
}

bool control_is_usable(const struct control *control)
{
    return control->usable;
}

const char *control_ending(struct control *control)
{
    if (control->silent_rank < 0)
        return NULL;
    snprintf(control->ending, sizeof control->ending, "rank %d stopped answering",
             control->silent_rank);
    return control->ending;
}

void control_library_version(char *out, size_t size)
{
    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    int length;
    MPI_Get_library_version(version, &length);
    snprintf(out, size, "%.*s", (int)strcspn(version, ",\n"), version);
}

static void post(struct control *control, int rank, const struct envelope *message)
{
    struct outgoing *outgoing = allocate(1, sizeof *outgoing + message->bytes);
    memcpy(outgoing->bytes, message, message->bytes);
    MPI_Isend(outgoing->bytes, (int)message->bytes, MPI_BYTE, rank, 0, control->ranks,
              &outgoing->request);
    *control->newest = outgoing;
    control->newest = &outgoing->next;
    control->last_message = clock_now();
}

/* Frees what has been sent. True when nothing is left. */
static bool flush(struct control *control)
{
    for (int sent = 1; control->oldest;) {
        struct outgoing *oldest = control->oldest;
        MPI_Test(&oldest->request, &sent, MPI_STATUS_IGNORE);
        if (!sent)
            return false;
        control->oldest = oldest->next;
        free(oldest);
    }
    control->newest = &control->oldest;
    return true;
}

static bool check_inbox(struct control *control)
{
    if (control->inbox_request == MPI_REQUEST_NULL)
        MPI_Irecv(&control->inbox, sizeof control->inbox, MPI_BYTE, MPI_ANY_SOURCE, 0,
                  control->ranks, &control->inbox_request);
    int arrived;
    MPI_Test(&control->inbox_request, &arrived, MPI_STATUS_IGNORE);
    /* Some libraries make progress in one call, and report it only in the next. */
    if (!arrived)
        MPI_Test(&control->inbox_request, &arrived, MPI_STATUS_IGNORE);
    if (arrived)
        control->last_message = clock_now();
    return arrived;
}

static double nap_seconds(const struct control *control)
{
    double quiet = clock_now() - control->last_message;
    return fmax(fmin(fmax(quiet / 4, MIN_NAP), USUAL_NAP), fmin(quiet / 64, MAX_NAP));
}

int control_relay(struct control *control)
{
    for (;;) {
        bool flushed = flush(control);
        if (check_inbox(control)) {
            if (control->inbox.command.envelope.kind == COMMAND_EXIT)
                return control->inbox.command.exit_status;
            crew_command(control->crew, &control->inbox.command);
            continue;
        }
        bool can_sleep = flushed && crew_is_all_busy(control->crew);
        if (crew_wait(control->crew, can_sleep ? BUSY_NAP : nap_seconds(control),
                      &control->from_crew))
            post(control, 0, &control->from_crew.envelope);
    }
}

void control_send(struct control *control, const struct command *command)
{
    if (control->silent_rank >= 0)
        return;
    double deadline = clock_now() + command->timeout + RANK_GRACE;
    control->deadline = control->owed++ ? fmax(control->deadline, deadline) : deadline;
    control->owed_by[command->envelope.rank]++;
    if (command->envelope.rank == 0)
        crew_command(control->crew, command);
    else
        post(control, command->envelope.rank, &command->envelope);
}

const struct reply *control_receive(struct control *control)
{
    while (control->owed && control->silent_rank < 0) {
        bool can_sleep = flush(control) && control->owed == control->owed_by[0];
        const struct reply *reply = NULL;
        if (check_inbox(control))
            reply = &control->inbox.reply;
        else if (crew_wait(control->crew, can_sleep ? BUSY_NAP : nap_seconds(control),
                           &control->from_crew))
            reply = &control->from_crew;
        if (reply) {
            control->last_message = clock_now();
            control->owed--;
            control->owed_by[reply->envelope.rank]--;
            return reply;
        }
        if (clock_now() > control->deadline)
            for (int rank = control->rank_count - 1; rank >= 0; rank--)
                if (control->owed_by[rank])
                    control->silent_rank = rank;
    }
    return NULL;
}

void control_dismiss(struct control *control, int status)
{
    struct command command = {.envelope.kind = COMMAND_EXIT, .exit_status = status};
    command.envelope.bytes = BYTES_THROUGH(&command, exit_status);
    for (int rank = 1; rank < control->rank_count; rank++)
        post(control, rank, &command.envelope);
}

void control_abort(int status)
{
    fflush(NULL);
    MPI_Abort(MPI_COMM_WORLD, status);
    _Exit(status);
}

void control_finish(struct control *control)
{
    struct timespec nap = clock_span(MIN_NAP);
    while (!flush(control))
        nanosleep(&nap, NULL);
    if (control->inbox_request != MPI_REQUEST_NULL) {
        MPI_Cancel(&control->inbox_request);
        MPI_Wait(&control->inbox_request, MPI_STATUS_IGNORE);
    }
    crew_free(control->crew);
    MPI_Comm_free(&control->ranks);
    MPI_Finalize();
    free(control->owed_by);
    free(control);
}
