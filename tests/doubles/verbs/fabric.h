/* The modelled ports, as the runner describes them, and what their processes share. */
#ifndef MESHBW_DOUBLE_FABRIC_H
#define MESHBW_DOUBLE_FABRIC_H

#include <infiniband/verbs.h>
#include <stdatomic.h>

#pragma GCC visibility push(hidden)

enum {
    MAX_PORTS = 144,
    GID_TABLE = 16,
    MAX_OBJECTS = 1 << 15, /* queue pairs, and regions, in the cluster */
    MAX_REQUESTS = 1024,
    MAX_INLINE = 128,
    MAX_READS = 16,
    MAX_MESSAGE = 1 << 20, /* far below a NIC's, so that tests reach it */
    NO_GPU = -1,
};

/* These three are as in ports.py. */
enum rails { RAILS_JOINED, RAILS_ISOLATED, RAILS_UNROUTED };
enum port_flag {
    PORT_DOWN = 1 << 0,
    PORT_DEAD = 1 << 1,
    PORT_NO_GPUDIRECT = 1 << 2,
    PORT_ERRORS = 1 << 3,
    PORT_PAUSES = 1 << 4,
    PORT_MEMLOCK = 1 << 5,     /* its host's processes lack CAP_IPC_LOCK */
    PORT_PARTITIONED = 1 << 6, /* its peers know only its second partition key */
    PORT_FAR = 1 << 7,
};
enum { PACKET_OVERHEAD = 82, PKEY_TABLE = 2 };

/* A device with one port. */
struct port {
    struct ibv_device device; /* first, so that a device leads to its port */
    int host, leaf;
    int corrupts; /* the port to which its data arrives damaged, or -1 */
    unsigned flags;
    double send_gbit, receive_gbit;
    enum ibv_mtu mtu;
    struct ibv_gid_entry gids[GID_TABLE]; /* `port_num` is 0 in a hole */
};

/* The start of an entry in a shared table. */
struct claim {
    _Atomic int pid; /* 0 when it is free */
    uint32_t number;
};

/* What a requester needs to know of a queue pair. */
struct responder {
    struct claim claim;
    _Atomic enum ibv_qp_state state;
    uint32_t domain;
    struct ibv_qp_attr settings;
    union ibv_gid gid;
};

struct region {
    struct claim claim;
    uint32_t domain;
    unsigned access;
    int gpu;
    uint64_t start, bytes; /* as requests address it */
    char *data;            /* in its owner's address space */
};

enum counter { COUNTER_ERRORS, COUNTER_PAUSES, COUNTER_TIMEOUTS, COUNTER_COUNT };

struct shared_fabric {
    _Atomic uint32_t numbers_issued;
    struct {
        _Atomic uint64_t sends_until_ns, receives_until_ns;
        _Atomic uint64_t counters[COUNTER_COUNT];
    } ports[MAX_PORTS];
    struct responder responders[MAX_OBJECTS];
    struct region regions[MAX_OBJECTS];
};

struct fabric {
    int host; /* of this process */
    enum rails rails;
    int cut_off_gpu; /* no NIC's access to its memory works */
    int port_count;
    struct port ports[MAX_PORTS];
    struct shared_fabric *shared;
};

extern struct fabric fabric;

/* False outside the runner. */
bool fabric_load(void);

static inline const struct port *port_of(const struct ibv_context *context)
{
    return (const struct port *)context->device;
}

/* NULL if no port has it. */
const struct port *port_with(const union ibv_gid *gid);
/* 0, or the errno with which the kernel fails to find the next hop. */
int route_error(const struct port *from, const struct ibv_gid_entry *own, const union ibv_gid *far);
/* Whether packets from this GID arrive. */
bool reaches(const struct port *from, const struct ibv_gid_entry *own, const struct port *to);

/* Queues a message on both ports, and returns when it will have arrived. */
uint64_t reserve_wire(const struct port *from, const struct port *to, uint64_t bytes,
                      enum ibv_mtu mtu);
void count(const struct port *port, enum counter counter);
uint64_t now_ns(void);

/* Takes a free entry of a shared table. An entry's number, modulo MAX_OBJECTS, is its index. */
void *claim_entry(void *table, size_t entry_bytes);

static inline bool is_entry(const struct claim *claim, uint32_t number)
{
    return claim->pid && claim->number == number;
}

/* Sets errno and returns it, and prints the reason under MESHBW_DOUBLE_TRACE. */
int refuse(int code, const char *function, const char *reason);

#define REQUIRE(condition, code)                                                                   \
    do {                                                                                           \
        if (!(condition))                                                                          \
            return refuse(code, __func__, #condition);                                             \
    } while (0)

/* Zeroed. It aborts where there is no memory. */
void *new_object(size_t bytes);

struct domain {
    struct ibv_pd pd;
    int users; /* regions and queue pairs */
};

#pragma GCC visibility pop

#endif
