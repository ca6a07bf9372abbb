#include "bench/topo/topo.h"

#include "bench/console.h"

enum exit_status topo_command(const struct options *options)
{
    (void)options;
    console_error("this build has no topo command");
    return EXIT_CANNOT_START;
}
