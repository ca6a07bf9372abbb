/* What every entry point of the libcuda double shares: one lock, contexts and refusals. */
#ifndef MESHBW_DOUBLE_DRIVER_H
#define MESHBW_DOUBLE_DRIVER_H

#include <cuda.h>

#include "world.h"

#pragma GCC visibility push(hidden)

enum {
    MAX_BLOCK_THREADS = 1024,
    MAX_SM_THREADS = 2048,
    /* Bytes of shared memory, as on an H100. A kernel must ask for more than the default. */
    SM_SHARED = 228 << 10,
    RESERVED_SHARED = 1 << 10,
    MAX_BLOCK_SHARED = SM_SHARED - RESERVED_SHARED,
    DEFAULT_BLOCK_SHARED = 48 << 10,
};

/* Only primary contexts exist. */
struct CUctx_st {
    int gpu;
    int retained;
    CUstream default_stream;
    double host_ns;                /* the modelled time at which the host makes its next call */
    size_t swept_start, swept_end; /* offsets that local copies have read since the last fill */
};

enum need { NEED_NOTHING, NEED_INIT, NEED_CONTEXT };

/* Takes the lock, whatever it returns. */
CUresult driver_enter(enum need need, const char *function);
void driver_leave(const CUresult *unused);
/* Lets other threads call in for a moment, from a call that blocks. */
void driver_pause(void);

#define TRY(call)                                                                                  \
    do {                                                                                           \
        CUresult tried = (call);                                                                   \
        if (tried != CUDA_SUCCESS)                                                                 \
            return tried;                                                                          \
    } while (0)

/* Starts an entry point, which then holds the lock until it returns. */
#define ENTER(need)                                                                                \
    __attribute__((cleanup(driver_leave))) const CUresult entry = driver_enter(need, __func__);    \
    TRY(entry)

/* Returns `code`, and prints the reason under MESHBW_DOUBLE_TRACE. */
CUresult refuse(CUresult code, const char *reason);

#define REQUIRE(condition, code)                                                                   \
    do {                                                                                           \
        if (!(condition))                                                                          \
            return refuse(CUDA_ERROR_##code, "needs " #condition);                                 \
    } while (0)

/* From now on, every call in this process that needs a context fails with `code`. */
void poison(CUresult code);
CUresult sticky_error(void);

CUcontext current_context(void);

/* Applies CUDA_VISIBLE_DEVICES. Returns how many devices remain. */
int devices_discover(void);
bool is_device(CUdevice device);
int gpu_of_device(CUdevice device);
bool gpu_is_visible(int gpu);

#pragma GCC visibility pop

#endif
