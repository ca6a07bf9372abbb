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

/* The driver's own host memory is HOST, whichever call made it. */
static int end_of(const struct view *view, int driver)
{
    return view->in_host && view->gpu == driver ? HOST : view->gpu;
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
    int own = src == HOST ? dst : src;
    if (!are_peers(src, dst))
        return own == HOST ? 1 : link_between(own, own)->speed;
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

void end_flows_of(int gpu)
{
    world.shared->multicasting[gpu] = false;
    for (int peer = 0; peer < world.gpus; peer++)
        world.shared->flowing[gpu][peer] = world.shared->flowing[peer][gpu] = false;
}

/* A flow gets an equal part of the busier of its two ports. */
static int flows_sharing(int src, int dst)
{
    int out = 0, in = 0;
    for (int gpu = 0; gpu < world.gpus; gpu++) {
        out += gpu == dst || world.shared->flowing[src][gpu];
        in += gpu == src || world.shared->flowing[gpu][dst];
    }
    return out > in ? out : in;
}

static double rate_of(enum route route, struct mover mover)
{
    return world.routes[route].bytes_per_ns[mover.engine];
}

/* By how much too few blocks, or other flows, lengthen a transfer. */
static double stretch(struct mover mover, int flows)
{
    return fmax(flows, mover.blocks ? world.saturating_blocks[mover.engine] / mover.blocks : 1);
}

double transfer_ns(struct mover mover, const struct view *to, const struct view *from, size_t bytes,
                   bool cached)
{
    bool between_peers = are_peers(from->gpu, to->gpu);
    int src = between_peers ? from->gpu : end_of(from, mover.gpu);
    int dst = between_peers ? to->gpu : end_of(to, mover.gpu);
    double rate = rate_of(route_of(mover.gpu, src, dst, cached), mover);
    if (from->in_host)
        rate = fmin(rate, rate_of(ROUTE_HOST_TO_DEVICE, mover));
    if (to->in_host)
        rate = fmin(rate, rate_of(ROUTE_DEVICE_TO_HOST, mover));
    /* No GPU fills or checks for a flow between two hosts' memory, so its end would not be seen. */
    bool counts = between_peers && !(from->in_host && to->in_host);
    if (counts)
        world.shared->flowing[src][dst] = true;

    double ns = (double)bytes / rate + (mover.engine == ENGINE_CE ? world.copy_overhead_ns : 0);
    ns *= stretch(mover, counts ? flows_sharing(src, dst) : 1);
    return fmax(ns / speed_between(src, dst) / share_between(src, dst), uplink_ns(src, dst, bytes));
}

/* The slowest link sets the pace, and every member's port carries all senders' data. */
double multicast_ns(struct mover mover, const struct view *members, int count, bool inwards,
                    size_t bytes)
{
    world.shared->multicasting[mover.gpu] = true;
    double speed = count > 1 ? INFINITY : 1;
    int senders = 0;
    for (const struct view *member = members; member < members + count; member++) {
        int src = inwards ? member->gpu : mover.gpu, dst = inwards ? mover.gpu : member->gpu;
        senders += world.shared->multicasting[member->gpu];
        if (src != dst)
            speed = fmin(speed, speed_between(src, dst) * share_between(src, dst));
    }
    return (double)bytes / rate_of(inwards ? ROUTE_READ : ROUTE_WRITE, mover) / speed *
           stretch(mover, senders);
}

double load_ns(int driver, const struct view *from, bool cached)
{
    int src = end_of(from, driver);
    return world.routes[route_of(driver, src, driver, cached)].load_ns / speed_between(src, driver);
}
