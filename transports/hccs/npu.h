/* An endpoint's hold on its NPU, and the plugin's memory. On A3 an NPU is one die of a card. */
#ifndef MESHBW_HCCS_NPU_H
#define MESHBW_HCCS_NPU_H

#include "transports/hccs/cann.h"

enum { NO_SUPERPOD = -1 };

struct identity {
    int32_t physical; /* its number to npu-smi and hccn_tool */
    bool is_a3;
    int64_t superpod; /* the physical one, or NO_SUPERPOD */
    uint32_t sdid;    /* its address in the SuperPoD */
};

struct allocation {
    void *address;
    size_t bytes;
    char key[IPC_KEY_BYTES]; /* empty until it is exported */
    struct allocation *next;
};

struct npu {
    int ordinal;
    struct identity identity;
    void *context;
    void *stream; /* for untimed work */
    struct allocation *allocations;
    struct buffer staging; /* pinned host memory, in which patterns are made and checked */
};

extern const struct memory_ops npu_memory;

/* Comes first in every call from the core, as one thread may serve several endpoints. */
bool npu_enter(const struct npu *npu, struct error *error);
/* Whole huge pages, as an export needs. They stay until the memory is closed. */
bool npu_allocate(struct npu *npu, size_t bytes, struct buffer *out, struct error *error);
/* Pinned host memory of out->bytes, unless that is 0. Free it with npu_unpin(). */
bool npu_pin(struct buffer *out, struct error *error);
void npu_unpin(struct buffer *buffer);

#endif
