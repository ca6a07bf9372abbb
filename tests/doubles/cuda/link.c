#include "link.h"

#include <math.h>

static bool are_peers(int src, int dst)
{
    return src != dst && src != HOST && dst != HOST;
}

static double run_seconds(void)
{
    return seconds_since(&world.shared->first_transfer_ns);
}

enum link_fault fault_between(int src, int dst)
{
    if (!are_peers(src, dst))
        return LINK_HEALTHY;
    const struct link *link = link_between(src, dst);
    double now = run_seconds();
    return now >= link->fault_start && now < link->fault_end ? link->fault : LINK_HEALTHY;
}

bool link_stops(int src, int dst, struct outcome *out)
{
    enum link_fault fault =
        gpu_is_lost(src) || gpu_is_lost(dst) ? LINK_ERROR : fault_between(src, dst);
    *out = (struct outcome){
        .blocked = fault == LINK_HANG,
        .error = fault == LINK_ERROR ? CUDA_ERROR_NVLINK_UNCORRECTABLE : CUDA_SUCCESS,
    };
    if (fault == LINK_HANG || fault == LINK_ERROR)
        return true;
    if (are_peers(src, dst)) {
        world.shared->transfers[src]++;
        world.shared->transfers[dst]++;
    }
    return false;
}

bool link_corrupts_once(int src, int dst)
{
    return fault_between(src, dst) == LINK_CORRUPT_ONCE &&
           !atomic_exchange(&world.shared->corrupted_once[src][dst], true);
}

bool link_drops(int src, int dst)
{
    static bool used[MAX_GPUS][MAX_GPUS];
    enum link_fault fault = fault_between(src, dst);
    if (fault != LINK_STALE || used[src][dst])
        return fault == LINK_DROP || fault == LINK_STALE;
    used[src][dst] = true;
    return false;
}

static enum route route_of(int driver, int src, int dst, bool cached)
{
    if (src == HOST)
        return ROUTE_HOST_TO_DEVICE;
    if (dst == HOST)
        return ROUTE_DEVICE_TO_HOST;
    if (src == driver && dst == driver)
        return cached ? ROUTE_CACHED : ROUTE_LOCAL;
    return src == driver ? ROUTE_WRITE : ROUTE_READ;
}

static double fade_of(int gpu)
{
    return run_seconds() >= world.gpu[gpu].fade_start ? world.gpu[gpu].fade_factor : 1;
}

static double speed_between(int src, int dst)
{
    if (!are_peers(src, dst))
        return 1;
    return link_between(src, dst)->speed * fmin(fade_of(src), fade_of(dst));
}

static double share_between(int src, int dst)
{
    if (are_peers(src, dst))
        return link_between(src, dst)->share;
    return src == dst ? 1 : world.gpu[src == HOST ? dst : src].host_share;
}

static bool is_behind_uplink(int gpu)
{
    return gpu >= world.uplink_first && gpu <= world.uplink_last;
}

/*
 * Real time on a busy CPU says nothing of overlap, so a flow counts as running from its first
 * transfer until its destination is checked.
 */
static double uplink_ns(int src, int dst, size_t bytes)
{
    if (!are_peers(src, dst) || !is_behind_uplink(src) || is_behind_uplink(dst))
        return 0;
    world.shared->fed_by_uplink[dst] = true;
    int flows = 0;
    for (int gpu = 0; gpu < world.gpus; gpu++)
        flows += world.shared->fed_by_uplink[gpu];
    return (double)bytes * flows / world.uplink_bytes_per_ns;
}

void end_flow_into(int gpu)
{
    world.shared->fed_by_uplink[gpu] = false;
}

double transfer_ns(int driver, enum engine engine, int src, int dst, size_t bytes, bool cached)
{
    double rate = world.routes[route_of(driver, src, dst, cached)].bytes_per_ns[engine];
    double ns = (double)bytes / rate + (engine == ENGINE_CE ? world.copy_overhead_ns : 0);
    return fmax(ns / speed_between(src, dst) / share_between(src, dst), uplink_ns(src, dst, bytes));
}

double load_ns(int driver, int src, bool cached)
{
    return world.routes[route_of(driver, src, driver, cached)].load_ns / speed_between(src, driver);
}
