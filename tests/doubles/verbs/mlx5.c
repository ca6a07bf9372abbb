/* libmlx5's two calls for Data Direct, as its manual pages give them. */
#include <infiniband/verbs.h>

#include "tests/doubles/gpudirect.h"
#include "transports/sysfs.h"

enum { DATA_DIRECT = 1 };

int mlx5dv_get_data_direct_sysfs_path(struct ibv_context *context, char *buf, size_t buf_len);
struct ibv_mr *mlx5dv_reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t length,
                                    uint64_t iova, int fd, int access, int mlx5_access);

int mlx5dv_get_data_direct_sysfs_path(struct ibv_context *context, char *buf, size_t buf_len)
{
    char path[PATH_MAX];
    if (!sysfs_text(context->device->ibdev_path, "modelled_data_direct", path, sizeof path))
        return ENODEV;
    return (size_t)snprintf(buf, buf_len, "%s", path) < buf_len ? 0 : ENOSPC;
}

/* The second function has only PCIe to reach the GPU by, and the first has only the CPU. */
struct ibv_mr *mlx5dv_reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t length,
                                    uint64_t iova, int fd, int access, int mlx5_access)
{
    struct gpu_pages pages = {0};
    if (!sysfs_has(pd->context->device->ibdev_path, "modelled_data_direct") ||
        pread(fd, &pages, sizeof pages, 0) != sizeof pages ||
        mlx5_access != (pages.over_pcie ? DATA_DIRECT : 0) || iova % getpagesize()) {
        errno = EINVAL;
        return nullptr;
    }
    return ibv_reg_dmabuf_mr(pd, offset, length, iova, fd, access);
}
