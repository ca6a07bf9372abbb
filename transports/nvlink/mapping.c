#include "transports/nvlink/mapping.h"

#if HAVE_FABRIC_HANDLES
static_assert(sizeof(struct fabric_handle) == sizeof(CUmemFabricHandle), "as in cuda.h");
#define HOST_NUMA_LOCATION CU_MEM_LOCATION_TYPE_HOST_NUMA
#else
#define HOST_NUMA_LOCATION CU_MEM_LOCATION_TYPE_INVALID /* unused, like FABRIC_HANDLE_TYPE */
#endif

static const double MIB = 1 << 20;

static CUmemAllocationProp allocation_properties(CUdevice device, bool fabric)
{
    CUmemAllocationProp properties = {
        .type = CU_MEM_ALLOCATION_TYPE_PINNED,
        .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = device},
    };
    if (cuda_attribute(device, CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED))
        properties.requestedHandleTypes |= CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
    if (fabric)
        properties.requestedHandleTypes |= FABRIC_HANDLE_TYPE;
    /* Another transport may hand this memory to a NIC. */
    if (cuda_attribute(device, CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_WITH_CUDA_VMM_SUPPORTED))
        properties.allocFlags.gpuDirectRDMACapable = 1;
    return properties;
}

/* Rounds out->bytes up, and sets out->handle. */
static CUresult create_unmapped(CUmemAllocationProp properties, struct mapping *out)
{
    size_t page = 0;
    CUresult result = cuda.cuMemGetAllocationGranularity(&page, &properties,
                                                         CU_MEM_ALLOC_GRANULARITY_RECOMMENDED);
    if (result != CUDA_SUCCESS)
        return result;
    if (out->bytes > SIZE_MAX - page)
        return CUDA_ERROR_OUT_OF_MEMORY;
    out->bytes = (out->bytes + page - 1) / page * page;
    return cuda.cuMemCreate(&out->handle, out->bytes, &properties, 0);
}

CUresult mapping_probe_fabric(CUdevice device)
{
    if (!HAVE_FABRIC_HANDLES)
        return CUDA_ERROR_NOT_SUPPORTED;
    struct mapping probe = {.bytes = 1};
    CUresult result = create_unmapped(allocation_properties(device, true), &probe);
    if (result != CUDA_SUCCESS)
        return result;
    struct fabric_handle exported;
    result = cuda.cuMemExportToShareableHandle(&exported, probe.handle, FABRIC_HANDLE_TYPE, 0);
    cuda.cuMemRelease(probe.handle);
    return result;
}

static bool allow(const struct mapping *mapping, CUmemLocationType type, int id,
                  struct error *error)
{
    CUmemAccessDesc access = {.location = {.type = type, .id = id},
                              .flags = CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    return CUDA_CALL(error, cuMemSetAccess, mapping->address, mapping->bytes, &access, 1);
}

bool mapping_map(CUdevice device, struct mapping *mapping, struct error *error)
{
    CUdeviceptr address = 0;
    if (!CUDA_CALL(error, cuMemAddressReserve, &address, mapping->bytes, 0, 0, 0))
        return false;
    if (!CUDA_CALL(error, cuMemMap, address, mapping->bytes, 0, mapping->handle, 0)) {
        cuda.cuMemAddressFree(address, mapping->bytes);
        return false;
    }
    mapping->address = address;
    if (allow(mapping, CU_MEM_LOCATION_TYPE_DEVICE, device, error))
        return true;
    mapping_unmap(mapping);
    return false;
}

void mapping_unmap(struct mapping *mapping)
{
    if (!mapping->address)
        return;
    cuda.cuMemUnmap(mapping->address, mapping->bytes);
    cuda.cuMemAddressFree(mapping->address, mapping->bytes);
    mapping->address = 0;
}

/* Takes over `mapping`, which has a handle and a size but no address yet. */
static bool map(CUdevice device, struct mapping mapping, struct mapping *out, struct error *error)
{
    if (!mapping_map(device, &mapping, error)) {
        cuda.cuMemRelease(mapping.handle);
        return false;
    }
    *out = mapping;
    return true;
}

bool mapping_create(CUdevice device, size_t bytes, bool fabric, struct mapping *out,
                    struct error *error)
{
    struct mapping mapping = {.bytes = bytes};
    CUresult result = create_unmapped(allocation_properties(device, fabric), &mapping);
    size_t free_bytes = 0;
    size_t total_bytes = 0;
    if (result == CUDA_ERROR_OUT_OF_MEMORY &&
        cuda.cuMemGetInfo(&free_bytes, &total_bytes) == CUDA_SUCCESS)
        return fail(error, ERROR_UNSUPPORTED,
                    "out of GPU memory: a buffer needs %.0f MiB, and %.0f of %.0f MiB are free; "
                    "give a smaller -b, or stop what else uses the GPU",
                    (double)mapping.bytes / MIB, (double)free_bytes / MIB,
                    (double)total_bytes / MIB);
    return cuda_obtained(result, "cuMemCreate", error) && map(device, mapping, out, error);
}

bool mapping_create_in_host(CUdevice device, int numa_node, size_t bytes, struct mapping *out,
                            struct error *error)
{
    CUmemAllocationProp properties = {
        .type = CU_MEM_ALLOCATION_TYPE_PINNED,
        .requestedHandleTypes = FABRIC_HANDLE_TYPE,
        .location = {.type = HOST_NUMA_LOCATION, .id = numa_node},
    };
    struct mapping mapping = {.bytes = bytes};
    if (!cuda_succeeded(create_unmapped(properties, &mapping), "cuMemCreate in host memory",
                        error) ||
        !map(device, mapping, out, error))
        return false;
    if (allow(out, HOST_NUMA_LOCATION, numa_node, error))
        return true;
    mapping_destroy(out);
    return false;
}

bool mapping_export_fd(const struct mapping *mapping, int *out, struct error *error)
{
    return CUDA_CALL(error, cuMemExportToShareableHandle, out, mapping->handle,
                     CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, 0);
}

/* The range must be whole pages of the host, and a mapping is whole pages of the GPU. */
bool mapping_export_dmabuf(CUdevice device, const struct mapping *mapping, bool over_pcie, int *out,
                           struct error *error)
{
#if HAVE_DMABUF
    unsigned long long flags = 0;
#if HAVE_PCIE_DMABUF
    flags = over_pcie ? CU_MEM_RANGE_FLAG_DMA_BUF_MAPPING_TYPE_PCIE : 0;
#endif
    if ((flags || !over_pcie) && cuda.cuMemGetHandleForAddressRange &&
        cuda_attribute(device, CU_DEVICE_ATTRIBUTE_DMA_BUF_SUPPORTED))
        return CUDA_CALL(error, cuMemGetHandleForAddressRange, out, mapping->address,
                         mapping->bytes, CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD, flags);
#else
    (void)device, (void)mapping, (void)over_pcie, (void)out;
#endif
    return fail(error, ERROR_UNSUPPORTED, "this GPU, driver or build has no dma-buf");
}

bool mapping_export_fabric(const struct mapping *mapping, struct fabric_handle *out,
                           struct error *error)
{
    return CUDA_CALL(error, cuMemExportToShareableHandle, out, mapping->handle, FABRIC_HANDLE_TYPE,
                     0);
}

bool handle_import_fd(int fd, CUmemGenericAllocationHandle *out, struct error *error)
{
    /* A descriptor goes in place of the pointer, where a fabric handle goes behind it. */
    return CUDA_CALL(error, cuMemImportFromShareableHandle, out, cuda_pointer(fd),
                     CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR);
}

static bool blame_imex(struct error *error)
{
    struct error cause = *error;
    return fail(error, cause.kind,
                "%.130s; both hosts need the same IMEX channel and a running nvidia-imex that "
                "lists the other (nvidia-imex-ctl -N)",
                cause.text);
}

bool handle_import_fabric(struct fabric_handle handle, CUmemGenericAllocationHandle *out,
                          struct error *error)
{
    return CUDA_CALL(error, cuMemImportFromShareableHandle, out, &handle, FABRIC_HANDLE_TYPE) ||
           blame_imex(error);
}

bool mapping_import_fd(CUdevice device, int fd, size_t bytes, struct mapping *out,
                       struct error *error)
{
    struct mapping mapping = {.bytes = bytes};
    return handle_import_fd(fd, &mapping.handle, error) && map(device, mapping, out, error);
}

bool mapping_import_fabric(CUdevice device, struct fabric_handle handle, size_t bytes,
                           struct mapping *out, struct error *error)
{
    struct mapping mapping = {.bytes = bytes};
    return handle_import_fabric(handle, &mapping.handle, error) &&
           (map(device, mapping, out, error) || blame_imex(error));
}

void mapping_destroy(struct mapping *mapping)
{
    if (!mapping->address)
        return;
    mapping_unmap(mapping);
    cuda.cuMemRelease(mapping->handle);
    *mapping = (struct mapping){0};
}
