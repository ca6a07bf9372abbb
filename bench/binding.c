#include "bench/binding.h"

#include <hwloc.h>
#include <hwloc/linux.h>
#include <stdio.h>

static uint64_t largest_cache(hwloc_topology_t topology)
{
    uint64_t bytes = 0;
    for (int type = HWLOC_OBJ_L1CACHE; type <= HWLOC_OBJ_L5CACHE; type++)
        for (hwloc_obj_t cache = nullptr;
             (cache = hwloc_get_next_obj_by_type(topology, type, cache));)
            if (cache->attr->cache.size > bytes)
                bytes = cache->attr->cache.size;
    return bytes;
}

static void bind_near(hwloc_topology_t topology, hwloc_const_cpuset_t near,
                      hwloc_const_cpuset_t allowed, int scope, struct binding *out)
{
    hwloc_bitmap_t set = hwloc_bitmap_alloc();
    hwloc_bitmap_and(set, allowed, near);
    out->far = hwloc_bitmap_iszero(set);
    if (!out->far)
        hwloc_set_cpubind(topology, set, scope);

    /* A GPU's own memory can be a NUMA node of the same cores; it comes after theirs. */
    hwloc_bitmap_zero(set);
    hwloc_bitmap_t covered = hwloc_bitmap_alloc();
    for (hwloc_obj_t node = nullptr;
         (node = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_NUMANODE, node));)
        if (hwloc_bitmap_intersects(node->cpuset, near) &&
            !hwloc_bitmap_isincluded(node->cpuset, covered)) {
            hwloc_bitmap_set(set, node->os_index);
            hwloc_bitmap_or(covered, covered, node->cpuset);
        }
    if (hwloc_set_membind(topology, set, HWLOC_MEMBIND_BIND,
                          HWLOC_MEMBIND_THREAD | HWLOC_MEMBIND_BYNODESET) == 0)
        hwloc_bitmap_list_snprintf(out->memory, sizeof out->memory, set);
    hwloc_bitmap_free(covered);
    hwloc_bitmap_free(set);
}

/* From sysfs: hwloc's PCI discovery reads every device of the host, under one kernel lock. */
static bool find_near_cpus(const char *pci, hwloc_cpuset_t out)
{
    char path[96];
    snprintf(path, sizeof path, "/sys/bus/pci/devices/%s/local_cpus", pci);
    return hwloc_linux_read_path_as_cpumask(path, out) == 0 && !hwloc_bitmap_iszero(out);
}

void binding_apply(const char *pci, bool this_thread_only, struct binding *out)
{
    *out = (struct binding){0};
    hwloc_topology_t topology;
    if (hwloc_topology_init(&topology) != 0)
        return;
    /* The x86 component visits every core, including those that other workers are using. */
    hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    hwloc_bitmap_t cpus = hwloc_bitmap_alloc(), near = hwloc_bitmap_alloc();
    if (hwloc_topology_load(topology) == 0 &&
        hwloc_get_cpubind(topology, cpus, HWLOC_CPUBIND_THREAD) == 0) {
        out->cache_bytes = largest_cache(topology);
        if (pci && find_near_cpus(pci, near))
            bind_near(topology, near, cpus,
                      this_thread_only ? HWLOC_CPUBIND_THREAD : HWLOC_CPUBIND_PROCESS, out);
        hwloc_get_cpubind(topology, cpus, HWLOC_CPUBIND_THREAD);
        hwloc_bitmap_list_snprintf(out->cpus, sizeof out->cpus, cpus);
    }
    hwloc_bitmap_free(near);
    hwloc_bitmap_free(cpus);
    hwloc_topology_destroy(topology);
}

bool binding_take_half(bool odd, cpu_set_t *before)
{
    if (sched_getaffinity(0, sizeof *before, before) != 0)
        return false;
    cpu_set_t half = *before;
    for (int cpu = !odd; cpu < CPU_SETSIZE; cpu += 2)
        CPU_CLR(cpu, &half);
    return sched_setaffinity(0, sizeof half, &half) == 0;
}
