#include "bench/topo/sockets.h"

#include <sys/param.h>

#include "bench/topo/load.h"
#include "report/alloc.h"

/* A machine with no packages is one socket. */
static hwloc_obj_t next_socket(hwloc_topology_t topology, hwloc_obj_t previous)
{
    if (hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_PACKAGE) > 0)
        return hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_PACKAGE, previous);
    return previous ? nullptr : hwloc_get_root_obj(topology);
}

/*
 * An export from inside a cgroup drops cores, but its package's complete set keeps their threads.
 * Offline threads, which Slurm does not count, are in the machine's complete set alone.
 */
static int count_cores(hwloc_topology_t topology, hwloc_obj_t socket)
{
    int listed = 0, listed_threads = 0, threads_each = 1;
    for (hwloc_obj_t core = nullptr;
         (core = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_CORE, core));) {
        int threads = hwloc_bitmap_weight(core->complete_cpuset);
        threads_each = MAX(threads_each, threads);
        if (hwloc_obj_is_in_subtree(topology, core, socket)) {
            listed++;
            listed_threads += threads;
        }
    }
    int dropped_threads = hwloc_bitmap_weight(socket->complete_cpuset) - listed_threads;
    return listed + (socket->parent && dropped_threads > 0 ? dropped_threads / threads_each : 0);
}

hwloc_bitmap_t sockets_cores_near(const struct machine *machine, hwloc_const_cpuset_t cpus)
{
    hwloc_bitmap_t cores = allocated(hwloc_bitmap_alloc());
    int first = 0;
    for (hwloc_obj_t socket = nullptr; (socket = next_socket(machine->topology, socket));) {
        int count = count_cores(machine->topology, socket);
        if (count && hwloc_bitmap_intersects(socket->complete_cpuset, cpus))
            hwloc_bitmap_set_range(cores, first, first + count - 1);
        first += count;
    }
    return cores;
}

hwloc_bitmap_t sockets_all_cores(const struct machine *machine)
{
    return sockets_cores_near(machine, hwloc_topology_get_complete_cpuset(machine->topology));
}

static int count_all_cores(const struct machine *machine)
{
    hwloc_bitmap_t all = sockets_all_cores(machine);
    int count = hwloc_bitmap_weight(all);
    hwloc_bitmap_free(all);
    return count;
}

bool sockets_can_number(const struct machine *machine, json_t *notes, char why[WHY_BYTES])
{
    int listed = hwloc_get_nbobjs_by_type(machine->topology, HWLOC_OBJ_CORE);
    if (listed < 1)
        return explain(why,
                       "%s has no Core objects, so Slurm's core numbers cannot be worked out; "
                       "export the machine whole, with " EXPORT_COMMAND,
                       machine->file ? machine->file : "hwloc's view of this machine");
    int count = count_all_cores(machine);
    if (count != listed)
        add_note(notes,
                 "the XML lists %d cores, but its sockets hold %d: lstopo's cgroup hid the rest. "
                 "Slurm counts all %d, and so do the numbers here; 'slurmd -C' confirms the count",
                 listed, count, count);
    return true;
}

hwloc_bitmap_t sockets_part_near(const struct machine *machine, const struct gpu *gpu)
{
    hwloc_topology_t topology = machine->topology;
    hwloc_obj_t home = gpu->part.home;
    hwloc_obj_t socket = hwloc_get_ancestor_obj_by_type(topology, HWLOC_OBJ_PACKAGE, home);
    /* Where cores were dropped, the places of the others within their socket are unknown. */
    if (!socket || hwloc_bitmap_isequal(home->cpuset, socket->cpuset) ||
        count_all_cores(machine) != hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_CORE))
        return nullptr;
    hwloc_bitmap_t cores = allocated(hwloc_bitmap_alloc());
    for (hwloc_obj_t core = nullptr; (core = hwloc_get_next_obj_inside_cpuset_by_type(
                                          topology, home->cpuset, HWLOC_OBJ_CORE, core));)
        hwloc_bitmap_set(cores, core->logical_index);
    return cores;
}

bool sockets_are_whole(const struct machine *machine, hwloc_const_bitmap_t cores)
{
    bool whole = hwloc_bitmap_weight(cores) == count_all_cores(machine);
    for (hwloc_obj_t socket = nullptr;
         !whole && (socket = next_socket(machine->topology, socket));) {
        hwloc_bitmap_t own = sockets_cores_near(machine, socket->complete_cpuset);
        whole = hwloc_bitmap_isequal(cores, own);
        hwloc_bitmap_free(own);
    }
    return whole;
}
