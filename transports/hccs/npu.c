#include "transports/hccs/npu.h"

#include <stdlib.h>
#include <sys/param.h>

#include "kernels/cpu.h"

enum { HUGE_PAGE = 2 << 20, DEFAULT_BUFFER = 256 << 20, UUID_BYTES = 16 };

/* ---- Listing ---- */

static int64_t attribute(int ordinal, int which, int64_t otherwise)
{
    int64_t value;
    return acl_answered(cann.aclrtGetDeviceInfo(ordinal, which, &value)) ? value : otherwise;
}

static const char *soc_name(void)
{
    const char *name = cann.aclrtGetSocName();
    return name ? name : "";
}

static bool soc_is(const char *family)
{
    return strncmp(soc_name(), family, strlen(family)) == 0;
}

static bool identify(int ordinal, struct identity *out, struct error *error)
{
    *out = (struct identity){.is_a3 = soc_is("Ascend910_93"), .superpod = NO_SUPERPOD};
    if (out->is_a3 &&
        attribute(ordinal, ATTRIBUTE_SERVER_ID, NO_SUPERPOD_SERVER) != NO_SUPERPOD_SERVER) {
        out->superpod = attribute(ordinal, ATTRIBUTE_SUPERPOD_ID, NO_SUPERPOD);
        out->sdid = (uint32_t)attribute(ordinal, ATTRIBUTE_SDID, 0);
    }
    return ACL_CALL(error, aclrtGetPhyDevIdByLogicDevId, ordinal, &out->physical);
}

static bool describe(int ordinal, struct device *out, struct error *error)
{
    struct identity identity;
    if (!identify(ordinal, &identity, error))
        return false;
    *out = (struct device){
        .kind = MEMORY_ASCEND,
        .ordinal = ordinal,
        .memory_bytes = attribute(ordinal, ATTRIBUTE_MEMORY_BYTES, 0),
        .cache_bytes = attribute(ordinal, ATTRIBUTE_CACHE_BYTES, 0),
        .default_buffer_bytes = DEFAULT_BUFFER,
    };
    while (out->memory_bytes && out->default_buffer_bytes > MAX(out->memory_bytes / 64, HUGE_PAGE))
        out->default_buffer_bytes /= 2;
    snprintf(out->name, sizeof out->name, "npu%d", identity.physical);
    snprintf(out->model, sizeof out->model, "%s", soc_name());
    if (!cann.aclrtDeviceGetPCIBusId ||
        !acl_answered(cann.aclrtDeviceGetPCIBusId(ordinal, out->pci, sizeof out->pci)))
        *out->pci = '\0';

    /* With the number, two dies differ even if they share a UUID, or the driver gives none. */
    unsigned char uuid[UUID_BYTES];
    char *end = out->uuid;
    if (acl_answered(cann.aclrtDeviceGetUuid(ordinal, uuid)))
        for (int i = 0; i < UUID_BYTES; i++)
            end += sprintf(end, "%02x", uuid[i]);
    sprintf(end, "-%d", identity.physical);
    return true;
}

static int memory_list(struct device out[MAX_DEVICES], struct error *error)
{
    uint32_t count = 0;
    if (!cann_load_runtime(error) || !ACL_CALL(error, aclrtGetDeviceCount, &count))
        return -1;
    /* With no digit after it, this is a chip of the generation before A2. */
    bool is_a2 = soc_is("Ascend910B") && strcmp(soc_name(), "Ascend910B") != 0;
    if (count && !is_a2 && !soc_is("Ascend910_93")) {
        fail(error, ERROR_FAILED, "the NPUs are '%s', and hccs knows only Atlas A2 and A3",
             soc_name());
        return -1;
    }
    count = MIN(count, MAX_DEVICES);
    for (uint32_t i = 0; i < count; i++)
        if (!describe((int)i, &out[i], error))
            return -1;
    return (int)count;
}

/* ---- An open NPU ---- */

bool npu_enter(const struct npu *npu, struct error *error)
{
    return ACL_CALL(error, aclrtSetCurrentContext, npu->context);
}

bool npu_pin(struct buffer *out, struct error *error)
{
    if (!out->bytes || ACL_CALL(error, aclrtMallocHost, &out->address, out->bytes))
        return true;
    if (error->kind == ERROR_UNSUPPORTED)
        fail(error, ERROR_UNSUPPORTED, "cannot pin %zu MiB of host memory; give a smaller -b",
             out->bytes >> 20);
    *out = (struct buffer){0};
    return false;
}

void npu_unpin(struct buffer *buffer)
{
    if (buffer->address)
        cann.aclrtFreeHost(buffer->address);
    *buffer = (struct buffer){0};
}

static void memory_close(void *instance)
{
    struct npu *npu = instance;
    cann.aclrtSetCurrentContext(npu->context);
    for (struct allocation *next; npu->allocations; npu->allocations = next) {
        next = npu->allocations->next;
        /* An export may be closed only after all its imports, so it is left to the driver. */
        if (!*npu->allocations->key)
            cann.aclrtFree(npu->allocations->address);
        free(npu->allocations);
    }
    npu_unpin(&npu->staging);
    if (npu->stream)
        cann.aclrtDestroyStream(npu->stream);
    cann.aclrtResetDevice(npu->ordinal);
    free(npu);
}

static void *memory_open(const struct device *device, struct error *error)
{
    if (!cann_load_runtime(error) || !ACL_CALL(error, aclrtSetDevice, device->ordinal))
        return nullptr;
    struct npu *npu = calloc(1, sizeof *npu);
    if (!npu) {
        fail(error, ERROR_UNSUPPORTED, "out of host memory");
        return nullptr;
    }
    npu->ordinal = device->ordinal;
    if (ACL_CALL(error, aclrtGetCurrentContext, &npu->context) &&
        identify(npu->ordinal, &npu->identity, error) &&
        ACL_CALL(error, aclrtCreateStream, &npu->stream))
        return npu;
    memory_close(npu);
    return nullptr;
}

bool npu_allocate(struct npu *npu, size_t bytes, struct buffer *out, struct error *error)
{
    struct allocation made = {.bytes = roundup(MAX(bytes, 1), HUGE_PAGE), .next = npu->allocations};
    if (!ACL_CALL(error, aclrtMalloc, &made.address, made.bytes, MALLOC_HUGE_ONLY))
        return false;
    struct allocation *kept = malloc(sizeof *kept);
    if (!kept)
        return fail(error, ERROR_UNSUPPORTED, "out of host memory");
    *kept = made;
    npu->allocations = kept;
    *out = (struct buffer){made.address, bytes, kept};
    return true;
}

static bool memory_alloc(void *instance, size_t bytes, struct buffer *out, struct error *error)
{
    return npu_enter(instance, error) && npu_allocate(instance, bytes, out, error);
}

static bool memory_copy(void *instance, void *to, const void *from, size_t bytes,
                        struct error *error)
{
    const struct npu *npu = instance;
    int kind = COPY_DEVICE_TO_HOST;
    for (const struct allocation *own = npu->allocations; own; own = own->next)
        if ((uintptr_t)to - (uintptr_t)own->address < own->bytes)
            kind = COPY_HOST_TO_DEVICE;
    return !bytes ||
           (npu_enter(npu, error) && ACL_CALL(error, aclrtMemcpy, to, bytes, from, bytes, kind));
}

static bool stage(struct npu *npu, size_t bytes, struct error *error)
{
    if (bytes <= npu->staging.bytes)
        return true;
    if (!npu_enter(npu, error))
        return false;
    npu_unpin(&npu->staging);
    npu->staging.bytes = bytes;
    return npu_pin(&npu->staging, error);
}

static bool memory_fill(void *instance, void *address, size_t bytes, uint64_t key,
                        struct error *error)
{
    struct npu *npu = instance;
    if (!stage(npu, bytes, error))
        return false;
    cpu_fill(npu->staging.address, bytes, key);
    return memory_copy(npu, address, npu->staging.address, bytes, error);
}

static bool memory_check(void *instance, const void *address, size_t bytes, uint64_t key,
                         struct mismatch *out, struct error *error)
{
    struct npu *npu = instance;
    if (!stage(npu, bytes, error) || !memory_copy(npu, npu->staging.address, address, bytes, error))
        return false;
    out->words = cpu_check(npu->staging.address, bytes, key, &out->first_offset);
    return true;
}

const struct memory_ops npu_memory = {
    .list = memory_list,
    .open = memory_open,
    .alloc = memory_alloc,
    .fill = memory_fill,
    .check = memory_check,
    .copy = memory_copy,
    .close = memory_close,
};
