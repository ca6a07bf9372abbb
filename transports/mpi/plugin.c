/* Send and receive on the job's own MPI library. Its errors end the job, as they do for control. */
#include <dlfcn.h>
#include <mpi.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "transports/host_path.h"
#include "transports/mpi/mpi_transport.h"
#include "transports/ucx_devices.h"

/* MPI has no standard way to choose a NIC: this covers Open MPI's TCP, and any MPI over UCX. */
static void mpi_before_mpi(const char *nics)
{
    if (!nics)
        return;
    ucx_keep_to_nics(nics);
    setenv("OMPI_MCA_btl_tcp_if_include", nics, 1);
    unsetenv("OMPI_MCA_btl_tcp_if_exclude");
}

/* Open MPI and MPICH both have this extension, but only in some versions. */
static bool is_cuda_aware(void)
{
    int (*query)(void) = (int (*)(void))dlsym(RTLD_DEFAULT, "MPIX_Query_cuda_support");
    return query && query() == 1;
}

static void *mpi_open(const struct transport_setup *setup, struct card *out, struct error *error)
{
    struct mpi_transport *mpi = calloc(1, sizeof *mpi);
    if (!mpi) {
        fail(error, ERROR_UNSUPPORTED, "out of memory");
        return nullptr;
    }
    MPI_Comm_rank(MPI_COMM_WORLD, &mpi->card.rank);
    mpi->card.slot = setup->slot;
    mpi->card.direct = setup->device->kind == MEMORY_HOST ||
                       (setup->device->kind == MEMORY_CUDA && is_cuda_aware());
    memcpy(out->data, &mpi->card, sizeof mpi->card);
    return mpi;
}

static enum path_answer mpi_path(const struct site *src, const struct site *dst, enum span span,
                                 struct path *out, struct error *why)
{
    return host_path(src, dst, span, mpi_card_of(src)->direct && mpi_card_of(dst)->direct, out,
                     why);
}

static bool allocate_buffer(struct buffer *buffer, struct error *error)
{
    if (!buffer->bytes)
        return true;
    void *address =
        mmap(nullptr, buffer->bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (address == MAP_FAILED)
        return fail(error, ERROR_UNSUPPORTED, "cannot allocate %zu MiB (%m); give a smaller -b",
                    buffer->bytes >> 20);
    /* The kernel copies between processes, and pins, a page at a time. */
    madvise(address, buffer->bytes, MADV_HUGEPAGE);
    buffer->address = address;
    return true;
}

static bool mpi_attach(void *transport, const struct buffer_pair *device, struct buffer_pair *host,
                       struct error *error)
{
    struct mpi_transport *mpi = transport;
    bool allocated = allocate_buffer(&host->send, error) && allocate_buffer(&host->receive, error);
    mpi->device = *device;
    mpi->host = *host;
    return allocated;
}

/* The library makes and keeps its own connections. */
static enum connect_result mpi_connect(void *transport, struct peer *peer, int step,
                                       const struct handshake *in, struct handshake *out,
                                       struct error *error)
{
    (void)transport, (void)peer, (void)step, (void)in, (void)out, (void)error;
    return CONNECT_DONE;
}

static void mpi_disconnect(void *transport)
{
    (void)transport;
}

static void mpi_close(void *transport)
{
    struct mpi_transport *mpi = transport;
    if (mpi->host.send.address)
        munmap(mpi->host.send.address, mpi->host.send.bytes);
    if (mpi->host.receive.address)
        munmap(mpi->host.receive.address, mpi->host.receive.bytes);
    free(mpi);
}

static const struct transport_ops transport_ops = {
    .priority = 1,
    .latency = OPERATION_PINGPONG,
    .depth = 4,
    /* Acknowledgements share a connection with the data of the other way, and wait behind it. */
    .duplex_depth = MAX_BATCHES,
    .max_batch = MPI_MAX_BATCH,
    .before_mpi = mpi_before_mpi,
    .open = mpi_open,
    .path = mpi_path,
    .attach = mpi_attach,
    .connect = mpi_connect,
    .disconnect = mpi_disconnect,
    .begin = mpi_begin,
    .post = mpi_post,
    .poll = mpi_poll,
    .end = mpi_end,
    .close = mpi_close,
};

const struct plugin meshbw_plugin = {
    .abi = PLUGIN_ABI,
    .name = "mpi",
    .summary = "send and receive, on the path that the MPI library chooses",
    .transport = &transport_ops,
};
