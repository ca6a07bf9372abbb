/* The verdict's hosts, as files for a launcher and a scheduler. */
#ifndef MESHBW_HOST_LISTS_H
#define MESHBW_HOST_LISTS_H

#include <stdio.h>

#include "report/run.h"

#define GOOD_FILE "hosts.good"
#define DRAIN_FILE "hosts.drain"

/* An Open MPI hostfile, and a Slurm node name on each line. Errors are left in the stream. */
void host_lists_write_good(FILE *out, const struct run *run);
void host_lists_write_drain(FILE *out, const struct run *run);
/* Adds a note for each list that must leave hosts out, since their names cannot be used. */
void host_lists_note_omissions(struct run *run);

#endif
