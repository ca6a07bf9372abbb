#include "transports/nvlink/context.h"

#include <string.h>
#include <unistd.h>

#include "transports/nvlink/mapping.h"

/* kernels/gpu.cu, compiled by the script cuda-toolkit. */
extern const unsigned char gpu_fatbin[];

static bool find_gpu(struct context *context, const struct device *device, struct error *error)
{
    int broken;
    context->visible_count = inventory_list(context->visible, &broken, error);
    /* It was listed before, so to find no GPU now is a fault too. */
    if (context->visible_count < 0 && error->kind != ERROR_UNSUPPORTED)
        return false;
    for (int i = 0; i < context->visible_count; i++) {
        if (strcmp(context->visible[i].device.uuid, device->uuid) == 0) {
            context->gpu = &context->visible[i];
            return true;
        }
    }
    return fail(error, ERROR_FAILED, "CUDA does not list the GPU: it " LOST_GPU_TEXT);
}

/* The primary context, because that is where UCX and MPI expect a buffer to live. */
static bool retain(struct context *context, struct error *error)
{
    const struct visible_gpu *gpu = context->gpu;
    CUcontext handle = NULL;
    CUresult result = cuda.cuDevicePrimaryCtxRetain(&handle, gpu->handle);
    if (result == CUDA_SUCCESS) {
        context->handle = handle;
        return true;
    }
    int mode = cuda_attribute(gpu->handle, CU_DEVICE_ATTRIBUTE_COMPUTE_MODE);
    if (result == CUDA_ERROR_OUT_OF_MEMORY)
        return fail(error, ERROR_UNSUPPORTED,
                    "out of GPU memory: %s has no room for a context; stop what else uses it",
                    gpu->device.name);
    /* Any other code is a fault, whatever the mode. */
    bool taken = result == CUDA_ERROR_DEVICE_UNAVAILABLE || result == CUDA_ERROR_INVALID_DEVICE;
    if (mode == CU_COMPUTEMODE_PROHIBITED || (mode != CU_COMPUTEMODE_DEFAULT && taken))
        return fail(error, ERROR_UNSUPPORTED,
                    "cannot open %s (%s): its compute mode %s; run nvidia-smi -c DEFAULT",
                    gpu->device.name, cuda_error_name(result),
                    mode == CU_COMPUTEMODE_PROHIBITED
                        ? "admits no process"
                        : "is exclusive, so no other job or rank may be using it");
    return cuda_succeeded(result, "cuDevicePrimaryCtxRetain", error);
}

static bool load_module(struct context *context, struct error *error)
{
    CUmodule module = NULL;
    CUresult result = cuda.cuModuleLoadData(&module, gpu_fatbin);
    if (result == CUDA_SUCCESS) {
        context->module = module;
        return true;
    }
    const struct device *device = &context->gpu->device;
    if (result == CUDA_ERROR_NO_BINARY_FOR_GPU || result == CUDA_ERROR_INVALID_IMAGE ||
        result == CUDA_ERROR_UNSUPPORTED_PTX_VERSION)
        return fail(error, ERROR_UNSUPPORTED,
                    "cuModuleLoadData: %s: kernels built with CUDA %d.%d do not load on %s with "
                    "driver %s; rebuild with a toolkit that supports both",
                    cuda_error_name(result), CUDA_VERSION / 1000, CUDA_VERSION % 1000 / 10,
                    device->model, device->driver);
    return cuda_obtained(result, "cuModuleLoadData", error);
}

/*
 * The driver may put off loading a kernel until its first launch, and loading waits for running
 * kernels: behind a closed gate it would wait for the gate. So each runs once now, with no work.
 */
static bool load_kernels(struct context *context, struct error *error)
{
    static const char *const names[] = {
#define X(name) "gpu_" #name,
        GPU_KERNELS(X)
#undef X
    };
    void *scratch = context->tally;
    size_t window = sizeof *context->tally;
    void *no_work[] = {
        [KERNEL_gate] = NULL, /* never behind a closed gate itself */
        [KERNEL_copy] = &(struct gpu_copy_parameters){scratch, scratch, window, .bytes = 0},
        [KERNEL_chase] = &(struct gpu_chase_parameters){scratch, scratch, window, .loads = 0},
        [KERNEL_fill] = &(struct gpu_fill_parameters){scratch, .count = 0},
        [KERNEL_check] = &(struct gpu_check_parameters){scratch, .count = 0, .tally = scratch},
    };
    _Static_assert(sizeof no_work / sizeof *no_work == KERNEL_COUNT, "every kernel is loaded");

    for (enum kernel kernel = 0; kernel < KERNEL_COUNT; kernel++) {
        if (!CUDA_OBTAIN(error, cuModuleGetFunction, &context->kernels[kernel], context->module,
                         names[kernel]))
            return false;
        if (no_work[kernel] &&
            !context_launch(context, context->stream, kernel, no_work[kernel], error))
            return false;
    }
    return CUDA_CALL(error, cuStreamSynchronize, context->stream);
}

bool context_open(struct context *context, const struct device *device, struct error *error)
{
    if (!find_gpu(context, device, error) || !retain(context, error) ||
        !context_enter(context, error))
        return false;

    CUdevice handle = context->gpu->handle;
    context->sm_count = cuda_attribute(handle, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    context->domain = inventory_domain(context->gpu);
    context->fabric_probe = context->domain.state == DOMAIN_JOINED ? mapping_probe_fabric(handle)
                                                                   : CUDA_ERROR_NOT_SUPPORTED;
    CUdeviceptr tally = 0;
    if (!CUDA_OBTAIN(error, cuMemAlloc, &tally, sizeof *context->tally))
        return false;
    context->tally = cuda_pointer(tally);
    return CUDA_OBTAIN(error, cuStreamCreate, &context->stream, CU_STREAM_NON_BLOCKING) &&
           load_module(context, error) && load_kernels(context, error);
}

void context_close(struct context *context)
{
    if (context->stream)
        cuda.cuStreamDestroy(context->stream);
    if (context->tally)
        cuda.cuMemFree(cuda_address(context->tally));
    if (context->module)
        cuda.cuModuleUnload(context->module);
    if (context->handle)
        cuda.cuDevicePrimaryCtxRelease(context->gpu->handle);
}

bool context_enter(const struct context *context, struct error *error)
{
    return CUDA_CALL(error, cuCtxSetCurrent, context->handle);
}

bool context_launch(const struct context *context, CUstream stream, enum kernel kernel,
                    void *parameters, struct error *error)
{
    /*
     * A copy has one block for each SM: blocks that ran in waves would each loop over a fraction
     * of the window, which a cache might hold. Fill and check have one load in flight for each
     * thread, so they take all the threads that an SM has.
     */
    unsigned blocks = context->sm_count;
    if (kernel == KERNEL_gate)
        blocks = 1;
    else if (kernel == KERNEL_fill || kernel == KERNEL_check)
        blocks *= 4;
    unsigned threads = kernel == KERNEL_gate || kernel == KERNEL_chase ? 1 : GPU_BLOCK_THREADS;
    return CUDA_CALL(error, cuLaunchKernel, context->kernels[kernel], blocks, 1, 1, threads, 1, 1,
                     0, stream, &parameters, NULL);
}

void *context_pin(size_t bytes, struct error *error)
{
    void *address = NULL;
    CUresult result = cuda.cuMemHostAlloc(&address, bytes, CU_MEMHOSTALLOC_DEVICEMAP);
    if (result == CUDA_ERROR_OUT_OF_MEMORY) {
        fail(error, ERROR_UNSUPPORTED,
             "out of host memory: a pinned buffer needs %zu MiB, and %ld MiB are free; give a "
             "smaller -b, or raise the job's memory limit",
             bytes >> 20, sysconf(_SC_AVPHYS_PAGES) * sysconf(_SC_PAGESIZE) >> 20);
        return NULL;
    }
    return cuda_succeeded(result, "cuMemHostAlloc", error) ? address : NULL;
}
