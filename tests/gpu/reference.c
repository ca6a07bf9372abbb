#include "tests/gpu/reference.h"

#include "transports/nvlink/cuda_api.h"

enum { TRIALS = 3, COPIES = 4 };

struct stopwatch {
    CUstream stream;
    CUevent start, stop;
};

static bool time_copies(const struct stopwatch *watch, void *to, const void *from, size_t bytes,
                        float *milliseconds, struct error *error)
{
    /* The first copy is not timed: it keeps the GPU busy while the others are queued. */
    for (int i = 0; i <= COPIES; i++)
        if (!CUDA_CALL(error, cuMemcpyAsync, cuda_address(to), cuda_address(from), bytes,
                       watch->stream) ||
            (i == 0 && !CUDA_CALL(error, cuEventRecord, watch->start, watch->stream)))
            return false;
    return CUDA_CALL(error, cuEventRecord, watch->stop, watch->stream) &&
           CUDA_CALL(error, cuStreamSynchronize, watch->stream) &&
           CUDA_CALL(error, cuEventElapsedTime, milliseconds, watch->start, watch->stop);
}

/* A failure ends the process, so it frees nothing. */
bool reference_copy_rate(void *to, const void *from, size_t bytes, double *out, struct error *error)
{
    struct stopwatch watch;
    if (!cuda_load(error) ||
        !CUDA_CALL(error, cuStreamCreate, &watch.stream, CU_STREAM_NON_BLOCKING) ||
        !CUDA_CALL(error, cuEventCreate, &watch.start, CU_EVENT_DEFAULT) ||
        !CUDA_CALL(error, cuEventCreate, &watch.stop, CU_EVENT_DEFAULT))
        return false;
    *out = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        float milliseconds = 0;
        if (!time_copies(&watch, to, from, bytes, &milliseconds, error))
            return false;
        double rate = (double)bytes * COPIES / (milliseconds * 1e6);
        *out = rate > *out ? rate : *out;
    }
    return CUDA_CALL(error, cuEventDestroy, watch.start) &&
           CUDA_CALL(error, cuEventDestroy, watch.stop) &&
           CUDA_CALL(error, cuStreamDestroy, watch.stream);
}

static int attribute_of(const struct device *device, CUdevice_attribute attribute)
{
    struct error error;
    CUdevice handle = 0;
    return cuda_load(&error) && CUDA_CALL(&error, cuDeviceGet, &handle, device->ordinal)
               ? cuda_attribute(handle, attribute)
               : 0;
}

double reference_rated_copy(const struct device *device)
{
    double hertz = attribute_of(device, CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE) * 1e3;
    double bus_bytes = attribute_of(device, CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH) / 8.0;
    /* The bus moves data twice in a cycle, and a copy crosses it twice. */
    return hertz * bus_bytes / 1e9;
}

bool reference_can_share(const struct device *device)
{
    return attribute_of(device, CU_DEVICE_ATTRIBUTE_COMPUTE_MODE) == CU_COMPUTEMODE_DEFAULT;
}
