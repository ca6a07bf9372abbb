/* Memory regions. */
#include <dlfcn.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "fabric.h"
#include "tests/doubles/gpudirect.h"

enum {
    PAGE = 4096,
    KNOWN_ACCESS = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ |
                   IBV_ACCESS_RELAXED_ORDERING,
};

static _Atomic uint64_t locked_bytes;

static int check_access(unsigned access, size_t length)
{
    REQUIRE(length > 0 && !(access & ~KNOWN_ACCESS), EINVAL);
    REQUIRE(!(access & IBV_ACCESS_REMOTE_WRITE) || access & IBV_ACCESS_LOCAL_WRITE, EINVAL);
    return 0;
}

static struct ibv_mr *add_region(struct ibv_pd *pd, uint64_t iova, struct gpu_pages pages,
                                 unsigned access)
{
    struct region *region = claim_entry(fabric.shared->regions, sizeof *region);
    region->domain = pd->handle;
    region->access = access;
    region->gpu = pages.gpu;
    region->start = iova;
    region->bytes = pages.bytes;
    region->data = pages.data;
    locked_bytes += pages.gpu == NO_GPU ? pages.bytes : 0;
    ((struct domain *)pd)->users++;
    uint32_t key = region->claim.number;
    struct ibv_mr *mr = new_object(sizeof *mr);
    /* The keys differ, so that one does not pass for the other. */
    *mr = (struct ibv_mr){pd->context, pd, (void *)(uintptr_t)iova, pages.bytes, key, key, ~key};
    return mr;
}

static bool cpu_can_read(char *address)
{
    char byte;
    return process_vm_readv(getpid(), &(struct iovec){&byte, 1}, 1, &(struct iovec){address, 1}, 1,
                            0) == 1;
}

static bool pin_peer_memory(struct gpu_pages *pages)
{
    void *cuda = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
    if (!cuda)
        return false;
    typeof(double_pin_gpu_pages) *pin;
    *(void **)&pin = dlsym(cuda, "double_pin_gpu_pages");
    bool pinned = pin && pin((uintptr_t)pages->data, pages->bytes, pages);
    dlclose(cuda);
    return pinned;
}

static int pin(const struct port *port, struct gpu_pages *pages)
{
    if (gpudirect_is("peer-memory") && pin_peer_memory(pages))
        return 0;
    struct rlimit limit;
    getrlimit(RLIMIT_MEMLOCK, &limit);
    if (port->flags & PORT_MEMLOCK) {
        REQUIRE(limit.rlim_cur > 0, EPERM);
        REQUIRE(locked_bytes + pages->bytes <= limit.rlim_cur, ENOMEM);
    }
    REQUIRE(cpu_can_read(pages->data) && cpu_can_read(pages->data + pages->bytes - 1), EFAULT);
    return 0;
}

struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
                                unsigned int access)
{
    struct gpu_pages pages = {.data = addr, .bytes = length, .gpu = NO_GPU};
    if (check_access(access, length) || pin(port_of(pd->context), &pages))
        return nullptr;
    return add_region(pd, iova, pages, access);
}

struct ibv_mr *(ibv_reg_mr)(struct ibv_pd * pd, void *addr, size_t length, int access)
{
    return ibv_reg_mr_iova2(pd, addr, length, (uintptr_t)addr, access);
}

static int attach_dmabuf(int fd, uint64_t offset, size_t length, uint64_t iova,
                         struct gpu_pages *out)
{
    struct stat file;
    REQUIRE(fstat(fd, &file) == 0, EBADF);
    REQUIRE(file.st_size == sizeof *out && pread(fd, out, sizeof *out, 0) == sizeof *out, EINVAL);
    REQUIRE(offset % PAGE == iova % PAGE, EINVAL);
    REQUIRE(offset <= out->bytes && length <= out->bytes - offset, EINVAL);
    out->data += offset;
    out->bytes = length;
    return 0;
}

struct ibv_mr *ibv_reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t length, uint64_t iova,
                                 int fd, int access)
{
    struct gpu_pages pages = {0};
    if (check_access(access, length) || attach_dmabuf(fd, offset, length, iova, &pages))
        return nullptr;
    return add_region(pd, iova, pages, access);
}

int ibv_dereg_mr(struct ibv_mr *mr)
{
    struct region *region = &fabric.shared->regions[mr->handle % MAX_OBJECTS];
    locked_bytes -= region->gpu == NO_GPU ? region->bytes : 0;
    region->claim.pid = 0;
    ((struct domain *)mr->pd)->users--;
    free(mr);
    return 0;
}
