/* Speaking to the user once, from under a launcher. */
#ifndef MESHBW_CONSOLE_H
#define MESHBW_CONSOLE_H

#include <stdio.h>

#include "bench/options.h"

/* Keeps files and sockets from taking the place of a standard stream that is closed. */
void console_reserve_descriptors(void);
/* Sends to standard error what `stdout` gets, and returns a stream to where that went before. */
FILE *console_divert_output(void);

/* What the environment says, without MPI. */
struct launch {
    int rank, size;  /* -1 where it does not say */
    bool offers_mpi; /* unlike srun --mpi=none, whose tasks each speak for themselves */
    bool is_hydra;   /* MPICH's mpiexec */
};

struct launch console_launch(void);
/* -1 where there is no launcher that offers MPI. */
int console_launcher_rank(void);
/* Whether what is written to this descriptor ends on a terminal. */
bool console_is_terminal(int fd);
void console_error(const char *text);
/* Prints the error, for `return console_refuse(why)`. */
enum exit_status console_refuse(const char *why);

#endif
