/* The program where it is built without MPI or hwloc: only the commands on stored runs. */
#include "bench/check.h"
#include "bench/compare.h"
#include "bench/console.h"
#include "bench/report.h"

int main(int argc, char **argv)
{
    static enum exit_status (*const commands[])(const struct options *) = {
        [JOB_CHECK] = check_command,
        [JOB_COMPARE] = compare_command,
        [JOB_REPORT] = report_command};
    console_reserve_descriptors();
    struct options options;
    struct error error;
    if (!options_parse(argc, argv, &options, &error)) {
        console_error(error.text);
        return EXIT_CANNOT_START;
    }
    if (options.help) {
        options_print_help(stdout);
    } else if (options.version) {
        puts("meshbw " MESHBW_VERSION " (check, compare and report only)");
    } else if (options.job < sizeof commands / sizeof *commands && commands[options.job]) {
        return commands[options.job](&options);
    } else {
        console_error("this build has only check, compare and report; to measure, install MPI and "
                      "hwloc, and build with -Dmeasure=enabled");
        return EXIT_CANNOT_START;
    }
    return EXIT_PASS;
}
