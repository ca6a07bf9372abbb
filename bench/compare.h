/* `meshbw compare`: regressions, and layouts side by side. */
#ifndef MESHBW_COMPARE_COMMAND_H
#define MESHBW_COMPARE_COMMAND_H

#include "bench/options.h"

enum exit_status compare_command(const struct options *options);

#endif
