/*
 * What the driver and NVML say about this host's GPUs. Nothing here makes a context, so asking
 * costs no GPU memory and does not claim a GPU that is in exclusive compute mode.
 */
#ifndef MESHBW_NVLINK_INVENTORY_H
#define MESHBW_NVLINK_INVENTORY_H

#include "transports/nvlink/cuda_api.h"
#include "transports/nvlink/nvml_api.h"

/* A GPU, or a MIG instance, that this process can see. */
struct visible_gpu {
    struct device device;
    nvmlDevice_t nvml; /* NULL without NVML, and for a MIG instance */
    CUdevice handle;
    CUuuid uuid;
    bool mig;
};

enum link {
    LINK_NONE, /* no peer access */
    LINK_PCIE,
    LINK_UNNAMED, /* peer access, but NVML does not say over what */
    LINK_NVLINK,
};

enum domain_state {
    DOMAIN_NONE,
    DOMAIN_UNKNOWN,      /* NVML is missing, too old, or failed */
    DOMAIN_UNREGISTERED, /* the GPU has a fabric, and has not joined it */
    DOMAIN_JOINED,
};

/* An NVLink domain that can span hosts. */
struct domain {
    enum domain_state state;
    unsigned clique;
    unsigned char cluster_uuid[NVML_GPU_FABRIC_UUID_LEN];
};

#define LOST_GPU_TEXT "has fallen off the bus or needs a reset; look for an Xid in the kernel log"

/* The number of working GPUs, at least 1, or -1. It leaves out `broken` more, and `error` says why.
 */
int inventory_list(struct visible_gpu out[MAX_DEVICES], int *broken, struct error *error);
uint64_t inventory_default_buffer(uint64_t memory_bytes);

bool inventory_link(const struct visible_gpu *from, const struct visible_gpu *to, enum link *out,
                    struct error *error);

struct domain inventory_domain(const struct visible_gpu *gpu);

/* ---- These do not need CUDA ---- */

/* The whole GPU at a PCI address. Returns NVML's status. */
int inventory_board(const char *pci, nvmlDevice_t *board,
                    char uuid[NVML_DEVICE_UUID_V2_BUFFER_SIZE]);
struct domain inventory_fabric(nvmlDevice_t board);
/* As nvidia-smi writes it, in 36 characters. Returns the end of the text. */
char *inventory_format_uuid(char *text, const unsigned char bytes[NVML_GPU_FABRIC_UUID_LEN]);

#endif
