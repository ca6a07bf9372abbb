/* GPU buffers, for this plugin's transport and for any other. */
#ifndef MESHBW_NVLINK_MEMORY_H
#define MESHBW_NVLINK_MEMORY_H

#include "transports/nvlink/context.h"

/* A buffer's `allocation` is its struct mapping. */
extern const struct memory_ops nvlink_memory;

const struct context *memory_context(const void *instance);

#endif
