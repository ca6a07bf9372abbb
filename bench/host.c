#include "bench/host.h"

#include <glob.h>
#include <inttypes.h>
#include <limits.h>
#include <net/if.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "transports/sysfs.h"

#define RDMA_DEVICES "/sys/class/infiniband/"

/* The rest of the first line that starts with `prefix`; empty if there is none. */
static void read_field(const char *path, const char *prefix, char *out, size_t size)
{
    out[0] = '\0';
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    char line[PATH_MAX];
    while (fgets(line, sizeof line, file))
        if (strncmp(line, prefix, strlen(prefix)) == 0) {
            *strchrnul(line, '\n') = '\0';
            snprintf(out, size, "%s", line + strlen(prefix));
            break;
        }
    fclose(file);
}

static uint64_t available_memory(void)
{
    char text[64], group[PATH_MAX], path[PATH_MAX + 64];
    read_field("/proc/meminfo", "MemAvailable:", text, sizeof text);
    uint64_t bytes = *text ? strtoull(text, nullptr, 10) * 1024 : UINT64_MAX;

    /* A scheduler's limit may be on any cgroup above ours. "max", for none, reads as 0. */
    read_field("/proc/self/cgroup", "0::", group, sizeof group);
    for (char *end = strchr(group, '\0'); end; end = strrchr(group, '/')) {
        *end = '\0';
        snprintf(path, sizeof path, "/sys/fs/cgroup%s/memory.max", group);
        read_field(path, "", text, sizeof text);
        uint64_t limit = strtoull(text, nullptr, 10);
        if (limit && limit < bytes)
            bytes = limit;
    }
    return bytes;
}

void host_survey(struct host_facts *out)
{
    *out = (struct host_facts){.memory_bytes = available_memory()};
    gethostname(out->name, sizeof out->name - 1);
    read_field("/proc/sys/kernel/random/boot_id", "", out->boot_id, sizeof out->boot_id);
    struct stat network;
    if (stat("/proc/self/ns/net", &network) == 0)
        out->network = network.st_ino;
    /* This fails only where the kernel has more CPUs than the set can hold. */
    if (sched_getaffinity(0, sizeof out->cpus, &out->cpus) != 0)
        memset(&out->cpus, 0xff, sizeof out->cpus);
    const char *granted = getenv("SLURM_GPUS_ON_NODE");
    out->granted_gpus = granted ? (int)strtol(granted, nullptr, 10) : 0;
}

int host_count_accelerators()
{
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    if (visible && !*visible)
        return 0;
    /* PCI's classes: a GPU with no display, and a processing accelerator. */
    enum { CONTROLLER_3D = 0x030200, ACCELERATOR = 0x120000 };
    glob_t functions = sysfs_find("/sys/bus/pci/devices", "*");
    int count = 0;
    for (size_t i = 0; i < functions.gl_pathc; i++) {
        int class = (int)sysfs_number(functions.gl_pathv[i], "class");
        count += class == CONTROLLER_3D || class == ACCELERATOR;
    }
    globfree(&functions);
    return count;
}

/* Slurm 22.05 hides no GPU under --gpu-bind=none, and not every site confines devices. */
bool host_owns(const struct host_facts *host, const struct device *const devices[], int count,
               struct error *error)
{
    if (host->granted_gpus < 1 || count <= host->granted_gpus || devices[0]->kind != MEMORY_CUDA)
        return true;
    return fail(error, ERROR_FAILED,
                "%d GPUs are visible on %s, but Slurm gave the job %d; ask for them with "
                "--gpus-per-node, and leave --gpu-bind and CUDA_VISIBLE_DEVICES to Slurm",
                count, host->name, host->granted_gpus);
}

static void append_name(char *list, size_t size, const char *name)
{
    size_t used = strlen(list);
    if (used + 1 + strlen(name) < size)
        snprintf(list + used, size - used, "%s%s", used ? "," : "", name);
}

/* An interface, an RDMA device, or one's port as in mlx5_0:1. */
static bool nic_exists(const char *name)
{
    char path[NIC_LIST_BYTES + 64];
    const char *colon = strchrnul(name, ':');
    snprintf(path, sizeof path, RDMA_DEVICES "%.*s/ports/%s", (int)(colon - name), name,
             *colon ? colon + 1 : "");
    return (!*colon && if_nametoindex(name)) || (!strchr(name, '/') && access(path, F_OK) == 0);
}

uint64_t host_find_nics(const char *names, char present[NIC_LIST_BYTES])
{
    char copy[NIC_LIST_BYTES], *rest = copy;
    snprintf(copy, sizeof copy, "%s", names);
    present[0] = '\0';
    uint64_t found = 0;
    for (int i = 0; i < MAX_NICS && rest && *rest; i++) {
        const char *name = strsep(&rest, ",");
        if (nic_exists(name)) {
            found |= UINT64_C(1) << i;
            append_name(present, NIC_LIST_BYTES, name);
        }
    }
    return found;
}

void host_list_nics(char *out, size_t size)
{
    out[0] = '\0';
    glob_t rdma;
    if (glob(RDMA_DEVICES "*", 0, nullptr, &rdma) == 0)
        for (size_t i = 0; i < rdma.gl_pathc; i++)
            append_name(out, size, rdma.gl_pathv[i] + strlen(RDMA_DEVICES));
    globfree(&rdma);
    struct if_nameindex *interfaces = if_nameindex();
    if (!interfaces)
        return;
    for (struct if_nameindex *interface = interfaces; interface->if_name; interface++)
        append_name(out, size, interface->if_name);
    if_freenameindex(interfaces);
}
