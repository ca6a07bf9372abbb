#include "transports/nvlink/nvml_api.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stddef.h>

static struct nvml_api nvml;
static bool started;

static void start_once(void)
{
    void *library = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return;

    const struct {
        void **address;
        const char *symbol;
        bool required;
    } functions[] = {
#define X(function, required, parameters) {(void **)&nvml.function, #function, required},
        NVML_FUNCTIONS(X)
#undef X
    };
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++) {
        *functions[i].address = dlsym(library, functions[i].symbol);
        if (!*functions[i].address && functions[i].required)
            return;
    }
    started = nvml.nvmlInit_v2() == NVML_SUCCESS;
}

const struct nvml_api *nvml_load(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_once);
    return started ? &nvml : NULL;
}
