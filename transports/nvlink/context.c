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
    CUcontext handle = nullptr;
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
    CUmodule module = nullptr;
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

static bool find_kernel(const struct context *context, enum kernel kernel, CUfunction *out,
                        struct error *error)
{
    static const char *const names[] = {
#define X(name, kind) "gpu_" #name,
        GPU_KERNELS(X)
#undef X
    };
    return CUDA_OBTAIN(error, cuModuleGetFunction, out, context->module, names[kernel]);
}

/*
 * The driver may put off loading a kernel until its first launch, and loading waits for running
 * kernels: behind a closed gate it would wait for the gate. So each runs once first. With every
 * parameter 0 it has no work.
 */
static bool run_idle(const struct context *context, enum kernel kernel, struct error *error)
{
    union {
        struct gpu_copy_parameters copy;
        struct gpu_chase_parameters chase;
        struct gpu_fill_parameters fill;
        struct gpu_check_parameters check;
    } nothing;
    memset(&nothing, 0, sizeof nothing);
    return context_launch(context, context->stream, kernel, &nothing, error) &&
           CUDA_CALL(error, cuStreamSynchronize, context->stream);
}

/* The others wait until a test names them, so that they cannot spoil a run that does not. */
static bool load_basic_kernels(struct context *context, struct error *error)
{
    static const enum kernel basic[] = {
#define X(name, kind) KERNEL_##name,
        GPU_BASIC_KERNELS(X)
#undef X
    };
    for (const enum kernel *kernel = basic; kernel < basic + sizeof basic / sizeof *basic; kernel++)
        if (!find_kernel(context, *kernel, &context->kernels[*kernel], error) ||
            /* A gate is never behind a closed gate itself. */
            (*kernel != KERNEL_gate && !run_idle(context, *kernel, error)))
            return false;
    return true;
}

bool context_need(struct context *context, enum kernel kernel, struct error *error)
{
    if (context->kernels[kernel])
        return true;
    /* A GPU that this build has no machine code for may have been given older PTX. */
    CUfunction function = nullptr;
    int compiled_for = 0;
    if (!find_kernel(context, kernel, &function, error) ||
        !CUDA_CALL(error, cuFuncGetAttribute, &compiled_for, CU_FUNC_ATTRIBUTE_PTX_VERSION,
                   function))
        return false;
    if (compiled_for < GPU_HOPPER || !HAVE_MULTICAST)
        return fail(error, ERROR_UNSUPPORTED,
                    "%s needs a Hopper GPU or later, and a build for it with CUDA 12.1 or later",
                    kernel_uses_tma(kernel) ? "the TMA" : "multicast");
    int shared_bytes = (int)shape_alone(&context->limits, kernel).shared_bytes;
    if (shared_bytes && !CUDA_CALL(error, cuFuncSetAttribute, function,
                                   CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, shared_bytes))
        return false;
    context->kernels[kernel] = function;
    return run_idle(context, kernel, error);
}

static struct gpu_limits read_limits(CUdevice device)
{
#define LIMIT(name) cuda_attribute(device, CU_DEVICE_ATTRIBUTE_##name)
    return (struct gpu_limits){
        .sm_count = LIMIT(MULTIPROCESSOR_COUNT),
        .sm_threads = LIMIT(MAX_THREADS_PER_MULTIPROCESSOR),
        .block_threads = LIMIT(MAX_THREADS_PER_BLOCK),
        .sm_shared_bytes = LIMIT(MAX_SHARED_MEMORY_PER_MULTIPROCESSOR),
        .block_shared_bytes = LIMIT(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
        .reserved_shared_bytes = LIMIT(RESERVED_SHARED_MEMORY_PER_BLOCK),
    };
#undef LIMIT
}

bool context_open(struct context *context, const struct device *device, struct error *error)
{
    if (!find_gpu(context, device, error) || !retain(context, error) ||
        !context_enter(context, error))
        return false;

    CUdevice handle = context->gpu->handle;
    context->limits = read_limits(handle);
    context->domain = inventory_domain(context->gpu);
    context->fabric_probe = context->domain.state == DOMAIN_JOINED ? mapping_probe_fabric(handle)
                                                                   : CUDA_ERROR_NOT_SUPPORTED;
    CUdeviceptr tally = 0;
    if (!CUDA_OBTAIN(error, cuMemAlloc, &tally, sizeof *context->tally))
        return false;
    context->tally = cuda_pointer(tally);
    return CUDA_OBTAIN(error, cuStreamCreate, &context->stream, CU_STREAM_NON_BLOCKING) &&
           load_module(context, error) && load_basic_kernels(context, error);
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

bool context_launch_as(const struct context *context, CUstream stream, enum kernel kernel,
                       struct shape shape, void *parameters, struct error *error)
{
    return CUDA_CALL(error, cuLaunchKernel, context->kernels[kernel], shape.blocks, 1, 1,
                     shape.threads, 1, 1, shape.shared_bytes, stream, &parameters, nullptr);
}

bool context_launch(const struct context *context, CUstream stream, enum kernel kernel,
                    void *parameters, struct error *error)
{
    return context_launch_as(context, stream, kernel, shape_alone(&context->limits, kernel),
                             parameters, error);
}

void *context_pin(size_t bytes, struct error *error)
{
    void *address = nullptr;
    CUresult result = cuda.cuMemHostAlloc(&address, bytes, CU_MEMHOSTALLOC_DEVICEMAP);
    if (result == CUDA_ERROR_OUT_OF_MEMORY) {
        fail(error, ERROR_UNSUPPORTED,
             "out of host memory: a pinned buffer needs %zu MiB, and %ld MiB are free; give a "
             "smaller -b, or raise the job's memory limit",
             bytes >> 20, sysconf(_SC_AVPHYS_PAGES) * sysconf(_SC_PAGESIZE) >> 20);
        return nullptr;
    }
    return cuda_succeeded(result, "cuMemHostAlloc", error) ? address : nullptr;
}
