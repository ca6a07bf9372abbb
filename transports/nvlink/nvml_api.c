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
    return started ? &nvml : nullptr;
}

static double value_of(const struct nvml_field *field)
{
    if (field->status != NVML_SUCCESS)
        return -1;
    switch (field->type) {
    case NVML_VALUE_TYPE_UNSIGNED_SHORT:
        return field->value.narrow;
    case NVML_VALUE_TYPE_SIGNED_INT:
        return field->value.plain;
    case NVML_VALUE_TYPE_UNSIGNED_INT:
        return field->value.plain_unsigned;
    case NVML_VALUE_TYPE_UNSIGNED_LONG:
    case NVML_VALUE_TYPE_UNSIGNED_LONG_LONG:
    case NVML_VALUE_TYPE_SIGNED_LONG_LONG:
        return (double)field->value.wide; /* NVML's "not available", all ones, becomes -1 */
    default:
        return -1;
    }
}

void nvml_link_fields(nvmlDevice_t gpu, enum nvml_field_id id, int count, double *out)
{
    struct nvml_field fields[MAX_LINKS];
    for (int i = 0; i < count; i++)
        fields[i] = (struct nvml_field){.id = id, .scope = i, .status = NVML_ERROR_NOT_SUPPORTED};
    bool answered = NVML_ANSWERS(nvmlDeviceGetFieldValues, gpu, count, fields);
    for (int i = 0; i < count; i++)
        out[i] = answered ? value_of(&fields[i]) : -1;
}

double nvml_field(nvmlDevice_t gpu, enum nvml_field_id id)
{
    double value;
    nvml_link_fields(gpu, id, 1, &value);
    return value;
}
