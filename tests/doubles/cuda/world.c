#include "world.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "tests/doubles/description.h"

struct world world;

static void read_machine(FILE *file)
{
    if (fscanf(file, "%63[^\n]", world.gpu_name) != 1)
        abort();
    world.gpus = (int)number(file);
    world.gpus_per_host = (int)number(file);
    world.major = (int)number(file);
    world.minor = (int)number(file);
    world.memory_bytes = (uint64_t)number(file);
    world.l2_bytes = (uint64_t)number(file);
    world.nvlinks = (int)number(file);
    world.multinode = number(file) != 0;
    world.imex = number(file) != 0 && world.multinode;
    world.pcie_generation = (int)number(file);
    world.c2c_links = (int)number(file);
    world.direct = number(file) != 0;
    world.link_mbps = (int)number(file);
    world.cores = (int)number(file);
    world.sm_mhz = (int)number(file);
    world.memory_mhz = (int)number(file);
    world.memory_bus_bits = (int)number(file);
    world.copy_overhead_ns = number(file);
    world.uplink_first = (int)number(file);
    world.uplink_last = (int)number(file);
    world.uplink_bytes_per_ns = number(file);
    world.sms = (int)number(file);
    world.noise = number(file);
    for (int engine = 0; engine < ENGINE_COUNT; engine++)
        world.saturating_blocks[engine] = number(file);
    for (int route = 0; route < ROUTE_COUNT; route++) {
        for (int engine = 0; engine < ENGINE_COUNT; engine++)
            world.routes[route].bytes_per_ns[engine] = number(file);
        world.routes[route].load_ns = number(file);
    }
}

static void read_gpu(FILE *file, struct gpu *gpu)
{
    gpu->domain = (int)number(file);
    gpu->host_share = number(file);
    double free_bytes = number(file) * (1 << 20);
    gpu->free_bytes = isinf(free_bytes) ? world.memory_bytes : (uint64_t)free_bytes;
    gpu->lost_after = number(file);
    gpu->lost_links = (int)number(file);
    gpu->pcie_width = (int)number(file);
    gpu->fade_factor = number(file);
    gpu->fade_start = number(file);
    gpu->busy_seconds = number(file);
    gpu->flags = (unsigned)number(file);
}

bool world_load(void)
{
    if (world.shared)
        return true;
    FILE *file = open_description("model", &world.host);
    if (!file)
        return false;
    read_machine(file);
    for (int gpu = 0; gpu < world.gpus; gpu++)
        read_gpu(file, &world.gpu[gpu]);
    fclose(file);
    world.links = map_shared("links", (size_t)world.gpus * world.gpus * sizeof *world.links);
    if (!world.links)
        return false;
    world.shared = map_shared("shared", sizeof *world.shared);
    return world.shared != nullptr;
}

uint64_t real_clock_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

double seconds_since(_Atomic uint64_t *start)
{
    if (!*start)
        atomic_compare_exchange_strong(start, &(uint64_t){0}, real_clock_ns());
    uint64_t start_ns = *start;
    return (double)(real_clock_ns() - start_ns) / 1e9;
}

bool gpu_is_busy(int gpu)
{
    return seconds_since(&world.shared->first_asked_ns) < world.gpu[gpu].busy_seconds;
}

/* UUIDs sort in another order than GPUs do, as real ones may. */
void gpu_uuid(int gpu, unsigned char out[UUID_BYTES])
{
    for (int i = 0; i < UUID_BYTES; i++)
        out[i] = (unsigned char)((gpu + 1) * (157 + 2 * i) + 41 * i);
}

void gpu_uuid_text(int gpu, char out[UUID_TEXT_BYTES])
{
    unsigned char uuid[UUID_BYTES];
    gpu_uuid(gpu, uuid);
    int length = snprintf(out, UUID_TEXT_BYTES, "GPU");
    for (int i = 0; i < UUID_BYTES; i++) {
        bool starts_group = i == 0 || i == 4 || i == 6 || i == 8 || i == 10;
        length += snprintf(out + length, UUID_TEXT_BYTES - length, "%s%02x",
                           starts_group ? "-" : "", uuid[i]);
    }
}

static bool is_alive(int pid)
{
    return pid != 0 && (kill(pid, 0) == 0 || errno != ESRCH);
}

static struct tenant *own_tenancy(int gpu)
{
    struct tenant *tenants = world.shared->tenants[gpu];
    int self = getpid();
    for (int i = 0; i < MAX_TENANTS; i++)
        if (tenants[i].pid == self)
            return &tenants[i];
    for (int i = 0; i < MAX_TENANTS; i++) {
        int pid = tenants[i].pid;
        if (!is_alive(pid) && atomic_compare_exchange_strong(&tenants[i].pid, &pid, self)) {
            tenants[i].bytes = 0;
            return &tenants[i];
        }
    }
    return nullptr;
}

uint64_t gpu_free_bytes(int gpu)
{
    const struct tenant *tenants = world.shared->tenants[gpu];
    int64_t bytes = (int64_t)world.gpu[gpu].free_bytes;
    for (int i = 0; i < MAX_TENANTS; i++)
        if (is_alive(tenants[i].pid))
            bytes -= tenants[i].bytes;
    return bytes > 0 ? (uint64_t)bytes : 0;
}

int gpu_tenants(int gpu, int pids[MAX_TENANTS])
{
    const struct tenant *tenants = world.shared->tenants[gpu];
    int count = 0;
    for (int i = 0; i < MAX_TENANTS; i++)
        if (tenants[i].bytes > 0 && is_alive(tenants[i].pid))
            pids[count++] = tenants[i].pid;
    return count;
}

bool gpu_take_memory(int gpu, uint64_t bytes)
{
    struct tenant *tenant = own_tenancy(gpu);
    if (!tenant || bytes > gpu_free_bytes(gpu))
        return false;
    tenant->bytes += (int64_t)bytes;
    return true;
}

void gpu_return_memory(int gpu, uint64_t bytes)
{
    struct tenant *tenant = own_tenancy(gpu);
    if (tenant)
        tenant->bytes -= (int64_t)bytes;
}
