#include "transports/nvlink/cuda_api.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

struct cuda_api cuda;

static bool started;
static struct error start_error;

/* The fix for those codes that have one whatever the call, ready to follow the code's name. */
static const char *advice(CUresult result)
{
    switch (result) {
    case CUDA_ERROR_SYSTEM_NOT_READY:
        return "; start nvidia-fabricmanager";
    case CUDA_ERROR_SYSTEM_DRIVER_MISMATCH:
        return "; libcuda and the kernel module differ in version: reload the module or reboot";
    case CUDA_ERROR_NVLINK_UNCORRECTABLE:
    case CUDA_ERROR_ECC_UNCORRECTABLE:
        return "; look for an Xid in the kernel log";
    default:
        return "";
    }
}

const char *cuda_error_name(CUresult result)
{
    const char *name = nullptr;
    return cuda.cuGetErrorName(result, &name) == CUDA_SUCCESS ? name : "an unknown CUDA error";
}

bool cuda_succeeded(CUresult result, const char *call, struct error *error)
{
    return result == CUDA_SUCCESS || fail(error, ERROR_FAILED, "%s: %s (%d)%s", call,
                                          cuda_error_name(result), (int)result, advice(result));
}

bool cuda_obtained(CUresult result, const char *call, struct error *error)
{
    if (result != CUDA_ERROR_OUT_OF_MEMORY)
        return cuda_succeeded(result, call, error);
    return fail(error, ERROR_UNSUPPORTED,
                "%s: the GPU's memory is full; end the jobs that nvidia-smi lists", call);
}

static bool start(struct error *error)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return fail(error, ERROR_UNSUPPORTED, "no NVIDIA driver: %s", dlerror());

    const struct {
        void **address;
        const char *symbol;
    } functions[] = {
#define X(function, suffix) {(void **)&cuda.function, #function suffix},
        CUDA_FUNCTIONS(X)
#undef X
    };
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++) {
        *functions[i].address = dlsym(library, functions[i].symbol);
        if (!*functions[i].address)
            return fail(error, ERROR_UNSUPPORTED, "the NVIDIA driver lacks %s; update it",
                        functions[i].symbol);
    }
#if HAVE_DMABUF
    *(void **)&cuda.cuMemGetHandleForAddressRange = dlsym(library, "cuMemGetHandleForAddressRange");
#endif
#define X(function) *(void **)&cuda.function = dlsym(library, #function);
    CUDA_MULTICAST_FUNCTIONS(X)
#undef X

    /* The most that the driver allows. With its default of 8, the ninth flow waits for the first.
     */
    setenv("CUDA_DEVICE_MAX_CONNECTIONS", "32", 0);
    CUresult result = cuda.cuInit(0);
    if (result == CUDA_ERROR_NO_DEVICE)
        return fail(error, ERROR_UNSUPPORTED, "no NVIDIA GPU is visible");
    if (result == CUDA_ERROR_STUB_LIBRARY)
        return fail(error, ERROR_UNSUPPORTED,
                    "libcuda.so.1 is the toolkit's stub; take its folder out of LD_LIBRARY_PATH");
    return cuda_succeeded(result, "cuInit", error);
}

static void start_once(void)
{
    started = start(&start_error);
}

bool cuda_load(struct error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_once);
    if (!started)
        *error = start_error;
    return started;
}

int cuda_attribute(CUdevice device, CUdevice_attribute attribute)
{
    int value = 0;
    return cuda.cuDeviceGetAttribute(&value, attribute, device) == CUDA_SUCCESS ? value : 0;
}
