/* `meshbw report`: converting a stored run. */
#ifndef MESHBW_REPORT_COMMAND_H
#define MESHBW_REPORT_COMMAND_H

#include "bench/options.h"

enum exit_status report_command(const struct options *options);

#endif
