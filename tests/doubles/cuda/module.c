/* Modules, their functions, and launches. */
#include <stdlib.h>
#include <string.h>

#include "kernels.h"

struct CUfunc_st {
    CUmodule module;
    const struct kernel_code *kernel;
    unsigned most_shared_bytes;
};

/* Never freed, so that a function of an unloaded module is refused. */
struct CUmod_st {
    CUmodule next;
    CUcontext context; /* NULL once unloaded */
    struct CUfunc_st functions[KERNEL_COUNT];
};

static CUmodule modules;

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    ENTER(NEED_CONTEXT);
    static const unsigned char fatbin_magic[] = {0x50, 0xed, 0x55, 0xba};
    REQUIRE(module && image, INVALID_VALUE);
    REQUIRE(memcmp(image, fatbin_magic, sizeof fatbin_magic) == 0, INVALID_IMAGE);
    TRY(context_wait(current_context()));
    CUmodule loaded = malloc(sizeof *loaded);
    REQUIRE(loaded, OUT_OF_MEMORY);
    loaded->next = modules;
    loaded->context = current_context();
    for (int i = 0; i < KERNEL_COUNT; i++)
        loaded->functions[i] = (struct CUfunc_st){loaded, &kernels[i], DEFAULT_BLOCK_SHARED};
    *module = modules = loaded;
    return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *hfunc, CUmodule hmod, const char *name)
{
    ENTER(NEED_CONTEXT);
    REQUIRE(hfunc && name, INVALID_VALUE);
    REQUIRE(hmod && hmod->context == current_context(), INVALID_HANDLE);
    TRY(context_wait(current_context())); /* loading a kernel waits for those that run */
    for (int i = 0; i < KERNEL_COUNT; i++) {
        if (strcmp(kernels[i].name, name) == 0) {
            *hfunc = &hmod->functions[i];
            return CUDA_SUCCESS;
        }
    }
    return refuse(CUDA_ERROR_NOT_FOUND, name);
}

CUresult cuModuleUnload(CUmodule hmod)
{
    ENTER(NEED_CONTEXT);
    REQUIRE(hmod && hmod->context == current_context(), INVALID_HANDLE);
    TRY(context_wait(current_context()));
    hmod->context = nullptr;
    return CUDA_SUCCESS;
}

static int architecture(void)
{
    return 10 * world.major + world.minor;
}

#define ENTER_WITH_FUNCTION(function)                                                              \
    ENTER(NEED_CONTEXT);                                                                           \
    REQUIRE((function) && (function)->module->context == current_context(), INVALID_HANDLE)

CUresult cuFuncGetAttribute(int *pi, CUfunction_attribute attrib, CUfunction hfunc)
{
    ENTER_WITH_FUNCTION(hfunc);
    REQUIRE(pi && attrib == CU_FUNC_ATTRIBUTE_PTX_VERSION, INVALID_VALUE);
    *pi = architecture();
    return CUDA_SUCCESS;
}

CUresult cuFuncSetAttribute(CUfunction hfunc, CUfunction_attribute attrib, int value)
{
    ENTER_WITH_FUNCTION(hfunc);
    REQUIRE(attrib == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, INVALID_VALUE);
    REQUIRE(value >= 0 && value <= MAX_BLOCK_SHARED, INVALID_VALUE);
    hfunc->most_shared_bytes = value;
    return CUDA_SUCCESS;
}

static struct outcome trap(CUcontext context, struct job *job)
{
    (void)context, (void)job;
    return (struct outcome){.error = CUDA_ERROR_ILLEGAL_INSTRUCTION};
}

CUresult cuLaunchKernel(CUfunction f, unsigned int gridDimX, unsigned int gridDimY,
                        unsigned int gridDimZ, unsigned int blockDimX, unsigned int blockDimY,
                        unsigned int blockDimZ, unsigned int sharedMemBytes, CUstream hStream,
                        void **kernelParams, void **extra)
{
    ENTER_WITH_FUNCTION(f);
    REQUIRE(gridDimX > 0 && gridDimX <= INT32_MAX, INVALID_VALUE);
    REQUIRE(blockDimX > 0 && blockDimX <= GPU_BLOCK_THREADS, INVALID_VALUE); /* launch bounds */
    REQUIRE(gridDimY == 1 && gridDimZ == 1 && blockDimY == 1 && blockDimZ == 1, NOT_SUPPORTED);
    REQUIRE(!extra, NOT_SUPPORTED);
    REQUIRE(sharedMemBytes <= f->most_shared_bytes, INVALID_VALUE);
    REQUIRE(kernelParams && kernelParams[0], INVALID_VALUE);
    struct job job = {
        .run = architecture() >= f->kernel->since ? f->kernel->run : trap,
        .is_closed = f->kernel == &kernels[KERNEL_gate] ? gate_is_closed : nullptr,
        .blocks = gridDimX,
        .block_threads = blockDimX,
        .shared_bytes = sharedMemBytes,
    };
    memcpy(job.parameters, kernelParams[0], f->kernel->parameter_bytes);
    return stream_submit(hStream, &job);
}
