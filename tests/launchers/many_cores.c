/*
 * Preloaded, so that a launcher can bind to the cores of a synthetic topology. A process's set is
 * only written down, in $TMPDIR, and its children have the same.
 */
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { CORES = 144 }; /* as in ssh.py */

static int open_record(pid_t process, int flags)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/cores.%d", getenv("TMPDIR"), (int)process);
    return open(path, flags | O_CLOEXEC, 0600);
}

int sched_setaffinity(pid_t pid, size_t size, const cpu_set_t *set)
{
    (void)pid;
    int record = open_record(getpid(), O_WRONLY | O_CREAT | O_TRUNC);
    if (record < 0)
        return -1;
    ssize_t written = write(record, set, size);
    close(record);
    return written < 0 ? -1 : 0;
}

int sched_getaffinity(pid_t pid, size_t size, cpu_set_t *set)
{
    (void)pid;
    memset(set, 0, size);
    int record = open_record(getpid(), O_RDONLY);
    if (record < 0)
        record = open_record(getppid(), O_RDONLY);
    if (record < 0) {
        for (int core = 0; core < CORES; core++)
            CPU_SET_S(core, size, set);
        return 0;
    }
    ssize_t got = read(record, set, size);
    close(record);
    return got < 0 ? -1 : 0;
}
