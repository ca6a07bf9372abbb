/* One endpoint's hold on its GPU: the CUDA context and the loaded kernels. */
#ifndef MESHBW_NVLINK_CONTEXT_H
#define MESHBW_NVLINK_CONTEXT_H

#include "kernels/gpu.h"
#include "transports/nvlink/inventory.h"

enum kernel {
#define X(name) KERNEL_##name,
    GPU_KERNELS(X)
#undef X
        KERNEL_COUNT
};

struct context {
    struct visible_gpu visible[MAX_DEVICES];
    int visible_count;
    const struct visible_gpu *gpu; /* ours, among them */
    unsigned sm_count;
    struct domain domain;
    CUresult fabric_probe; /* CUDA_SUCCESS when buffers can be shared across the domain */

    CUcontext handle;
    CUmodule module;
    CUfunction kernels[KERNEL_COUNT];
    CUstream stream;         /* for untimed work */
    struct gpu_tally *tally; /* in device memory */
};

/* `context` starts zeroed, and needs context_close() even after a failure. */
bool context_open(struct context *context, const struct device *device, struct error *error);
void context_close(struct context *context);

/* Comes first in every call from the core, as one thread may serve several endpoints. */
bool context_enter(const struct context *context, struct error *error);

/* `parameters` is the kernel's struct from kernels/gpu.h. */
bool context_launch(const struct context *context, CUstream stream, enum kernel kernel,
                    void *parameters, struct error *error);

/* Pinned host memory, at the same address for the GPU. Free it with cuMemFreeHost(). */
void *context_pin(size_t bytes, struct error *error);

#endif
