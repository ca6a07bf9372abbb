#include "bench/live.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "bench/console.h"
#include "bench/coordinator.h"
#include "bench/doctor/doctor.h"
#include "bench/list.h"
#include "bench/nvbandwidth/command.h"
#include "bench/topo/topo.h"
#include "bench/worker.h"

const char LIVE_VERSION_NOTE[] = "";

static int work(const char *driver)
{
    /* Even a worker stuck in a library ends with its driver, which may already have gone. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != strtol(driver, nullptr, 10))
        return EXIT_CANNOT_START;
    /* The driver's MPI library has sockets that this process must not hold open. */
    closefrom(WORKER_FD + 1);
    worker_serve(WORKER_FD, false);
    return EXIT_PASS;
}

/* Lets a transport that needs MPI configure it, and says whether the run has such a one. */
static bool prepare_mpi(const struct options *options)
{
    struct error error;
    const struct plugin *plugin =
        options->transport ? plugins_load(options->transport, &error) : nullptr;
    if (!plugin || !plugin_needs_mpi(plugin))
        return false;
    /* An unknown name is reported later, by rank 0, which needs a working MPI for that. */
    char present[NIC_LIST_BYTES];
    bool has_nics = options->nics && host_find_nics(options->nics, present);
    plugin->transport->before_mpi(has_nics ? present : nullptr);
    return true;
}

/*
 * A launcher kills the job when one rank exits with an error, so even a usage error goes through
 * MPI: rank 0 has then printed it before any rank exits.
 */
static int drive(const struct options *options, const struct error *usage_error)
{
    /* A reader that goes away must not cost the run. */
    signal(SIGPIPE, SIG_IGN);
    struct control *control = control_start(!usage_error && prepare_mpi(options));
    int status = EXIT_CANNOT_START;
    if (control_rank(control) != 0) {
        status = control_relay(control);
    } else {
        if (usage_error)
            console_error(usage_error->text);
        else if (options->job == JOB_DOCTOR && control_is_usable(control))
            status = doctor_command(options, control);
        else
            status = coordinate(options, control);
        control_dismiss(control, status);
    }
    control_finish(control);
    return status;
}

bool live_run_own_arguments(int argc, char **argv, int *status)
{
    if (argc == 3 && strcmp(argv[1], WORKER_ARGUMENT) == 0)
        *status = work(argv[2]);
    else if (nvbandwidth_is_called(argc, argv))
        *status = nvbandwidth_command(argc, argv);
    else
        return false;
    return true;
}

int live_refuse_usage(const struct options *options, const struct error *error)
{
    if (console_launcher_rank() >= 0)
        return drive(options, error);
    return console_refuse(error->text);
}

int live_run(const struct options *options)
{
    switch (options->job) {
    case JOB_LIST:
        list_print(stdout);
        return EXIT_PASS;
    case JOB_TOPO:
        return topo_command(options);
    default:
        return drive(options, nullptr);
    }
}
