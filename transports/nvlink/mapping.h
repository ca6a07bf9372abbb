/* GPU memory that other processes can map: made here, exported, or imported from a peer. */
#ifndef MESHBW_NVLINK_MAPPING_H
#define MESHBW_NVLINK_MAPPING_H

#include "transports/nvlink/cuda_api.h"

#define HAVE_FABRIC_HANDLES (CUDA_VERSION >= 12040)
#if HAVE_FABRIC_HANDLES
#define FABRIC_HANDLE_TYPE CU_MEM_HANDLE_TYPE_FABRIC
#else
#define FABRIC_HANDLE_TYPE CU_MEM_HANDLE_TYPE_NONE /* unused, because the probe always fails */
#endif

/* Names an allocation to the other hosts of an NVLink domain. */
struct fabric_handle {
    alignas(8) unsigned char data[CU_IPC_HANDLE_SIZE];
};

/* Zeroed when there is none. A call that fails leaves it so. */
struct mapping {
    CUdeviceptr address;
    size_t bytes; /* rounded up to the GPU's page size */
    CUmemGenericAllocationHandle handle;
};

/* Every call needs the device's context to be current. */

/* Tries a small allocation. The driver's code says why fabric handles cannot be had. */
CUresult mapping_probe_fabric(CUdevice device);

/* `fabric` only where the probe succeeded. */
bool mapping_create(CUdevice device, size_t bytes, bool fabric, struct mapping *out,
                    struct error *error);
/* Likewise. The CPU can use it too, at the same address. */
bool mapping_create_in_host(CUdevice device, int numa_node, size_t bytes, struct mapping *out,
                            struct error *error);

/* The caller closes *out. */
bool mapping_export_fd(const struct mapping *mapping, int *out, struct error *error);
bool mapping_export_dmabuf(CUdevice device, const struct mapping *mapping, bool over_pcie, int *out,
                           struct error *error);
bool mapping_export_fabric(const struct mapping *mapping, struct fabric_handle *out,
                           struct error *error);

/* `bytes` is that of the exporter's mapping. */
bool mapping_import_fd(CUdevice device, int fd, size_t bytes, struct mapping *out,
                       struct error *error);
bool mapping_import_fabric(CUdevice device, struct fabric_handle handle, size_t bytes,
                           struct mapping *out, struct error *error);

void mapping_destroy(struct mapping *mapping);

/* The steps of an import and of mapping_destroy(), for a handle that needs more between them. */
bool handle_import_fd(int fd, CUmemGenericAllocationHandle *out, struct error *error);
bool handle_import_fabric(struct fabric_handle handle, CUmemGenericAllocationHandle *out,
                          struct error *error);
/* Gives an address to a mapping that has a handle and a size. */
bool mapping_map(CUdevice device, struct mapping *mapping, struct error *error);
void mapping_unmap(struct mapping *mapping);

#endif
