/*
 * For a cross build, whose tests run under qemu-user. That lacks these two calls, but a 64-bit
 * guest's addresses are QEMU's own, so /proc/PID/mem reaches the same bytes.
 */
#include <assert.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/uio.h>
#include <unistd.h>

static ssize_t copy(pid_t pid, const struct iovec *local, const struct iovec *remote, bool reads)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/mem", (int)pid);
    int memory = open(path, O_RDWR | O_CLOEXEC);
    if (memory < 0)
        return -1;
    off_t address = (off_t)remote->iov_base;
    ssize_t copied = reads ? pread(memory, local->iov_base, local->iov_len, address)
                           : pwrite(memory, local->iov_base, local->iov_len, address);
    close(memory);
    return copied;
}

ssize_t process_vm_readv(pid_t pid, const struct iovec *lvec, unsigned long liovcnt,
                         const struct iovec *rvec, unsigned long riovcnt, unsigned long flags)
{
    assert(liovcnt == 1 && riovcnt == 1 && !flags);
    return copy(pid, lvec, rvec, true);
}

ssize_t process_vm_writev(pid_t pid, const struct iovec *lvec, unsigned long liovcnt,
                          const struct iovec *rvec, unsigned long riovcnt, unsigned long flags)
{
    assert(liovcnt == 1 && riovcnt == 1 && !flags);
    return copy(pid, lvec, rvec, false);
}
