/* Speaking to the user once, from under a launcher. */
#ifndef MESHBW_CONSOLE_H
#define MESHBW_CONSOLE_H

#include <stdbool.h>

#include "bench/options.h"

/* Keeps files and sockets from taking the place of a standard stream that is closed. */
void console_reserve_descriptors(void);
/* From the environment, without MPI. -1 where there is no launcher. */
int console_launcher_rank(void);
/* Whether what is written to this descriptor ends on a terminal. */
bool console_is_terminal(int fd);
void console_error(const char *text);
/* Prints the error, for `return console_refuse(why)`. */
enum exit_status console_refuse(const char *why);

#endif
