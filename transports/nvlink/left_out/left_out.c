/*
 * Takes the plugin's place in a build that found no CUDA toolkit. Without it, such a build would
 * measure the host memory of a GPU rack, and pass.
 */
#include <dlfcn.h>

#include "transports/plugin.h"

/* As cuda.h numbers them. */
enum { CUDA_ERROR_STUB_LIBRARY = 34, CUDA_ERROR_NO_DEVICE = 100 };

static bool sees_gpus()
{
    void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    int (*init)(unsigned flags) = driver ? dlsym(driver, "cuInit") : nullptr;
    int result = init ? init(0) : CUDA_ERROR_NO_DEVICE;
    return result != CUDA_ERROR_NO_DEVICE && result != CUDA_ERROR_STUB_LIBRARY;
}

void meshbw_left_out(struct error *why)
{
    if (sees_gpus())
        fail(why, ERROR_FAILED,
             "there are NVIDIA GPUs, and this meshbw was built without the CUDA toolkit; build "
             "anew where nvcc is, or set CUDA_VISIBLE_DEVICES= to measure host memory");
    else
        fail(why, ERROR_UNSUPPORTED, "meshbw was built without the CUDA toolkit");
}
