/* Who else computes on a GPU. */
#ifndef MESHBW_NVLINK_USERS_H
#define MESHBW_NVLINK_USERS_H

#include <stddef.h>

#include "transports/nvlink/nvml_api.h"

/* Leaves `out` alone if nobody is known to. It counts this job's own workers, once they are open.
 */
void users_describe(nvmlDevice_t gpu, char *out, size_t size);

#endif
