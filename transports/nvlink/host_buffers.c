#include "transports/nvlink/host_buffers.h"

/* By number, as older toolkits lack the names. */
enum { ATTRIBUTE_HOST_NUMA_ID = 134, ATTRIBUTE_HOST_NUMA_MULTINODE_IPC = 143 };
#if CUDA_VERSION >= 13000
static_assert((int)CU_DEVICE_ATTRIBUTE_HOST_NUMA_ID == ATTRIBUTE_HOST_NUMA_ID &&
                  (int)CU_DEVICE_ATTRIBUTE_HOST_NUMA_MULTINODE_IPC_SUPPORTED ==
                      ATTRIBUTE_HOST_NUMA_MULTINODE_IPC,
              "as in cuda.h");
#endif

static bool share(struct host_buffers *host, const struct context *context,
                  struct buffer_pair *asked, struct error *why)
{
    CUdevice device = context->gpu->handle;
    if (!cuda_attribute(device, (CUdevice_attribute)ATTRIBUTE_HOST_NUMA_MULTINODE_IPC))
        return fail(why, ERROR_UNSUPPORTED, "the GPU cannot share host memory over NVLink (EGM)");
    if (context->fabric_probe != CUDA_SUCCESS)
        return fail(why, ERROR_UNSUPPORTED, "sharing host memory over NVLink (EGM) needs IMEX");
    /* -1 without NUMA, where the node must be given as 0. */
    int nearest = cuda_attribute(device, (CUdevice_attribute)ATTRIBUTE_HOST_NUMA_ID);
    host->numa_node = nearest > 0 ? nearest : 0;
    for (int side = 0; side < SIDE_COUNT; side++) {
        size_t bytes = buffer_of_side(asked, side)->bytes;
        struct mapping *mapping = &host->mappings[side];
        if (bytes && !mapping_create_in_host(device, host->numa_node, bytes, mapping, why))
            return false;
        if (bytes)
            *buffer_of_side(&host->buffers, side) =
                (struct buffer){cuda_pointer(mapping->address), bytes, mapping};
    }
    return true;
}

static bool pin(struct host_buffers *host, struct buffer_pair *asked, struct error *error)
{
    for (int side = 0; side < SIDE_COUNT; side++) {
        size_t bytes = buffer_of_side(asked, side)->bytes;
        void *address = bytes ? context_pin(bytes, error) : nullptr;
        if (bytes && !address)
            return false;
        *buffer_of_side(&host->buffers, side) = (struct buffer){address, bytes, nullptr};
    }
    return true;
}

bool host_buffers_open(struct host_buffers *host, const struct context *context, bool shared,
                       struct buffer_pair *asked, struct error *error)
{
    fail(&host->unshared, ERROR_UNSUPPORTED, "the host buffers are not shared");
    if (!shared || !share(host, context, asked, &host->unshared)) {
        host_buffers_close(host);
        if (!pin(host, asked, error))
            return false;
    }
    *asked = host->buffers;
    return true;
}

void host_buffers_close(struct host_buffers *host)
{
    for (int side = 0; side < SIDE_COUNT; side++) {
        struct buffer *buffer = buffer_of_side(&host->buffers, side);
        if (buffer->allocation)
            mapping_destroy(buffer->allocation);
        else if (buffer->address)
            cuda.cuMemFreeHost(buffer->address);
        *buffer = (struct buffer){0};
    }
}
