/* What every build can do: the help, and the commands on stored runs. */
#ifndef MESHBW_STORED_COMMANDS_H
#define MESHBW_STORED_COMMANDS_H

#include "bench/options.h"

/* False, with nothing done, if the options ask for something else. */
bool stored_commands_run(const struct options *options, const char *version,
                         enum exit_status *status);

#endif
