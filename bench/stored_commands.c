#include "bench/stored_commands.h"

#include "bench/check.h"
#include "bench/compare.h"
#include "bench/report.h"

bool stored_commands_run(const struct options *options, const char *version,
                         enum exit_status *status)
{
    *status = EXIT_PASS;
    if (options->help)
        options_print_help(stdout);
    else if (options->version)
        printf("meshbw %s\n", version);
    else if (options->job == JOB_CHECK)
        *status = check_command(options);
    else if (options->job == JOB_COMPARE)
        *status = compare_command(options);
    else if (options->job == JOB_REPORT)
        *status = report_command(options);
    else
        return false;
    return true;
}
