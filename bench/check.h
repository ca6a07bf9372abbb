/* `meshbw check`: judging a stored run. */
#ifndef MESHBW_CHECK_H
#define MESHBW_CHECK_H

#include "bench/options.h"

/* The run that the command line names, with its criteria. NULL sets `why`. */
struct run *check_load(const struct options *options, char why[WHY_BYTES]);
enum exit_status check_command(const struct options *options);

#endif
