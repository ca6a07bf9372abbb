/* What the files of the mpi plugin share. */
#ifndef MESHBW_MPI_TRANSPORT_H
#define MESHBW_MPI_TRANSPORT_H

#include "transports/plugin.h"

enum { MPI_MAX_BATCH = 128 };

struct mpi_card {
    int rank, slot;
    bool direct; /* the library moves this endpoint's memory as it is */
};

struct mpi_transport {
    struct mpi_card card;
    struct buffer_pair device, host;
};

static inline const struct mpi_card *mpi_card_of(const struct site *site)
{
    return (const struct mpi_card *)site->card.data;
}

bool mpi_begin(void *transport, struct flow *flow, struct error *error);
bool mpi_post(void *transport, struct flow *flow, const struct batch *batch, struct error *error);
enum poll_result mpi_poll(void *transport, struct flow *flow, uint64_t *device_ns,
                          struct error *error);
void mpi_end(void *transport, struct flow *flow, struct route *out);

#endif
