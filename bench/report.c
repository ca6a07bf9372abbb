#include "bench/report.h"

#include "bench/console.h"

enum exit_status report_command(const struct options *options)
{
    (void)options;
    console_error("report is not built yet");
    return EXIT_CANNOT_START;
}
