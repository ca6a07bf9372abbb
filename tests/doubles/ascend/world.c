#include "tests/doubles/ascend/world.h"

#include "tests/doubles/description.h"

struct world world;

static void read_route(FILE *file, struct route *route)
{
    route->medium = (enum medium)number(file);
    route->damage = (enum damage)number(file);
    route->rate = number(file);
    route->latency = number(file);
}

bool world_load(void)
{
    FILE *file = open_description("ascend", &world.host);
    if (!file)
        return false;
    world.hosts = (int)number(file);
    world.per_host = (int)number(file);
    world.is_a3 = number(file);
    world.roce_is_routed = number(file);
    world.core_share = number(file);
    world.hccl_overhead = number(file);
    read_route(file, &world.to_host);
    for (int src = 0; src < world.hosts * world.per_host; src++) {
        world.npus[src].superpod = (int)number(file);
        world.npus[src].port = (enum port)number(file);
        world.npus[src].quirks = (unsigned)number(file);
        for (int dst = 0; dst < world.hosts * world.per_host; dst++) {
            read_route(file, &world.direct[src][dst]);
            read_route(file, &world.roce[src][dst]);
        }
    }
    fclose(file);
    return true;
}

bool world_roce_joins(int a, int b)
{
    return world.npus[a].port == PORT_UP && world.npus[b].port == PORT_UP &&
           (world.roce_is_routed || world_host_of(a) == world_host_of(b));
}

/* From the top: server, chip, die, device. */
uint32_t world_sdid(int npu)
{
    uint32_t device = npu % world.per_host;
    return (uint32_t)world_host_of(npu) << 22 | device / 2 << 18 | device % 2 << 16 | device;
}
