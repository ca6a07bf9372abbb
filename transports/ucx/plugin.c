/* UCP put and get: the library's context, and the memory registered with it. */
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <unistd.h>

#include "transports/host_path.h"
#include "transports/ucx/ports.h"
#include "transports/ucx/ucx.h"
#include "transports/ucx_devices.h"

/*
 * Bytes. A copy through shared memory is 7% slower on an EPYC when both ends have the same offset
 * in their pages. Whole cache lines and PCIe payloads keep their alignment.
 */
enum { RECEIVE_STAGGER = 512 };

static bool has_physical_nic(void)
{
    glob_t found;
    bool any = glob("/sys/class/net/*/device", 0, nullptr, &found) == 0;
    globfree(&found);
    return any;
}

/* The user's own UCX_ variables win. */
static void set_tcp_defaults(void)
{
    /* UCX warns of settings for a transport that is not in use. */
    const char *transports = getenv("UCX_TLS");
    if (transports && !strstr(transports, "all") &&
        (transports[0] == '^') == (strstr(transports, "tcp") != nullptr))
        return;
    /*
     * The default of 8 KiB holds a core to about 13 Gb/s. A container's virtual NIC is often
     * shaped, and a write larger than the shaper's burst, commonly 32 KiB, costs a timer for each
     * packet.
     */
    setenv("UCX_TCP_TX_SEG_SIZE", has_physical_nic() ? "64K" : "24K", 0);
    /* A blocking connect() to a dead peer would outlast any deadline. */
    setenv("UCX_TCP_CONN_NB", "y", 0);
}

/* Before 1.16, puts and gets took every buffer for host memory unless the NIC moved it. */
static bool moves_cuda_memory(ucp_context_h context)
{
    unsigned major, minor, release;
    ucp_get_version(&major, &minor, &release);
    ucp_context_attr_t attributes = {.field_mask = UCP_ATTR_FIELD_MEMORY_TYPES};
    return (major > 1 || minor >= 16) && ucp_context_query(context, &attributes) == UCS_OK &&
           attributes.memory_types & UCS_BIT(UCS_MEMORY_TYPE_CUDA);
}

static void *ucx_open(const struct transport_setup *setup, struct card *out, struct error *error)
{
    set_tcp_defaults();
    if (setup->nics)
        ucx_keep_to_nics(setup->nics);
    ucp_params_t parameters = {.field_mask = UCP_PARAM_FIELD_FEATURES,
                               .features = UCP_FEATURE_RMA | UCP_FEATURE_WAKEUP};
    struct ucx *ucx = calloc(1, sizeof *ucx);
    char *nics = setup->nics ? strdup(setup->nics) : nullptr;
    if (!ucx || (setup->nics && !nics)) {
        fail(error, ERROR_UNSUPPORTED, "out of memory");
        goto discard;
    }
    if (!ucx_ok(ucp_init(&parameters, nullptr, &ucx->context), "ucp_init", error))
        goto discard;
    ucx->nics = nics;
    ucx->host_ports = setup->device->port_plan.count ? setup->device->port_plan.up_count : -1;
    ucx->wakeup_fd = -1;
    ucx->has_device = setup->device->kind != MEMORY_HOST;
    ucx->direct =
        !ucx->has_device || (setup->device->kind == MEMORY_CUDA && moves_cuda_memory(ucx->context));
    out->data[0] = ucx->direct;
    return ucx;

discard:
    free(nics);
    free(ucx);
    return nullptr;
}

static void ucx_inspect(void *transport, struct inspection *out)
{
    const struct ucx *ucx = transport;
    ports_inspect("/sys/class", ucx->nics, ucx->host_ports, out);
    /* With shared memory left out, a host's own traffic takes these paths, at any rate. */
    if (getenv("UCX_TLS"))
        out->rating_count = 0;
}

static enum path_answer ucx_path(const struct site *src, const struct site *dst, enum span span,
                                 struct path *out, struct error *why)
{
    return host_path(src, dst, span, src->card.data[0] && dst->card.data[0], out, why);
}

/* A registration past the limit on locked memory fails as an I/O error, like a broken NIC's. */
static bool lacks_memory(ucs_status_t status, size_t bytes)
{
    struct rlimit locked;
    return status == UCS_ERR_NO_MEMORY ||
           (getrlimit(RLIMIT_MEMLOCK, &locked) == 0 && locked.rlim_cur / REGION_COUNT < bytes);
}

/* Without an address UCX allocates, and only such memory can be mapped by peers on this host. */
static bool map(struct ucx *ucx, enum region_kind kind, void *address, size_t bytes,
                struct error *error)
{
    if (!bytes)
        return true;
    struct region *region = &ucx->regions[kind];
    size_t stagger = kind == REGION_HOST_RECEIVE ? RECEIVE_STAGGER : 0;
    ucp_mem_map_params_t parameters = {
        .field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS | UCP_MEM_MAP_PARAM_FIELD_LENGTH |
                      UCP_MEM_MAP_PARAM_FIELD_FLAGS | UCP_MEM_MAP_PARAM_FIELD_MEMORY_TYPE,
        .address = address,
        .length = stagger + bytes,
        .flags = address ? 0 : UCP_MEM_MAP_ALLOCATE,
        .memory_type = address ? UCS_MEMORY_TYPE_CUDA : UCS_MEMORY_TYPE_HOST,
    };
    ucs_status_t status = ucp_mem_map(ucx->context, &parameters, &region->handle);
    if (status != UCS_OK)
        return fail(error, lacks_memory(status, bytes) ? ERROR_UNSUPPORTED : ERROR_FAILED,
                    "ucp_mem_map of %zu MiB: %s; give a smaller -b, or raise ulimit -l",
                    bytes >> 20, ucs_status_string(status));
    ucp_mem_attr_t attributes = {.field_mask = UCP_MEM_ATTR_FIELD_ADDRESS};
    status = ucp_mem_query(region->handle, &attributes);
    region->address = address ? address : (char *)attributes.address + stagger;
    return ucx_ok(status, "ucp_mem_query", error);
}

static bool ucx_attach(void *transport, const struct buffer_pair *device, struct buffer_pair *host,
                       struct error *error)
{
    struct ucx *ucx = transport;
    ucx->wakeup_fd = epoll_create1(EPOLL_CLOEXEC);
    if (ucx->wakeup_fd < 0)
        return fail(error, ERROR_FAILED, "epoll_create1: %m");
    if (!map(ucx, REGION_HOST_SEND, nullptr, host->send.bytes, error) ||
        !map(ucx, REGION_HOST_RECEIVE, nullptr, host->receive.bytes, error) ||
        !map(ucx, REGION_SIGNALS, nullptr, sizeof(struct signals), error))
        return false;
    host->send.address = ucx->regions[REGION_HOST_SEND].address;
    host->receive.address = ucx->regions[REGION_HOST_RECEIVE].address;
    memset(ucx->regions[REGION_SIGNALS].address, 0, sizeof(struct signals));
    return !ucx->direct ||
           (map(ucx, REGION_DEVICE_SEND, device->send.address, device->send.bytes, error) &&
            map(ucx, REGION_DEVICE_RECEIVE, device->receive.address, device->receive.bytes, error));
}

static int ucx_wakeup_fd(void *transport)
{
    struct ucx *ucx = transport;
    for (int way = 0; way < MAX_WAYS; way++)
        if (ucx->workers[way] &&
            (ucp_worker_progress(ucx->workers[way]) || ucp_worker_arm(ucx->workers[way]) != UCS_OK))
            return -1;
    return ucx->wakeup_fd;
}

static void ucx_close(void *transport)
{
    struct ucx *ucx = transport;
    ucx_disconnect(ucx);
    for (int i = 0; i < REGION_COUNT; i++)
        if (ucx->regions[i].address)
            ucp_mem_unmap(ucx->context, ucx->regions[i].handle);
    ucp_cleanup(ucx->context);
    if (ucx->wakeup_fd >= 0)
        close(ucx->wakeup_fd);
    free(ucx->nics);
    free(ucx);
}

static const struct transport_ops transport_ops = {
    .priority = 10,
    .latency = OPERATION_PINGPONG,
    .depth = 4,
    /* Acknowledgements queue behind the data of the other way. */
    .duplex_depth = 32,
    .max_batch = 1024,
    .open = ucx_open,
    .inspect = ucx_inspect,
    .path = ucx_path,
    .attach = ucx_attach,
    .connect = ucx_connect,
    .disconnect = ucx_disconnect,
    .begin = ucx_begin,
    .post = ucx_post,
    .poll = ucx_poll,
    .wakeup_fd = ucx_wakeup_fd,
    .end = ucx_end,
    .close = ucx_close,
};

const struct plugin meshbw_plugin = {
    .abi = PLUGIN_ABI,
    .name = "ucx",
    .summary = "UCP put and get, over shared memory, RDMA or TCP",
    .transport = &transport_ops,
};
