/*
 * Slurm's numbering: cores count from 0, socket after socket, whatever the operating system calls
 * their threads. slurmd counts the cores that a cgroup hides, too.
 */
#ifndef MESHBW_TOPO_SOCKETS_H
#define MESHBW_TOPO_SOCKETS_H

#include "bench/topo/machine.h"

/* Fails where hwloc lists no cores. Adds a note where the numbers are not those of `lstopo -l`. */
bool sockets_can_number(const struct machine *machine, json_t *notes, char why[WHY_BYTES]);

/* The cores of every socket that has one of these CPUs. The caller frees each result here. */
hwloc_bitmap_t sockets_cores_near(const struct machine *machine, hwloc_const_cpuset_t cpus);
hwloc_bitmap_t sockets_all_cores(const struct machine *machine);
/* The cores of the GPU's own NUMA node where that is only a part of a socket, and else NULL. */
hwloc_bitmap_t sockets_part_near(const struct machine *machine, const struct gpu *gpu);
/* Whether these cores are one whole socket, or all: what Slurm takes since 24.05.5. */
bool sockets_are_whole(const struct machine *machine, hwloc_const_bitmap_t cores);

#endif
