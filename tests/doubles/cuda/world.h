/* The modelled cluster, as the runner describes it, and the state that its processes share. */
#ifndef MESHBW_DOUBLE_WORLD_H
#define MESHBW_DOUBLE_WORLD_H

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

enum {
    MAX_GPUS = 144,
    MAX_TENANTS = 64, /* processes with memory on one GPU */
    HOST = -1,        /* in place of a GPU's number: host memory */
    UUID_BYTES = 16,
    UUID_TEXT_BYTES = 41,
};

enum engine { ENGINE_CE, ENGINE_SM, ENGINE_TMA, ENGINE_COUNT };

enum route {
    ROUTE_READ,
    ROUTE_WRITE,
    ROUTE_HOST_TO_DEVICE,
    ROUTE_DEVICE_TO_HOST,
    ROUTE_LOCAL,
    ROUTE_CACHED,
    ROUTE_COUNT,
};

enum link_fault {
    LINK_HEALTHY,
    LINK_CORRUPT,
    LINK_DROP,
    LINK_STALE,
    LINK_HANG,
    LINK_ERROR,
    LINK_MISPLACE,
    LINK_WRONG_PEER,
    LINK_CORRUPT_ONCE,
};

enum gpu_flag {
    GPU_NO_CONTEXT = 1 << 0,
    GPU_EXCLUSIVE = 1 << 1,
    GPU_MISSING = 1 << 2,
    GPU_THROTTLED = 1 << 3,
    GPU_LINK_ERRORS = 1 << 4,
    GPU_UNREGISTERED = 1 << 5,
    GPU_HIDDEN_USERS = 1 << 6,
    GPU_OTHER_CLIQUE = 1 << 7,
    GPU_NO_CHANNEL = 1 << 8,
    GPU_NO_DAEMON = 1 << 9,
    GPU_OLD_DRIVER = 1 << 10,
    GPU_OLD_FIRMWARE = 1 << 11,
    GPU_SLOW_SLOT = 1 << 12,
    GPU_NO_MULTICAST = 1 << 13,
    GPU_NO_EGM = 1 << 14,
};

struct route_speed {
    double bytes_per_ns[ENGINE_COUNT];
    double load_ns;
};

struct link {
    double speed; /* relative to the route's */
    double share; /* of its lanes that work */
    enum link_fault fault;
    double fault_start, fault_end; /* on the run's clock */
};
static_assert(sizeof(struct link) == 40, "LINK_RECORD in models.py writes these");

/* A time or a count that never comes is infinite. */
struct gpu {
    int domain;
    double host_share;
    uint64_t free_bytes; /* before our own allocations */
    double lost_after;   /* transfers */
    int lost_links, pcie_width;
    double fade_factor, fade_start;
    double busy_seconds;
    unsigned flags;
};

struct busy_time {
    _Atomic uint64_t transfer_ns, other_ns;
};

struct tenant {
    _Atomic int pid;
    _Atomic int64_t bytes;
};

struct shared {
    struct busy_time busy[MAX_GPUS]; /* first, for the runner */
    _Atomic uint64_t stamps_issued;
    _Atomic bool fed_by_uplink[MAX_GPUS]; /* by destination */
    _Atomic bool flowing[MAX_GPUS][MAX_GPUS];
    _Atomic bool multicasting[MAX_GPUS];
    struct tenant tenants[MAX_GPUS][MAX_TENANTS];
    _Atomic uint64_t first_transfer_ns, first_asked_ns; /* real time; 0 before it */
    _Atomic uint64_t transfers[MAX_GPUS];               /* to or from a peer */
    _Atomic uint64_t last_fill_key[MAX_GPUS];
    _Atomic bool corrupted_once[MAX_GPUS][MAX_GPUS];
};

/* GPUs are numbered across the whole cluster. */
struct world {
    int host; /* of this process */
    char gpu_name[64];
    int gpus, gpus_per_host, major, minor, nvlinks, pcie_generation, c2c_links;
    uint64_t memory_bytes, l2_bytes;
    bool multinode, imex;
    bool direct; /* NVLinks go straight to the other GPUs, in turn */
    int link_mbps, sms, cores, sm_mhz, memory_mhz, memory_bus_bits;
    double copy_overhead_ns, noise;
    double saturating_blocks[ENGINE_COUNT];
    int uplink_first, uplink_last;
    double uplink_bytes_per_ns;
    struct route_speed routes[ROUTE_COUNT];
    struct gpu gpu[MAX_GPUS];
    const struct link *links;
    struct shared *shared;
};

extern struct world world;

/* False outside the runner. */
bool world_load(void);

static inline const struct link *link_between(int src, int dst)
{
    return &world.links[src * world.gpus + dst];
}

static inline int host_of(int gpu)
{
    return gpu / world.gpus_per_host;
}

/* The GPU with this index on the process's host. */
static inline int gpu_of_host(int index)
{
    return world.host * world.gpus_per_host + index;
}

static inline int pci_bus_of(int gpu)
{
    return 0x18 + gpu % world.gpus_per_host;
}

/* Each CPU has two GPUs. */
static inline int numa_node_of(int gpu)
{
    return gpu % world.gpus_per_host / 2;
}

static inline bool gpu_has(int gpu, enum gpu_flag flag)
{
    return world.gpu[gpu].flags & flag;
}

/* For a fault of this process's whole host, which is planted in any of its GPUs. */
static inline bool host_has(enum gpu_flag flag)
{
    for (int i = 0; i < world.gpus_per_host; i++)
        if (gpu_has(gpu_of_host(i), flag))
            return true;
    return false;
}

static inline bool gpu_has_multicast(int gpu)
{
    return world.major >= 9 && world.nvlinks && !world.direct && !gpu_has(gpu, GPU_NO_MULTICAST);
}

static inline bool gpu_has_egm(int gpu)
{
    return world.c2c_links && !gpu_has(gpu, GPU_NO_EGM);
}

/* It has fallen off the bus. */
static inline bool gpu_is_lost(int gpu)
{
    return gpu != HOST && (double)world.shared->transfers[gpu] >= world.gpu[gpu].lost_after;
}

uint64_t real_clock_ns(void);
/* Since the first call with this `start`, in any process. */
double seconds_since(_Atomic uint64_t *start);
/* Another job uses it. That job's time runs from the first such question. */
bool gpu_is_busy(int gpu);

void gpu_uuid(int gpu, unsigned char out[UUID_BYTES]);
void gpu_uuid_text(int gpu, char out[UUID_TEXT_BYTES]);

/* Memory returns to the GPU when the process that holds it dies. */
uint64_t gpu_free_bytes(int gpu);
/* Returns how many processes hold its memory. */
int gpu_tenants(int gpu, int pids[MAX_TENANTS]);
bool gpu_take_memory(int gpu, uint64_t bytes);
void gpu_return_memory(int gpu, uint64_t bytes);

#pragma GCC visibility pop

#endif
