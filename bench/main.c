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
#include "bench/stored_commands.h"
#include "bench/topo/topo.h"
#include "bench/worker.h"

static int work(const char *driver)
{
    /* Even a worker stuck in a library ends with its driver, which may already have gone. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != strtol(driver, NULL, 10))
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
        options->transport ? plugins_load(options->transport, &error) : NULL;
    if (!plugin || !plugin_needs_mpi(plugin))
        return false;
    /* An unknown name is reported later, by rank 0, which needs a working MPI for that. */
    char present[NIC_LIST_BYTES];
    bool has_nics = options->nics && host_find_nics(options->nics, present);
    plugin->transport->before_mpi(has_nics ? present : NULL);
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

int main(int argc, char **argv)
{
    if (argc == 3 && strcmp(argv[1], WORKER_ARGUMENT) == 0)
        return work(argv[2]);
    console_reserve_descriptors();
    /* A file-size limit then fails the write, like a full disk, and does not kill the run. */
    signal(SIGXFSZ, SIG_IGN);
    /* A launcher can then pass each line on whole. */
    setvbuf(stderr, NULL, console_is_terminal(STDERR_FILENO) ? _IONBF : _IOLBF, 0);

    if (nvbandwidth_is_called(argc, argv))
        return nvbandwidth_command(argc, argv);

    struct options options;
    struct error error;
    if (!options_parse(argc, argv, &options, &error)) {
        if (console_launcher_rank() >= 0)
            return drive(&options, &error);
        console_error(error.text);
        return EXIT_CANNOT_START;
    }
    if (!options.help && !options.version &&
        (options.job == JOB_MEASURE || options.job == JOB_DOCTOR))
        return drive(&options, NULL);
    if (console_launcher_rank() > 0)
        return EXIT_PASS;
    enum exit_status status;
    if (stored_commands_run(&options, MESHBW_VERSION, &status))
        return status;
    if (options.job == JOB_TOPO)
        return topo_command(&options);
    list_print(stdout);
    return EXIT_PASS;
}
