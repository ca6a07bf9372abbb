#include "bench/console.h"
#include "bench/live.h"

const char LIVE_VERSION_NOTE[] = " (check, compare and report only)";

bool live_run_own_arguments(int argc, char **argv, int *status)
{
    (void)argc, (void)argv, (void)status;
    return false;
}

int live_refuse_usage(const struct options *options, const struct error *error)
{
    (void)options;
    return console_refuse(error->text);
}

int live_run(const struct options *options)
{
    (void)options;
    return console_refuse("this build has only check, compare and report; to measure, install MPI "
                          "and hwloc, and build with -Dmeasure=enabled");
}
