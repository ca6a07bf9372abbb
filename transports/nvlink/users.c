/* A display server is no compute process, so NVML leaves it out of these lists. */
#include "transports/nvlink/users.h"

#include <unistd.h>

#include "transports/sysfs.h"

enum {
    MAX_PROCESSES = 256,
    BUSY_PERCENT = 50, /* far above what drawing a desktop takes */
};

struct process {
    char name[16]; /* as the kernel shortens it */
    long parent;
};

/* Zeroed for a process that this one cannot see. */
static struct process process_of(long pid)
{
    struct process process = {0};
    char folder[32], status[128];
    snprintf(folder, sizeof folder, "/proc/%ld", pid);
    sysfs_text(folder, "comm", process.name, sizeof process.name);
    sysfs_text(folder, "stat", status, sizeof status);
    const char *after_name = strrchr(status, ')');
    if (after_name && strlen(after_name) > strlen(") S "))
        process.parent = strtol(after_name + strlen(") S "), nullptr, 10);
    return process;
}

static bool runs_this_program(long pid)
{
    char path[32], theirs[PATH_MAX], ours[PATH_MAX];
    snprintf(path, sizeof path, "/proc/%ld/exe", pid);
    return realpath(path, theirs) && realpath("/proc/self/exe", ours) && strcmp(theirs, ours) == 0;
}

/*
 * An idle MPS server keeps a context. So may this job's ranks, whose MPI can make one as it starts:
 * they are children of one launcher, and this process is a rank or a rank's child.
 */
static bool is_another_job(long pid)
{
    struct process process = process_of(pid);
    if (strcmp(process.name, "nvidia-cuda-mps") == 0)
        return false;
    bool in_family = process.parent == getppid() || process.parent == process_of(getppid()).parent;
    return !(in_family && runs_this_program(pid));
}

struct tally {
    unsigned count, first_pid;
};

static void count_others(int (*list)(nvmlDevice_t, unsigned *, struct nvml_process *),
                         nvmlDevice_t gpu, struct tally *tally)
{
    struct nvml_process processes[MAX_PROCESSES];
    unsigned count = MAX_PROCESSES;
    int status = list ? list(gpu, &count, processes) : NVML_ERROR_FUNCTION_NOT_FOUND;
    if (status == NVML_ERROR_INSUFFICIENT_SIZE)
        tally->count += count;
    for (unsigned i = 0; status == NVML_SUCCESS && i < count; i++)
        if (is_another_job(processes[i].pid) && tally->count++ == 0)
            tally->first_pid = processes[i].pid;
}

void users_describe(nvmlDevice_t gpu, char *out, size_t size)
{
    struct tally tally = {0};
    count_others(nvml_load()->nvmlDeviceGetComputeRunningProcesses_v3, gpu, &tally);
    count_others(nvml_load()->nvmlDeviceGetMPSComputeRunningProcesses_v3, gpu, &tally);
    /* No name is given: in a container, the number may be another process's. */
    struct nvml_utilization use;
    if (tally.count == 1)
        snprintf(out, size, "process %u", tally.first_pid);
    else if (tally.count)
        snprintf(out, size, "%u processes", tally.count);
    /* A container may not be shown the processes of other containers at all. */
    else if (NVML_ANSWERS(nvmlDeviceGetUtilizationRates, gpu, &use) &&
             use.gpu_percent >= BUSY_PERCENT)
        snprintf(out, size, "%u%% load from a hidden process", use.gpu_percent);
}
