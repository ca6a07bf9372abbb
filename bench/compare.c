#include "bench/compare.h"

#include "bench/console.h"

enum exit_status compare_command(const struct options *options)
{
    (void)options;
    console_error("compare is not built yet");
    return EXIT_CANNOT_START;
}
