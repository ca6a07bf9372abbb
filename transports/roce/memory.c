/* Registering host and device memory with the NIC. */
#include <errno.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "transports/cause_words.h"
#include "transports/roce/data_direct.h"
#include "transports/roce/roce.h"

enum {
    ACCESS = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ,
    /* A device that does not offer it ignores the flag. */
    PAYLOAD_ACCESS = ACCESS | IBV_ACCESS_RELAXED_ORDERING,
    TRIAL_BYTES = 2 << 20,
};

bool fail_to_lock(struct error *error, enum error_kind kind, const char *call, int number)
{
    struct rlimit limit;
    getrlimit(RLIMIT_MEMLOCK, &limit);
    if ((number != ENOMEM && number != EPERM) || limit.rlim_cur == RLIM_INFINITY)
        return fail(error, number == ENOMEM ? kind : ERROR_FAILED, "%s: %s", call,
                    strerror(number));
    return fail(error, kind,
                "%s: the locked-memory limit is %llu KiB; set 'ulimit -l unlimited' for the job on "
                "every host (memlock in limits.conf, LimitMEMLOCK for slurmd, or --ulimit "
                "memlock=-1 for a container)",
                call, (unsigned long long)limit.rlim_cur >> 10);
}

static void release(struct region *region)
{
    if (region->handle)
        ibv_dereg_mr(region->handle);
    if (region->mapped)
        munmap(region->address, region->mapped);
    *region = (struct region){0};
}

/* `lack` is the kind of error to give for too little memory. */
static bool add_host(struct roce *roce, enum region_kind kind, size_t bytes, enum error_kind lack,
                     struct error *error)
{
    if (!bytes)
        return true;
    void *address =
        mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (address == MAP_FAILED)
        return fail(error, lack, "mmap of %zu MiB: %m; give a smaller -b", bytes >> 20);
    /* Fewer pages, fewer misses in the NIC's translation cache. */
    madvise(address, bytes, MADV_HUGEPAGE);
    unsigned access = kind == REGION_SIGNALS ? ACCESS : PAYLOAD_ACCESS;
    roce->regions[kind] =
        (struct region){address, bytes, ibv_reg_mr(roce->domain, address, bytes, access)};
    return roce->regions[kind].handle || fail_to_lock(error, lack, "ibv_reg_mr", errno);
}

static struct ibv_mr *register_dmabuf(const struct roce *roce, const struct buffer *buffer)
{
    const struct memory_ops *ops = roce->device_ops;
    typeof(ops->export_dmabuf) make =
        roce->gpudirect == GPUDIRECT_DMABUF ? ops->export_dmabuf : ops->export_pcie_dmabuf;
    uint64_t offset = 0;
    struct error ignored;
    int fd = make ? make(roce->device_memory, buffer, &offset, &ignored) : -1;
    if (fd < 0)
        return nullptr;
    struct ibv_mr *handle =
        (roce->gpudirect == GPUDIRECT_DATA_DIRECT ? data_direct_register : ibv_reg_dmabuf_mr)(
            roce->domain, offset, buffer->bytes, (uintptr_t)buffer->address, fd, PAYLOAD_ACCESS);
    close(fd);
    return handle;
}

static bool add_device(struct roce *roce, enum region_kind kind, const struct buffer *buffer)
{
    struct ibv_mr *handle =
        roce->gpudirect == GPUDIRECT_PEER_MEMORY
            ? ibv_reg_mr(roce->domain, buffer->address, buffer->bytes, PAYLOAD_ACCESS)
            : register_dmabuf(roce, buffer);
    roce->regions[kind] = (struct region){buffer->address, 0, handle};
    return handle;
}

/* As in NCCL, memory is mapped over PCIe only for a function that shares a switch with the GPU. */
static bool suits_place(const struct port_choice *port, enum gpudirect way)
{
    if (way == GPUDIRECT_DATA_DIRECT)
        return port->direct_distance <= PCI_PXB;
    return way != GPUDIRECT_PCIE_DMABUF || port->distance <= PCI_PXB;
}

static void find_gpudirect(struct roce *roce, const struct buffer *trial)
{
    for (roce->gpudirect = GPUDIRECT_DATA_DIRECT; roce->gpudirect <= GPUDIRECT_PEER_MEMORY;
         roce->gpudirect++)
        if (suits_place(&roce->port, roce->gpudirect) &&
            add_device(roce, REGION_DEVICE_SEND, trial))
            return;
    roce->gpudirect = GPUDIRECT_NONE;
}

bool memory_prepare(struct roce *roce, struct error *error)
{
    roce->domain = ibv_alloc_pd(roce->port.context);
    if (!roce->domain)
        return fail(error, ERROR_FAILED, "ibv_alloc_pd: %m");
    /* Paths are chosen before buffers exist, so what will work is tried now, in small. */
    if (!add_host(roce, REGION_SIGNALS, sizeof(struct signals), ERROR_FAILED, error) ||
        !add_host(roce, REGION_HOST_SEND, TRIAL_BYTES, ERROR_FAILED, error))
        return false;
    release(&roce->regions[REGION_HOST_SEND]);
    if (!roce->device_ops)
        return true;

    struct buffer trial;
    if (!roce->device_ops->alloc(roce->device_memory, TRIAL_BYTES, &trial, error))
        return false;
    find_gpudirect(roce, &trial);
    if (!roce->gpudirect)
        snprintf(roce->card.staged, sizeof roce->card.staged,
                 WORDS_NO_GPUDIRECT " (dma-buf or nvidia-peermem)");
    roce->card.misses_data_direct =
        suits_place(&roce->port, GPUDIRECT_DATA_DIRECT) && roce->gpudirect > GPUDIRECT_DATA_DIRECT;
    release(&roce->regions[REGION_DEVICE_SEND]);
    return true;
}

bool roce_attach(void *transport, const struct buffer_pair *device, struct buffer_pair *host,
                 struct error *error)
{
    struct roce *roce = transport;
    if (!add_host(roce, REGION_HOST_SEND, host->send.bytes, ERROR_UNSUPPORTED, error) ||
        !add_host(roce, REGION_HOST_RECEIVE, host->receive.bytes, ERROR_UNSUPPORTED, error))
        return false;
    host->send.address = roce->regions[REGION_HOST_SEND].address;
    host->receive.address = roce->regions[REGION_HOST_RECEIVE].address;
    if (!roce->gpudirect || !device->send.address ||
        (add_device(roce, REGION_DEVICE_SEND, &device->send) &&
         add_device(roce, REGION_DEVICE_RECEIVE, &device->receive)))
        return true;
    return fail(error, ERROR_UNSUPPORTED,
                "%s cannot register %zu MiB of device memory: %m; give a smaller -b (the GPU's "
                "BAR1 must hold it), or raise ulimit -l",
                roce->card.nic, (device->send.bytes + device->receive.bytes) >> 20);
}

void memory_release(struct roce *roce)
{
    for (int i = 0; i < REGION_COUNT; i++)
        release(&roce->regions[i]);
    if (roce->domain)
        ibv_dealloc_pd(roce->domain);
}
