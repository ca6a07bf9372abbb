/* One endpoint's hold on its GPU: the CUDA context and the loaded kernels. */
#ifndef MESHBW_NVLINK_CONTEXT_H
#define MESHBW_NVLINK_CONTEXT_H

#include "transports/nvlink/inventory.h"
#include "transports/nvlink/shape.h"

struct context {
    struct visible_gpu visible[MAX_DEVICES];
    int visible_count;
    const struct visible_gpu *gpu; /* ours, among them */
    struct gpu_limits limits;
    struct domain domain;
    CUresult fabric_probe; /* CUDA_SUCCESS when buffers can be shared across the domain */

    CUcontext handle;
    CUmodule module;
    CUfunction kernels[KERNEL_COUNT]; /* NULL until loaded */
    CUstream stream;                  /* for untimed work */
    struct gpu_tally *tally;          /* in device memory */
};

/* `context` starts zeroed, and needs context_close() even after a failure. */
bool context_open(struct context *context, const struct device *device, struct error *error);
void context_close(struct context *context);

/* Comes first in every call from the core, as one thread may serve several endpoints. */
bool context_enter(const struct context *context, struct error *error);

/* Loads one of GPU_HOPPER_KERNELS, unless that was done. It waits for the kernels that run. */
bool context_need(struct context *context, enum kernel kernel, struct error *error);

/* `parameters` is the kernel's struct from kernels/gpu.h. */
bool context_launch_as(const struct context *context, CUstream stream, enum kernel kernel,
                       struct shape shape, void *parameters, struct error *error);
/* The same, on the whole GPU. */
bool context_launch(const struct context *context, CUstream stream, enum kernel kernel,
                    void *parameters, struct error *error);

/* Pinned host memory, at the same address for the GPU. Free it with cuMemFreeHost(). */
void *context_pin(size_t bytes, struct error *error);

#endif
