#include "bench/check.h"

#include "bench/console.h"

enum exit_status check_command(const struct options *options)
{
    (void)options;
    console_error("this build has no check command");
    return EXIT_CANNOT_START;
}
