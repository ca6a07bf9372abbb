/* The program where it is built without MPI or hwloc: only the commands on stored runs. */
#include "bench/console.h"
#include "bench/stored_commands.h"

int main(int argc, char **argv)
{
    console_reserve_descriptors();
    struct options options;
    struct error error;
    if (!options_parse(argc, argv, &options, &error)) {
        console_error(error.text);
        return EXIT_CANNOT_START;
    }
    enum exit_status status;
    if (stored_commands_run(&options, MESHBW_VERSION " (check, compare and report only)", &status))
        return status;
    console_error("this build has only check, compare and report; to measure, install MPI and "
                  "hwloc, and build with -Dmeasure=enabled");
    return EXIT_CANNOT_START;
}
