/*
 * Naming the path that UCX chose. Only ucp_ep_print_info() tells which lanes carry data, in lines
 * such as:   lane[0]:  1:tcp/eth0.0 md[1]   -> md[1]/tcp/sysdev[255] rma_bw#0 am am_bw#0
 */
#include <string.h>

#include "transports/ucx/route.h"

static const struct {
    const char *prefix, *path;
    bool reaches_device; /* without a copy through the host */
} lane_kinds[] = {
    {"posix/", "shm", false}, {"sysv/", "shm", false},         {"xpmem/", "shm", false},
    {"cma/", "shm", false},   {"knem/", "shm", false},         {"tcp/", "tcp", false},
    {"rc_", "rdma", true},    {"dc_", "rdma", true},           {"ud_", "rdma", false},
    {"srd/", "rdma", true},   {"cuda_ipc/", "cuda_ipc", true},
};
enum { KIND_COUNT = sizeof lane_kinds / sizeof *lane_kinds };

static void add_once(char *list, size_t size, const char *separator, const char *name)
{
    size_t used = strlen(list), length = strlen(name);
    for (const char *at = list; (at = strstr(at, name)); at++)
        if (at[length] == '\0' || at[length] == *separator)
            return;
    snprintf(list + used, size - used, "%s%s", used ? separator : "", name);
}

/* Lanes for wire-up or keep-alive alone carry none. A lane with no role listed is for puts. */
static bool carries_data(const char *line)
{
    return strstr(line, " rma_bw#") || strstr(line, " am") ||
           !(strstr(line, " keepalive") || strstr(line, " wireup"));
}

void ucx_read_route(const char *info, bool device_memory, struct route *out)
{
    bool reaches_device = false;
    for (const char *at = info; (at = strstr(at, "lane[")); at++) {
        char line[256], lane[64];
        snprintf(line, sizeof line, "%.*s", (int)strcspn(at, "\n"), at);
        if (sscanf(line, "lane[%*[0-9]]: %*[0-9]:%63s", lane) != 1 || !carries_data(line))
            continue;
        char *path_index = strrchr(lane, '.');
        if (path_index)
            *path_index = '\0';
        int kind = 0;
        while (kind < KIND_COUNT && strstr(lane, lane_kinds[kind].prefix) != lane)
            kind++;
        /* These two serve device memory alone. */
        if (strstr(lane, "cuda_copy/") == lane || (!device_memory && strstr(lane, "cuda_ipc/")))
            continue;
        reaches_device |= kind < KIND_COUNT && lane_kinds[kind].reaches_device;
        add_once(out->path, sizeof out->path, "+",
                 kind < KIND_COUNT ? lane_kinds[kind].path : "other");
        add_once(out->detail, sizeof out->detail - 34, " ", lane);
    }
    /* Such a lane is not proof: UCX falls back to copies where it cannot register the memory. */
    if (device_memory)
        route_remark(out, reaches_device ? "UCX may stage it in host memory"
                                         : "through host memory, by UCX");
}
