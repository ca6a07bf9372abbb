#include "transports/roce/data_direct.h"

#include <dlfcn.h>

#include "transports/sysfs.h"

enum { ACCESS_DATA_DIRECT = 1 }; /* MLX5DV_REG_DMABUF_ACCESS_DATA_DIRECT */

/* Bound at run time: a host's libmlx5 may be older or newer than the build's. NULL if it lacks it.
 */
static void *find_call(const char *name)
{
    void *library = dlopen("libmlx5.so.1", RTLD_NOW | RTLD_NODELETE);
    if (!library)
        return nullptr;
    void *call = dlsym(library, name);
    dlclose(library);
    return call;
}

/* The kernel's mlx5_ib drives such functions, and no other PCI device. */
static bool host_has_any(const char *sysfs)
{
    glob_t found = sysfs_find(sysfs, "bus/pci/drivers/mlx5_ib/*:*");
    bool any = found.gl_pathc;
    globfree(&found);
    return any;
}

bool data_direct_find(struct ibv_device *device, const char *sysfs, char *out, size_t size)
{
    const char *wanted = getenv("NCCL_IB_DATA_DIRECT");
    if ((wanted && strcmp(wanted, "0") == 0) || !host_has_any(sysfs))
        return false;
    int (*get_path)(struct ibv_context *, char *, size_t);
    *(void **)&get_path = find_call("mlx5dv_get_data_direct_sysfs_path");
    struct ibv_context *context = get_path ? ibv_open_device(device) : nullptr;
    if (!context)
        return false;
    char path[PATH_MAX] = "";
    bool found = get_path(context, path, sizeof path - 1) == 0;
    ibv_close_device(context);
    return found && (size_t)snprintf(out, size, "%s%s", sysfs, path) < size;
}

struct ibv_mr *data_direct_register(struct ibv_pd *domain, uint64_t offset, size_t bytes,
                                    uint64_t address, int fd, int access)
{
    struct ibv_mr *(*call)(struct ibv_pd *, uint64_t, size_t, uint64_t, int, int, int);
    *(void **)&call = find_call("mlx5dv_reg_dmabuf_mr");
    return call ? call(domain, offset, bytes, address, fd, access, ACCESS_DATA_DIRECT) : nullptr;
}
