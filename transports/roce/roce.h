/* What the files of the roce plugin share. */
#ifndef MESHBW_ROCE_H
#define MESHBW_ROCE_H

#include "transports/regions.h"
#include "transports/roce/path.h"
#include "transports/roce/ports.h"

enum { QUEUE_DEPTH = 128 }; /* requests that a queue pair holds */

struct region {
    char *address; /* NULL where there is none */
    size_t mapped; /* bytes, if the plugin allocated it */
    struct ibv_mr *handle;
};

/* The ways to register a GPU's memory, best first. */
enum gpudirect {
    GPUDIRECT_NONE,
    GPUDIRECT_DATA_DIRECT,
    GPUDIRECT_PCIE_DMABUF, /* on Grace, an ordinary dma-buf leads through the CPU */
    GPUDIRECT_DMABUF,
    GPUDIRECT_PEER_MEMORY,
};

struct remote_region {
    uint64_t address;
    uint32_t key;
};

struct queue {
    struct ibv_qp *pair;
    unsigned held;        /* requests whose slots are not known to be free */
    unsigned unsignalled; /* the last of those, which no completion will yet account for */
    /* To tell a cut link from one that drops only long packets. */
    bool probed, carried_word, carried_data;
};

struct connection {
    struct connection *next;
    struct roce_card far;
    const struct address *own_address, *far_address;
    enum ibv_mtu mtu;
    uint32_t inline_bytes, max_message, first_sequence;
    struct ibv_cq *completions; /* its own, so that its errors reach no other pair */
    int queue_count;
    struct queue queues[MAX_QUEUE_PAIRS];
    struct remote_region regions[REGION_COUNT];
};

struct roce {
    struct port_choice port;
    struct ibv_device_attr limits;
    struct ibv_pd *domain;
    struct roce_card card;
    unsigned interface; /* the network interface of its first GID; 0 on InfiniBand */
    int traffic_class, service_level, pkey_index;

    const struct memory_ops *device_ops; /* NULL for host memory */
    void *device_memory;
    enum gpudirect gpudirect;
    struct region regions[REGION_COUNT];

    struct connection *connections;
    uint64_t last_ping, last_echo;
    int polled_flows; /* begun, and needing poll() at this end */
    int idle_fd;      /* never ready */
};

static inline struct signals *signals_of(const struct roce *roce)
{
    return (struct signals *)roce->regions[REGION_SIGNALS].address;
}

/* Between the port and the endpoint's GPU, by the way that the data takes. */
static inline enum pci_distance gpu_distance(const struct roce *roce)
{
    return roce->gpudirect == GPUDIRECT_DATA_DIRECT ? roce->port.direct_distance
                                                    : roce->port.distance;
}

/* memory.c */
/* Registers the signals, and finds out whether and how the NIC reaches device memory. */
bool memory_prepare(struct roce *roce, struct error *error);
bool roce_attach(void *transport, const struct buffer_pair *device, struct buffer_pair *host,
                 struct error *error);
void memory_release(struct roce *roce);
/* Adds the fix where the cause may be the limit on locked memory. Returns false. */
bool fail_to_lock(struct error *error, enum error_kind kind, const char *call, int number);

/* connection.c */
enum connect_result roce_connect(void *transport, struct peer *peer, int step,
                                 const struct handshake *in, struct handshake *out,
                                 struct error *error);
void roce_disconnect(void *transport);
/* The peer does not answer. Gives the `usual` fix, unless a GID is the likelier cause. False. */
bool fail_to_reach(const struct roce *roce, const struct connection *connection, const char *what,
                   const char *usual, struct error *error);

/* flow.c */
bool roce_begin(void *transport, struct flow *flow, struct error *error);
bool roce_post(void *transport, struct flow *flow, const struct batch *batch, struct error *error);
enum poll_result roce_poll(void *transport, struct flow *flow, uint64_t *device_ns,
                           struct error *error);
void roce_end(void *transport, struct flow *flow, struct route *out);

/* inspect.c */
void roce_inspect(void *transport, struct inspection *out);

#endif
