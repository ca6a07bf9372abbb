#include "bench/wire.h"

#include <dlfcn.h>
#include <limits.h>
#include <mpi.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "bench/clock.h"
#include "report/alloc.h"

/* Seconds. */
static const double BEAT_INTERVAL = 0.25, CLOSING_NAP = 20e-6;

struct outgoing {
    struct outgoing *next;
    MPI_Request request;
    char bytes[];
};

struct host_name {
    char text[HOST_NAME_MAX + 1];
};

struct wire {
    MPI_Comm ranks;
    struct wire_facts facts;
    struct host_name *hosts;

    pthread_mutex_t lock; /* of MPI, and of all that follows */
    struct outgoing *oldest, **newest;
    MPI_Request inbox_request;
    union message inbox;

    bool beating;
    double last_beat;
    pthread_t heart;
    pthread_cond_t stopped;
};

/* ---- With the lock held ---- */

static void post(struct wire *wire, int rank, const struct envelope *message)
{
    struct outgoing *outgoing = allocate(1, sizeof *outgoing + message->bytes);
    memcpy(outgoing->bytes, message, message->bytes);
    if (MPI_Isend(outgoing->bytes, (int)message->bytes, MPI_BYTE, rank, 0, wire->ranks,
                  &outgoing->request) != MPI_SUCCESS)
        outgoing->request = MPI_REQUEST_NULL;
    *wire->newest = outgoing;
    wire->newest = &outgoing->next;
}

/* Either thread may beat, so that it does not matter which of them gets the lock. */
static void beat_if_due(struct wire *wire)
{
    if (!wire->beating || clock_now() - wire->last_beat < BEAT_INTERVAL)
        return;
    wire->last_beat = clock_now();
    struct notice beat = notice_of(COMMAND_BEAT, 0, 0);
    post(wire, wire->facts.deputy, &beat.envelope);
}

static bool flush(struct wire *wire)
{
    beat_if_due(wire);
    for (int sent = 1; wire->oldest;) {
        struct outgoing *oldest = wire->oldest;
        if (MPI_Test(&oldest->request, &sent, MPI_STATUS_IGNORE) == MPI_SUCCESS && !sent)
            return false;
        wire->oldest = oldest->next;
        free(oldest);
    }
    wire->newest = &wire->oldest;
    return true;
}

static bool has_arrived(struct wire *wire)
{
    int arrived;
    return MPI_Test(&wire->inbox_request, &arrived, MPI_STATUS_IGNORE) == MPI_SUCCESS && arrived;
}

/* ---- Starting ---- */

/* Rank 0's main thread may compute, or wait for a disk or a pipe, for minutes. */
static void *keep_beating(void *argument)
{
    struct wire *wire = argument;
    pthread_mutex_lock(&wire->lock);
    while (wire->beating) {
        flush(wire);
        struct timespec due = clock_span(wire->last_beat + BEAT_INTERVAL);
        pthread_cond_clockwait(&wire->stopped, &wire->lock, CLOCK_MONOTONIC, &due);
    }
    pthread_mutex_unlock(&wire->lock);
    return nullptr;
}

/* One on another host outlives the host of rank 0. */
static int choose_deputy(const struct wire *wire)
{
    for (int rank = 1; rank < wire->facts.rank_count; rank++)
        if (strcmp(wire_host(wire, rank), wire_host(wire, 0)) != 0)
            return rank;
    return wire->facts.rank_count > 1 ? 1 : NO_DEPUTY;
}

/* With the lock held, so that the first beat comes after these collectives. */
static void introduce(struct wire *wire, bool can_beat)
{
    struct wire_facts *facts = &wire->facts;
    struct {
        struct host_name host;
        int deputy;
    } first = {.deputy = NO_DEPUTY};
    gethostname(first.host.text, HOST_NAME_MAX);
    wire->hosts = allocate(facts->rank == 0 ? facts->rank_count : 1, sizeof *wire->hosts);
    MPI_Gather(&first.host, sizeof first.host, MPI_BYTE, wire->hosts, sizeof first.host, MPI_BYTE,
               0, wire->ranks);
    if (facts->rank == 0 && can_beat && choose_deputy(wire) != NO_DEPUTY)
        wire->beating = pthread_create(&wire->heart, nullptr, keep_beating, wire) == 0;
    if (wire->beating)
        first.deputy = choose_deputy(wire);
    MPI_Bcast(&first, sizeof first, MPI_BYTE, 0, wire->ranks);
    wire->hosts[0] = first.host;
    facts->deputy = first.deputy;
}

struct wire *wire_open(bool any_thread, struct wire_facts *out)
{
    /* Alone, Open MPI would start a daemon, and look for ssh, in case we spawn more ranks. */
    setenv("OMPI_MCA_ess_singleton_isolated", "1", 0);
    int provided;
    MPI_Init_thread(nullptr, nullptr, any_thread ? MPI_THREAD_MULTIPLE : MPI_THREAD_SERIALIZED,
                    &provided);

    struct wire *wire = allocate(1, sizeof *wire);
    MPI_Comm_dup(MPI_COMM_WORLD, &wire->ranks);
    MPI_Comm_rank(wire->ranks, &wire->facts.rank);
    MPI_Comm_size(wire->ranks, &wire->facts.rank_count);
    wire->facts.any_thread = provided >= MPI_THREAD_MULTIPLE;
    wire->newest = &wire->oldest;
    wire->inbox_request = MPI_REQUEST_NULL;
    pthread_mutex_init(&wire->lock, nullptr);
    pthread_cond_init(&wire->stopped, nullptr);
    pthread_mutex_lock(&wire->lock);
    introduce(wire, provided >= MPI_THREAD_SERIALIZED);
    /* Rank 0 has a run to store when another rank dies. */
    MPI_Comm_set_errhandler(wire->ranks, MPI_ERRORS_RETURN);
    pthread_mutex_unlock(&wire->lock);
    *out = wire->facts;
    return wire;
}

const char *wire_host(const struct wire *wire, int rank)
{
    return wire->hosts[rank].text;
}

void wire_library_version(char *out, size_t size)
{
    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    int length;
    MPI_Get_library_version(version, &length);
    version[strcspn(version, ",\n")] = '\0';
    /* MPICH prints a table. */
    const char *label = "MPICH Version:", *rest = version + strlen(label);
    if (strncmp(version, label, strlen(label)) == 0)
        snprintf(out, size, "MPICH %s", rest + strspn(rest, " \t"));
    else
        snprintf(out, size, "%s", version);
}

/*
 * Open MPI 4 warns of a send to a dead rank, and waits for its daemon to take the warning. By then
 * the daemon is busy killing the job, so rank 0 would never store the run. The variable behind the
 * parameter orte_execute_quiet is the only way to change it once MPI has started.
 */
void wire_hush(void)
{
    bool *quiet = dlsym(RTLD_DEFAULT, "orte_execute_quiet");
    if (quiet)
        *quiet = true;
}

/* ---- Messages ---- */

void wire_post(struct wire *wire, int rank, const struct envelope *message)
{
    pthread_mutex_lock(&wire->lock);
    post(wire, rank, message);
    pthread_mutex_unlock(&wire->lock);
}

bool wire_flush(struct wire *wire)
{
    pthread_mutex_lock(&wire->lock);
    bool flushed = flush(wire);
    pthread_mutex_unlock(&wire->lock);
    return flushed;
}

const union message *wire_take(struct wire *wire)
{
    pthread_mutex_lock(&wire->lock);
    if (wire->inbox_request == MPI_REQUEST_NULL &&
        MPI_Irecv(&wire->inbox, sizeof wire->inbox, MPI_BYTE, MPI_ANY_SOURCE, 0, wire->ranks,
                  &wire->inbox_request) != MPI_SUCCESS)
        wire->inbox_request = MPI_REQUEST_NULL;
    /* Some libraries make progress in one call, and report it only in the next. */
    bool arrived = false;
    for (int look = 0; look < 2 && wire->inbox_request != MPI_REQUEST_NULL; look++)
        arrived = has_arrived(wire);
    pthread_mutex_unlock(&wire->lock);
    return arrived ? &wire->inbox : nullptr;
}

/* ---- Ending ---- */

void wire_stop_beating(struct wire *wire)
{
    pthread_mutex_lock(&wire->lock);
    bool was_beating = wire->beating;
    wire->beating = false;
    pthread_cond_signal(&wire->stopped);
    pthread_mutex_unlock(&wire->lock);
    if (was_beating)
        pthread_join(wire->heart, nullptr);
}

void wire_close(struct wire *wire)
{
    wire_stop_beating(wire);
    struct timespec nap = clock_span(CLOSING_NAP);
    while (!flush(wire))
        nanosleep(&nap, nullptr);
    if (wire->inbox_request != MPI_REQUEST_NULL) {
        MPI_Cancel(&wire->inbox_request);
        MPI_Wait(&wire->inbox_request, MPI_STATUS_IGNORE);
    }
    MPI_Comm_free(&wire->ranks);
    MPI_Finalize();
    free(wire->hosts);
    free(wire);
}

void wire_abort(struct wire *wire, int status)
{
    wire_stop_beating(wire);
    MPI_Abort(MPI_COMM_WORLD, status);
    _Exit(status);
}
