/* What the GPU's and the NIC's kernel drivers tell each other: here, the two doubles. */
#ifndef MESHBW_DOUBLE_GPUDIRECT_H
#define MESHBW_DOUBLE_GPUDIRECT_H

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* Also the whole content of a dma-buf's descriptor, which only its own process can use. */
struct gpu_pages {
    char *data;
    uint64_t bytes;
    int gpu;
    bool over_pcie; /* mapped by BAR1, on a GPU whose usual way is its C2C link */
};

/* Of the libcuda double, in place of nvidia-peermem. False unless a NIC may have the range. */
bool double_pin_gpu_pages(uint64_t address, uint64_t bytes, struct gpu_pages *out);

/* "dma-buf", "peer-memory", or "none" where the GPUs could and no driver does. NULL with no NICs.
 */
static inline const char *gpudirect_way(void)
{
    return getenv("MESHBW_DOUBLE_GPUDIRECT");
}

static inline bool gpudirect_is(const char *way)
{
    const char *chosen = gpudirect_way();
    return chosen && strcmp(chosen, way) == 0;
}

#endif
