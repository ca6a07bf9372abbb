/* `meshbw check`: judging a stored run. */
#ifndef MESHBW_CHECK_H
#define MESHBW_CHECK_H

#include "bench/options.h"

enum exit_status check_command(const struct options *options);

#endif
