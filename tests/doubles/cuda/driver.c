/* Initialisation, contexts and errors. */
#include "driver.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "stream.h"

enum { PAUSE_MICROSECONDS = 1000 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool initialized, forked;
static CUresult sticky;
static struct CUctx_st contexts[MAX_GPUS]; /* by device */
static thread_local CUcontext current;
static thread_local const char *entry_point;

CUresult driver_enter(enum need need, const char *function)
{
    pthread_mutex_lock(&lock);
    entry_point = function;
    REQUIRE(!forked, NOT_INITIALIZED);
    REQUIRE(need == NEED_NOTHING || initialized, NOT_INITIALIZED);
    if (need != NEED_CONTEXT)
        return CUDA_SUCCESS;
    REQUIRE(current_context(), INVALID_CONTEXT);
    REQUIRE(current_context()->retained, CONTEXT_IS_DESTROYED);
    return sticky;
}

void driver_leave(const CUresult *unused)
{
    (void)unused;
    pthread_mutex_unlock(&lock);
}

void driver_pause(void)
{
    pthread_mutex_unlock(&lock);
    usleep(PAUSE_MICROSECONDS);
    pthread_mutex_lock(&lock);
}

CUresult refuse(CUresult code, const char *reason)
{
    if (getenv("MESHBW_DOUBLE_TRACE"))
        fprintf(stderr, "libcuda double: %s: error %d: %s\n", entry_point, code, reason);
    return code;
}

void poison(CUresult code)
{
    if (sticky == CUDA_SUCCESS)
        sticky = code;
}

CUresult sticky_error(void)
{
    return sticky;
}

CUcontext current_context(void)
{
    return current;
}

/* A child of a process that has called cuInit cannot use CUDA until it calls exec. */
static void note_fork(void)
{
    forked = true;
}

CUresult cuInit(unsigned int Flags)
{
    ENTER(NEED_NOTHING);
    REQUIRE(Flags == 0, INVALID_VALUE);
    if (initialized)
        return CUDA_SUCCESS;
    REQUIRE(world_load() && devices_discover() > 0, NO_DEVICE);
    pthread_atfork(nullptr, nullptr, note_fork);
    initialized = true;
    return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *driverVersion)
{
    ENTER(NEED_NOTHING);
    REQUIRE(driverVersion, INVALID_VALUE);
    *driverVersion = CUDA_VERSION;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, CUdevice dev)
{
    ENTER(NEED_INIT);
    REQUIRE(pctx, INVALID_VALUE);
    REQUIRE(is_device(dev), INVALID_DEVICE);
    TRY(sticky);
    CUcontext context = &contexts[dev];
    context->gpu = gpu_of_device(dev);
    REQUIRE(!gpu_is_lost(context->gpu) && !gpu_has(context->gpu, GPU_NO_CONTEXT), UNKNOWN);
    REQUIRE(!(gpu_has(context->gpu, GPU_EXCLUSIVE) && gpu_is_busy(context->gpu)),
            DEVICE_UNAVAILABLE);
    if (!context->default_stream)
        TRY(stream_create(context, &context->default_stream));
    context->retained++;
    *pctx = context;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice dev)
{
    ENTER(NEED_INIT);
    REQUIRE(is_device(dev), INVALID_DEVICE);
    REQUIRE(contexts[dev].retained, INVALID_CONTEXT);
    if (contexts[dev].retained == 1)
        context_wait(&contexts[dev]);
    contexts[dev].retained--;
    return CUDA_SUCCESS;
}

static bool is_context(CUcontext context)
{
    return (uintptr_t)context - (uintptr_t)contexts < sizeof contexts;
}

CUresult cuCtxSetCurrent(CUcontext ctx)
{
    ENTER(NEED_INIT);
    REQUIRE(!ctx || is_context(ctx), INVALID_CONTEXT);
    current = ctx;
    return CUDA_SUCCESS;
}

#define KNOWN(code, text) {#code, text, code}
static const struct {
    const char *name, *text;
    CUresult code;
} errors[] = {
    KNOWN(CUDA_SUCCESS, "no error"),
    KNOWN(CUDA_ERROR_INVALID_VALUE, "invalid argument"),
    KNOWN(CUDA_ERROR_OUT_OF_MEMORY, "out of memory"),
    KNOWN(CUDA_ERROR_NOT_INITIALIZED, "not initialized"),
    KNOWN(CUDA_ERROR_NO_DEVICE, "no device"),
    KNOWN(CUDA_ERROR_INVALID_DEVICE, "invalid device"),
    KNOWN(CUDA_ERROR_INVALID_IMAGE, "invalid kernel image"),
    KNOWN(CUDA_ERROR_INVALID_CONTEXT, "invalid context"),
    KNOWN(CUDA_ERROR_NO_BINARY_FOR_GPU, "no kernel image for this device"),
    KNOWN(CUDA_ERROR_NVLINK_UNCORRECTABLE, "uncorrectable NVLink error"),
    KNOWN(CUDA_ERROR_OPERATING_SYSTEM, "system call failed"),
    KNOWN(CUDA_ERROR_INVALID_HANDLE, "invalid handle"),
    KNOWN(CUDA_ERROR_NOT_FOUND, "symbol not found"),
    KNOWN(CUDA_ERROR_NOT_READY, "not ready"),
    KNOWN(CUDA_ERROR_ILLEGAL_ADDRESS, "illegal memory access"),
    KNOWN(CUDA_ERROR_CONTEXT_IS_DESTROYED, "context is destroyed"),
    KNOWN(CUDA_ERROR_MISALIGNED_ADDRESS, "misaligned address"),
    KNOWN(CUDA_ERROR_ILLEGAL_INSTRUCTION, "illegal instruction"),
    KNOWN(CUDA_ERROR_DEVICE_UNAVAILABLE, "device busy or unavailable"),
    KNOWN(CUDA_ERROR_LAUNCH_FAILED, "unspecified launch failure"),
    KNOWN(CUDA_ERROR_SYSTEM_NOT_READY, "system not ready"),
    KNOWN(CUDA_ERROR_UNKNOWN, "unknown error"),
    KNOWN(CUDA_ERROR_NOT_PERMITTED, "operation not permitted"),
    KNOWN(CUDA_ERROR_NOT_SUPPORTED, "operation not supported"),
};

static CUresult describe(CUresult code, bool as_name, const char **out)
{
    *out = nullptr;
    for (size_t i = 0; i < sizeof errors / sizeof *errors; i++)
        if (errors[i].code == code)
            *out = as_name ? errors[i].name : errors[i].text;
    return *out ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorName(CUresult error, const char **pStr)
{
    return describe(error, true, pStr);
}

CUresult cuGetErrorString(CUresult error, const char **pStr)
{
    return describe(error, false, pStr);
}
