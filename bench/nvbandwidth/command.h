/* meshbw as nvbandwidth: its flags in, and its output out. */
#ifndef MESHBW_NVBANDWIDTH_COMMAND_H
#define MESHBW_NVBANDWIDTH_COMMAND_H

/* Whether the program has that name, or the first argument is that word. */
bool nvbandwidth_is_called(int argc, char **argv);
/* On every rank. Starts and ends MPI if it measures. Returns the exit status. */
int nvbandwidth_command(int argc, char **argv);

#endif
