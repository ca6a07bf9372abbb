/* The CUDA driver, loaded at run time so that a compute node needs no toolkit. */
#ifndef MESHBW_NVLINK_CUDA_API_H
#define MESHBW_NVLINK_CUDA_API_H

#include <cuda.h>

#include "transports/plugin.h"

/*
 * X(function, suffix): libcuda.so.1 exports it under its name plus the suffix. The suffixes are
 * spelled out because cuda.h picks the newest version, which an older driver lacks: it makes
 * cuEventElapsedTime a symbol of 12.8. All of these are in the 11.4 driver.
 */
#define CUDA_FUNCTIONS(X)                                                                          \
    X(cuInit, "")                                                                                  \
    X(cuDriverGetVersion, "")                                                                      \
    X(cuGetErrorName, "")                                                                          \
    X(cuDeviceGetCount, "")                                                                        \
    X(cuDeviceGet, "")                                                                             \
    X(cuDeviceGetName, "")                                                                         \
    X(cuDeviceGetUuid, "_v2")                                                                      \
    X(cuDeviceGetPCIBusId, "")                                                                     \
    X(cuDeviceTotalMem, "_v2")                                                                     \
    X(cuDeviceGetAttribute, "")                                                                    \
    X(cuDeviceCanAccessPeer, "")                                                                   \
    X(cuDevicePrimaryCtxRetain, "")                                                                \
    X(cuDevicePrimaryCtxRelease, "_v2")                                                            \
    X(cuCtxSetCurrent, "")                                                                         \
    X(cuModuleLoadData, "")                                                                        \
    X(cuModuleGetFunction, "")                                                                     \
    X(cuModuleUnload, "")                                                                          \
    X(cuFuncGetAttribute, "")                                                                      \
    X(cuFuncSetAttribute, "")                                                                      \
    X(cuLaunchKernel, "")                                                                          \
    X(cuStreamCreate, "")                                                                          \
    X(cuStreamSynchronize, "")                                                                     \
    X(cuStreamDestroy, "_v2")                                                                      \
    X(cuEventCreate, "")                                                                           \
    X(cuEventRecord, "")                                                                           \
    X(cuEventQuery, "")                                                                            \
    X(cuEventElapsedTime, "")                                                                      \
    X(cuEventDestroy, "_v2")                                                                       \
    X(cuMemcpyAsync, "")                                                                           \
    X(cuMemGetInfo, "_v2")                                                                         \
    X(cuMemAlloc, "_v2")                                                                           \
    X(cuMemFree, "_v2")                                                                            \
    X(cuMemHostAlloc, "")                                                                          \
    X(cuMemFreeHost, "")                                                                           \
    X(cuMemGetAllocationGranularity, "")                                                           \
    X(cuMemCreate, "")                                                                             \
    X(cuMemRelease, "")                                                                            \
    X(cuMemAddressReserve, "")                                                                     \
    X(cuMemAddressFree, "")                                                                        \
    X(cuMemMap, "")                                                                                \
    X(cuMemUnmap, "")                                                                              \
    X(cuMemSetAccess, "")                                                                          \
    X(cuMemExportToShareableHandle, "")                                                            \
    X(cuMemImportFromShareableHandle, "")

#define HAVE_DMABUF (CUDA_VERSION >= 11070)
#define HAVE_PCIE_DMABUF (CUDA_VERSION >= 12080)
#define HAVE_MULTICAST (CUDA_VERSION >= 12010)

/* X(function): NULL before the 12.1 driver, which then says that no GPU has multicast. */
#if HAVE_MULTICAST
#define CUDA_MULTICAST_FUNCTIONS(X)                                                                \
    X(cuMulticastGetGranularity)                                                                   \
    X(cuMulticastCreate) X(cuMulticastAddDevice) X(cuMulticastBindMem) X(cuMulticastUnbind)
#else
#define CUDA_MULTICAST_FUNCTIONS(X)
#endif

struct cuda_api {
#define X(function, suffix) typeof(function) *(function);
    CUDA_FUNCTIONS(X)
#undef X
#define X(function) typeof(function) *(function);
    CUDA_MULTICAST_FUNCTIONS(X)
#undef X
#if HAVE_DMABUF
    /* NULL before the 11.7 driver. */
    typeof(cuMemGetHandleForAddressRange) *cuMemGetHandleForAddressRange;
#endif
};

/* Filled by cuda_load(). */
extern struct cuda_api cuda;

/* Loads and starts the driver, once for the process. It is never unloaded. */
bool cuda_load(struct error *error);

/* True for CUDA_SUCCESS. Otherwise names the call and the code in `error`. */
bool cuda_succeeded(CUresult result, const char *call, struct error *error);

#define CUDA_CALL(error, function, ...) cuda_succeeded(cuda.function(__VA_ARGS__), #function, error)

/* The same for a call that takes memory during set-up: to run out of it is no fault of the GPU. */
bool cuda_obtained(CUresult result, const char *call, struct error *error);

#define CUDA_OBTAIN(error, function, ...)                                                          \
    cuda_obtained(cuda.function(__VA_ARGS__), #function, error)

const char *cuda_error_name(CUresult result);

/* 0 where the driver is too old to know the attribute. */
int cuda_attribute(CUdevice device, CUdevice_attribute attribute);

/* With unified addressing, one number names a byte to the host and to every GPU. */
static inline void *cuda_pointer(CUdeviceptr address)
{
    return (void *)(uintptr_t)address;
}

static inline CUdeviceptr cuda_address(const void *pointer)
{
    return (uintptr_t)pointer;
}

#endif
