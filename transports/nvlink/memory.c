#include "transports/nvlink/memory.h"

#include <stdlib.h>

#include "transports/nvlink/attachment.h"
#include "transports/nvlink/health.h"
#include "transports/nvlink/lost.h"
#include "transports/nvlink/mapping.h"

struct allocation {
    struct mapping mapping;
    struct allocation *next;
};

struct memory {
    struct context context;
    struct allocation *allocations;
};

struct context *memory_context(void *instance)
{
    return &((struct memory *)instance)->context;
}

static int memory_list(struct device out[MAX_DEVICES], struct error *error)
{
    struct visible_gpu visible[MAX_DEVICES];
    int broken, working = inventory_list(visible, &broken, error);
    if (working < 0) {
        if (error->kind == ERROR_UNSUPPORTED && lost_gpus_append(out, 0))
            fail(error, ERROR_FAILED, "%s " LOST_GPU_TEXT, out->name);
        return -1;
    }
    for (int i = 0; i < working; i++)
        out[i] = visible[i].device;
    int count = lost_gpus_append(out, working);
    /* A broken GPU that NVML cannot name must not just vanish. */
    return count >= working + broken ? count : -1;
}

static void memory_close(void *instance)
{
    struct memory *memory = instance;
    if (memory->context.handle)
        cuda.cuCtxSetCurrent(memory->context.handle);
    while (memory->allocations) {
        struct allocation *allocation = memory->allocations;
        memory->allocations = allocation->next;
        mapping_destroy(&allocation->mapping);
        free(allocation);
    }
    context_close(&memory->context);
    free(memory);
}

static void *memory_open(const struct device *device, struct error *error)
{
    struct memory *memory = calloc(1, sizeof *memory);
    if (!memory) {
        fail(error, ERROR_UNSUPPORTED, "out of host memory");
        return nullptr;
    }
    if (context_open(&memory->context, device, error))
        return memory;
    memory_close(memory);
    return nullptr;
}

static bool memory_alloc(void *instance, size_t bytes, struct buffer *out, struct error *error)
{
    struct memory *memory = instance;
    const struct context *context = &memory->context;
    struct allocation *allocation = calloc(1, sizeof *allocation);
    if (!allocation)
        return fail(error, ERROR_UNSUPPORTED, "out of host memory");
    if (!context_enter(context, error) ||
        !mapping_create(context->gpu->handle, bytes, context->fabric_probe == CUDA_SUCCESS,
                        &allocation->mapping, error)) {
        free(allocation);
        return false;
    }
    allocation->next = memory->allocations;
    memory->allocations = allocation;
    *out = (struct buffer){cuda_pointer(allocation->mapping.address), bytes, &allocation->mapping};
    return true;
}

static bool copy(const struct context *context, void *to, const void *from, size_t bytes,
                 struct error *error)
{
    return context_enter(context, error) &&
           CUDA_CALL(error, cuMemcpyAsync, cuda_address(to), cuda_address(from), bytes,
                     context->stream) &&
           CUDA_CALL(error, cuStreamSynchronize, context->stream);
}

bool memory_fill_with(const struct context *context, void *address, size_t bytes,
                      struct gpu_content content, struct error *error)
{
    struct gpu_fill_parameters fill = {address, bytes / sizeof(uint64_t), content};
    return context_enter(context, error) &&
           context_launch(context, context->stream, KERNEL_fill, &fill, error) &&
           CUDA_CALL(error, cuStreamSynchronize, context->stream);
}

bool memory_check_for(const struct context *context, const void *address, size_t bytes,
                      struct gpu_content content, struct mismatch *out, struct error *error)
{
    struct gpu_tally tally = {0, GPU_NO_OFFSET};
    struct gpu_check_parameters check = {address, bytes / sizeof(uint64_t), content,
                                         context->tally};
    if (!copy(context, check.tally, &tally, sizeof tally, error) ||
        !context_launch(context, context->stream, KERNEL_check, &check, error) ||
        !copy(context, &tally, check.tally, sizeof tally, error))
        return false;
    *out = (struct mismatch){tally.wrong_words, tally.wrong_words ? tally.first_offset : 0};
    return true;
}

static bool memory_copy(void *instance, void *to, const void *from, size_t bytes,
                        struct error *error)
{
    return copy(memory_context(instance), to, from, bytes, error);
}

static bool memory_fill(void *instance, void *address, size_t bytes, uint64_t key,
                        struct error *error)
{
    return memory_fill_with(memory_context(instance), address, bytes,
                            (struct gpu_content){.key = key}, error);
}

static bool memory_check(void *instance, const void *address, size_t bytes, uint64_t key,
                         struct mismatch *out, struct error *error)
{
    return memory_check_for(memory_context(instance), address, bytes,
                            (struct gpu_content){.key = key}, out, error);
}

static int export_dmabuf(void *instance, const struct buffer *buffer, bool over_pcie,
                         uint64_t *offset, struct error *error)
{
    const struct context *context = memory_context(instance);
    const struct mapping *mapping = buffer->allocation;
    *offset = cuda_address(buffer->address) - mapping->address;
    int fd = -1;
    bool exported = context_enter(context, error) &&
                    mapping_export_dmabuf(context->gpu->handle, mapping, over_pcie, &fd, error);
    return exported ? fd : -1;
}

static int memory_export_dmabuf(void *instance, const struct buffer *buffer, uint64_t *offset,
                                struct error *error)
{
    return export_dmabuf(instance, buffer, false, offset, error);
}

static int memory_export_pcie_dmabuf(void *instance, const struct buffer *buffer, uint64_t *offset,
                                     struct error *error)
{
    return export_dmabuf(instance, buffer, true, offset, error);
}

const struct memory_ops nvlink_memory = {
    .list = memory_list,
    .inspect = health_inspect,
    .attachment = attachment_read,
    .open = memory_open,
    .alloc = memory_alloc,
    .fill = memory_fill,
    .check = memory_check,
    .copy = memory_copy,
    .export_dmabuf = memory_export_dmabuf,
    .export_pcie_dmabuf = memory_export_pcie_dmabuf,
    .close = memory_close,
};
