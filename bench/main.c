#include <signal.h>
#include <unistd.h>

#include "bench/check.h"
#include "bench/compare.h"
#include "bench/console.h"
#include "bench/live.h"
#include "bench/report.h"

static bool needs_every_rank(const struct options *options)
{
    return !options->help && !options->version &&
           (options->job == JOB_MEASURE || options->job == JOB_DOCTOR);
}

static int run(const struct options *options)
{
    if (options->help) {
        options_print_help(stdout);
        return EXIT_PASS;
    }
    if (options->version) {
        printf("meshbw %s%s\n", MESHBW_VERSION, LIVE_VERSION_NOTE);
        return EXIT_PASS;
    }
    switch (options->job) {
    case JOB_CHECK:
        return check_command(options);
    case JOB_COMPARE:
        return compare_command(options);
    case JOB_REPORT:
        return report_command(options);
    default:
        return live_run(options);
    }
}

int main(int argc, char **argv)
{
    console_reserve_descriptors();
    /* A file-size limit then fails the write, like a full disk, and does not kill the run. */
    signal(SIGXFSZ, SIG_IGN);
    /* A launcher can then pass each line on whole. */
    setvbuf(stderr, nullptr, console_is_terminal(STDERR_FILENO) ? _IONBF : _IOLBF, 0);

    int status;
    if (live_run_own_arguments(argc, argv, &status))
        return status;
    struct options options;
    struct error error;
    if (!options_parse(argc, argv, &options, &error))
        return live_refuse_usage(&options, &error);
    if (console_launcher_rank() > 0 && !needs_every_rank(&options))
        return EXIT_PASS;
    return run(&options);
}
