/* GPU buffers, for this plugin's transport and for any other. */
#ifndef MESHBW_NVLINK_MEMORY_H
#define MESHBW_NVLINK_MEMORY_H

#include "transports/nvlink/context.h"

/* A buffer's `allocation` is its struct mapping. */
extern const struct memory_ops nvlink_memory;

struct context *memory_context(void *instance);

/* As memory_ops.fill and check, for any content. */
bool memory_fill_with(const struct context *context, void *address, size_t bytes,
                      struct gpu_content content, struct error *error);
bool memory_check_for(const struct context *context, const void *address, size_t bytes,
                      struct gpu_content content, struct mismatch *out, struct error *error);

#endif
