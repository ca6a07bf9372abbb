/*
 * The whole interface between meshbw and a plugin.
 *
 * A plugin gives memory, a transport, or both. Memory owns bytes; a transport moves them in
 * batches. The core owns schedules, deadlines, sampling, statistics and output.
 *
 * Each endpoint has its own instances, used by one thread. Several endpoints may live in one
 * process, so a plugin keeps per-endpoint state in its instance, never in globals. No call may
 * exit, print, or wait for a peer. A call that fails fills `error` and returns false or NULL.
 */
#ifndef MESHBW_PLUGIN_H
#define MESHBW_PLUGIN_H

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum {
    PLUGIN_ABI = 5,
    MAX_DEVICES = 64,       /* on one host */
    MAX_RDMA_PORTS = 64,    /* RDMA ports of one host */
    MAX_PEERS = 128,        /* connected to one endpoint at a time */
    MAX_WAYS = 2,           /* flows between two endpoints at a time: one each way */
    MAX_FLOWS = 256,        /* begun at one endpoint at a time */
    MAX_BATCHES = 64,       /* posted and unfinished, for one flow */
    MAX_PATH_RESOURCES = 4, /* on one path */
    MESSAGE_ALIGNMENT = 16, /* bytes; every offset and message size is a multiple */
    CARD_BYTES = 1280,
    HANDSHAKE_BYTES = 16384,
    HANDSHAKE_FDS = 2,
    MAX_QUEUE_PAIRS = 16, /* for each peer */
    MAX_EXCHANGE_FLOWS = 4096,
    MAX_EXCHANGE_SAMPLES = 6,
};

/* ---- Errors ---- */

enum error_kind {
    ERROR_FAILED,      /* a call failed; the core replaces the worker if a flow was running */
    ERROR_UNREACHABLE, /* the peer cannot be reached */
    ERROR_CORRUPT,     /* data arrived, and was wrong */
    ERROR_UNSUPPORTED, /* this machine, build or pair does not offer it; nothing is broken */
    ERROR_TIMEOUT,     /* set by the core alone */
};

struct error {
    enum error_kind kind;
    char text[256]; /* the call, the vendor's code, and the fix where one is known */
};

/* Always returns false, for `return fail(...)`. */
__attribute__((format(printf, 3, 4))) static inline bool
fail(struct error *error, enum error_kind kind, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    error->kind = kind;
    vsnprintf(error->text, sizeof error->text, format, arguments);
    va_end(arguments);
    return false;
}

/* ---- What the hardware says of itself ---- */

enum { MAX_FACTS = 48, MAX_RATINGS = 12 };

enum fact_kind {
    FACT_TEXT,
    FACT_NUMBER,
    FACT_ERRORS,  /* a counter that stands still on healthy hardware */
    FACT_COUNTER, /* one that may move, such as pause frames */
};

struct fact {
    char name[40]; /* its key in run.json; docs/files.md lists those that the verdict reads */
    enum fact_kind kind;
    double number;
    char text[80];
};

/* What one endpoint's hardware allows on a path. Rates are GB/s of payload, one way. */
struct rating {
    char path[24];        /* as cells name it */
    char engine[16];      /* empty for any */
    double limit;         /* no true figure is above it */
    double expected;      /* of healthy hardware; 0 where software decides it */
    double floor;         /* below it the hardware is faulty; 0 with no `expected` */
    uint64_t least_bytes; /* smaller messages need not reach the floor */
    char basis[80];       /* "18 NVLinks of 25 GB/s" */
};

struct inspection {
    char busy[128]; /* who else uses the device; empty if nobody is known to */
    int fact_count, rating_count;
    struct fact facts[MAX_FACTS];
    struct rating ratings[MAX_RATINGS];
};

/* `text` is for FACT_TEXT, and else NULL. */
static inline void inspection_add(struct inspection *inspection, const char *name,
                                  enum fact_kind kind, double number, const char *text)
{
    if (inspection->fact_count == MAX_FACTS)
        return;
    struct fact *fact = &inspection->facts[inspection->fact_count++];
    *fact = (struct fact){.kind = kind, .number = number};
    snprintf(fact->name, sizeof fact->name, "%s", name);
    snprintf(fact->text, sizeof fact->text, "%s", text ? text : "");
}

static inline void inspection_rate(struct inspection *inspection, const struct rating *rating)
{
    if (inspection->rating_count < MAX_RATINGS)
        inspection->ratings[inspection->rating_count++] = *rating;
}

/* ---- Network ports ---- */

struct rdma_port {
    char name[32];        /* "mlx5_0:1" */
    char pci[16];         /* empty for a software device */
    char data_direct[16]; /* the PCI function through which it reaches GPUs, if that is another */
    uint64_t guid;        /* of its device; 0 if it has none */
    float gbit;           /* its speed, while it is up */
    bool up;
};

/* A host's ports, up or not, in the order of their PCI addresses. */
struct port_list {
    int count;
    struct rdma_port ports[MAX_RDMA_PORTS];
};

enum { PORT_TIERS = 3 };

/* What the core, which sees every host, makes of one host's port_list. */
struct port_plan {
    int count; /* 0 where no plan was made */
    int up_count;
    struct port_use {
        signed char rail;   /* the same on every host; -1 for a port that is down everywhere */
        unsigned char tier; /* 0 on the fastest rails, 1 on the next, and so on */
    } uses[MAX_RDMA_PORTS];
};

/* ---- Memory ---- */

enum memory_kind { MEMORY_HOST, MEMORY_CUDA, MEMORY_ASCEND, MEMORY_IPU };

struct device {
    enum memory_kind kind;
    int ordinal;   /* the vendor's number for it in this process */
    char name[32]; /* "gpu2": the same for every rank of the host, whatever each can see */
    char uuid[48];
    char model[64];
    char pci[16];          /* as sysfs names it: 0000:1b:00.0 */
    char driver[32];       /* version */
    int interface_version; /* of the vendor's API, as its driver numbers it: 13000 */
    uint64_t memory_bytes;
    uint64_t cache_bytes;          /* last level */
    uint64_t default_buffer_bytes; /* large enough for the plateau and to exceed the cache */
    unsigned processors;           /* that a copy can be spread over, such as SMs; else 0 */
    bool is_port;     /* MEMORY_HOST only: the endpoint is port number `ordinal` of the port_list */
    bool in_lockstep; /* with all that list() gave: one process drives them, see lockstep_ops */
    struct port_plan port_plan; /* set by the core */
};

struct buffer {
    void *address; /* NULL when there is no such buffer */
    size_t bytes;
    void *allocation; /* private to the plugin that made it */
};

struct mismatch {
    uint64_t words;        /* how many 8-byte words differ; 0 when the data is right */
    uint64_t first_offset; /* bytes */
};

enum { MAX_DEVICE_LINKS = 64 };

/* How a device is joined to its host. Only active links count. */
struct attachment {
    char file[32]; /* /dev/nvidia2; empty if unknown */
    int switch_links, peer_links;
    char peers[MAX_DEVICE_LINKS][16]; /* for each link straight to a device, that one's `pci` */
};

/* Patterns are those of kernels/pattern.h. Every call has finished its work when it returns. */
struct memory_ops {
    /* The number of visible devices, or -1. No driver and no device are ERROR_UNSUPPORTED. */
    int (*list)(struct device out[MAX_DEVICES], struct error *error);
    /*
     * Optional. Adds to `out`, and puts no load on the device. It is called before any endpoint is
     * opened, and at the end of the run.
     */
    void (*inspect)(const struct device *device, struct inspection *out);
    /* Optional, for `meshbw topo`. `out` starts zeroed. Fails if the links are unknown. */
    bool (*attachment)(const struct device *device, struct attachment *out, struct error *error);
    /* May be the first call in a process. ERROR_UNSUPPORTED, here or in alloc(), stops the run. */
    void *(*open)(const struct device *device, struct error *error);
    bool (*alloc)(void *memory, size_t bytes, struct buffer *out, struct error *error);
    bool (*fill)(void *memory, void *address, size_t bytes, uint64_t key, struct error *error);
    bool (*check)(void *memory, const void *address, size_t bytes, uint64_t key,
                  struct mismatch *out, struct error *error);
    /* Between the device and any host memory, either way. */
    bool (*copy)(void *memory, void *to, const void *from, size_t bytes, struct error *error);
    /*
     * Optional. A dma-buf descriptor that covers the buffer, which starts `offset` bytes into it,
     * or -1. The caller closes it.
     */
    int (*export_dmabuf)(void *memory, const struct buffer *buffer, uint64_t *offset,
                         struct error *error);
    /* Optional. The same, mapped over the PCIe link of a device that has another way to its CPU. */
    int (*export_pcie_dmabuf)(void *memory, const struct buffer *buffer, uint64_t *offset,
                              struct error *error);
    /* Frees the buffers too. Every transport is closed first. */
    void (*close)(void *memory);
};

/* ---- Paths ---- */

/* What a transport publishes about its endpoint, for path() and connect(). */
struct card {
    alignas(8) unsigned char data[CARD_BYTES];
};

struct site {
    int id;   /* the endpoint */
    int host; /* equal for endpoints that can pass each other file descriptors */
    struct device device;
    struct card card;
};

/* A port, cable or bus. Flows that have one in common never run in the same round. */
struct resource {
    int host;
    char name[16]; /* zero-padded */
};

/* Where a flow's two buffers lie. In all but the first, src == dst. */
enum span {
    SPAN_PEERS,
    SPAN_LOCAL,
    /* Only with processor_engines. A read loads and checks the pattern, and a write stores it. */
    SPAN_MEMORY,
    SPAN_MULTICAST, /* a write stores in the receive buffer of every member of the team */
    SPAN_REDUCTION, /* a write adds to them all; a read gets the sum of their send buffers */
    SPAN_HOST_TO_DEVICE,
    SPAN_DEVICE_TO_HOST,
};

static inline bool span_has_team(enum span span)
{
    return span == SPAN_MULTICAST || span == SPAN_REDUCTION;
}

struct path {
    const char *class_name; /* static; paths of a class are expected to perform alike */
    bool through_host;      /* SPAN_PEERS: use the host buffers; the core stages device data */
    bool cached;            /* a cache could raise the result */
    bool optional;          /* a healthy cluster may join no pair of the class, as between rails */
    unsigned named_engines; /* a bit for each engine that runs only where a test names it */
    unsigned hops;          /* links on the way; 0 if unknown */
    /* Lockstep only. */
    uint16_t step;   /* pairs of one step share a round; at most two of them have one endpoint */
    bool whole_step; /* it runs only while every other pair of its step does */
    int resource_count;
    struct resource resources[MAX_PATH_RESOURCES];
};

static inline void path_add_resource(struct path *path, int host, const char *name)
{
    struct resource *resource = &path->resources[path->resource_count++];
    resource->host = host;
    snprintf(resource->name, sizeof resource->name, "%s", name);
}

enum path_answer {
    PATH_FOUND,
    PATH_NONE,     /* the hardware does not join them */
    PATH_UNKNOWN,  /* it may, and that cannot be found out: the user is told why, once */
    PATH_WITHHELD, /* it does, but something is missing: the lesser path is a fault */
    PATH_REFUSED,  /* the job was launched wrongly: the run does not start */
};

/* ---- Transports ---- */

/* From the command line. Each is -1 where the user gave none. */
struct rdma_settings {
    int gid_index, traffic_class, service_level, queue_pairs;
};

/* What the user says of the fabric. 0 or empty where nothing was said. */
struct layout {
    int sp_block;
    char rank_table[4096]; /* a path */
    char ipu_topology[16]; /* "mesh" or "torus" */
    char gw_topology[16];  /* "looped" or "switched" */
};

/* Where an endpoint stands. Hosts are numbered in rank order. All zero outside a job. */
struct job_place {
    int endpoint_count, host_count;
    int host, host_endpoint_count;
};

struct transport_setup {
    const struct device *device; /* kind MEMORY_HOST when the endpoint is a rank's host memory */
    void *memory;                /* this plugin's own memory instance, if it gave the device */
    int slot;                    /* the endpoint's number within its rank, below MAX_DEVICES */
    const char *nics;            /* comma-separated devices of this host to keep to, or NULL */
    struct rdma_settings rdma;
    struct layout layout;
    struct job_place place;
    double timeout; /* seconds, from --timeout; else 0 */
    bool chosen;    /* by the user: no other transport will take the pairs that it leaves */
    /* The device's memory, whichever plugin gave it. NULL for host memory. */
    const struct memory_ops *device_ops;
    void *device_memory;
};

/* Data always moves from a `send` buffer to a `receive` buffer. */
struct buffer_pair {
    struct buffer send, receive;
};

struct handshake {
    /* Within a host only. The sender keeps its own; the core closes the receiver's. */
    int fd_count;
    int fds[HANDSHAKE_FDS];
    size_t bytes;
    unsigned char data[HANDSHAKE_BYTES];
};

enum connect_result { CONNECT_FAILED, CONNECT_AGAIN, CONNECT_DONE };

enum purpose {
    PURPOSE_PAIRS, /* tests of one pair at a time */
    PURPOSE_LOAD,  /* loaded tests */
    PURPOSE_PROBE, /* doctor: test the way to the peer, before attach() and with no payload */
};

struct peer {
    struct site site;
    enum purpose purpose; /* of the connection, for a transport that heeds it */
    bool same_host;
    bool both_ways;   /* two flows may run at once, one each way */
    void *connection; /* the transport's; NULL before step 0 */
};

enum operation {
    OPERATION_WRITE,    /* src drives */
    OPERATION_READ,     /* dst drives */
    OPERATION_PINGPONG, /* src drives; a message is a round trip of 8 checked bytes each way */
    OPERATION_CHASE, /* dst drives; a message is one dependent, checked load from src's send buffer
                      */
};

struct flow {
    enum operation operation;
    enum span span;
    int engine;        /* index into transport_ops.engines; 0 where there are none */
    bool through_host; /* as in the path */
    bool host_source, host_destination; /* SPAN_PEERS: that end is the endpoint's host buffer */
    unsigned processors;                /* to use at most; 0 for all */
    bool apart;                         /* no messages are joined into one longer transfer */
    bool drives;                        /* this end posts the batches; the other only serves */
    int way;               /* 1 for the second of two flows that run both ways at once, else 0 */
    struct peer *peer;     /* NULL within one endpoint */
    size_t message_bytes;  /* read and write */
    size_t window_bytes;   /* the working set, from offset 0; a multiple of message_bytes */
    size_t receive_offset; /* of its place in a receive buffer that other flows use too */
    /*
     * It competes with other flows. On a device's clock a batch's time must then run from the end
     * of the batch before it, so that waiting for the device counts.
     */
    bool competes;
    bool attends; /* set by begin(): this end only serves, but must be polled as often */
    bool stalls;  /* set by begin(): the device takes this end's CPU until its queue is empty */
    uint64_t key; /* of the pattern that pingpong sends, or that chase must find */
    void *state;  /* the transport's, from begin() to end() */
};

/*
 * Message i of a batch moves message_bytes from offset o = (first + i) * message_bytes %
 * window_bytes of the send buffer to offset receive_base + o of the receive buffer.
 * receive_base includes the flow's receive_offset. For pingpong and chase, `first` counts the
 * messages so far.
 */
struct batch {
    uint64_t first;
    uint32_t count;
    size_t receive_base;
};

/* Batches that only keep the load on, before and after the timed ones, land past the window. */
static inline bool batch_is_load(const struct flow *flow, const struct batch *batch)
{
    return batch->receive_base != flow->receive_offset;
}

/* What a flow really used. Both may stay empty: the cell then names the path's class. */
struct route {
    char path[24];
    char detail[104];
};

static inline void route_remark(struct route *route, const char *remark)
{
    size_t used = strlen(route->detail);
    snprintf(route->detail + used, sizeof route->detail - used, "%s%s", used ? "; " : "", remark);
}

enum poll_result {
    POLL_FAILED,
    POLL_IDLE,      /* nothing happened */
    POLL_BUSY,      /* something moved: poll again without sleeping */
    POLL_DELIVERED, /* the oldest unfinished batch is now visible at its destination */
};

/*
 * A team is the endpoints whose paths of a multicast span have the same first resource. The core
 * calls found() on one of them, then join() on all, then bind() on all.
 */
struct multicast_ops {
    /* `out` is for every member's join(). A second call gives the same again. */
    bool (*found)(void *transport, int members, struct handshake *out, struct error *error);
    bool (*join)(void *transport, const struct handshake *in, struct error *error);
    bool (*bind)(void *transport, struct error *error);
    /* After any of the above, or none. Does not wait for other members. */
    void (*leave)(void *transport);
    /* As in memory_ops, for what a reduction can add: `times` pattern_number(), as floats. */
    bool (*fill_numbers)(void *transport, void *address, size_t bytes, uint64_t key, uint32_t times,
                         struct error *error);
    bool (*check_numbers)(void *transport, const void *address, size_t bytes, uint64_t key,
                          uint32_t times, struct mismatch *out, struct error *error);
};

/* Flows for devices in lockstep. Every group gets them all, and does its own part. */
struct lockstep_exchange {
    enum operation operation;
    enum span span;
    bool competes;   /* as in a flow: they are one bundle, whatever their steps */
    int samples;     /* timed runs of each bundle; more than one follow a warm-up */
    uint64_t bytes;  /* of a message */
    uint64_t key;    /* of the pattern, once each flow's src and dst are folded in */
    double patience; /* seconds to wait for one run */
    int flow_count;  /* of one step, unless they compete */
    struct exchange_flow {
        uint16_t src, dst;
        bool with_previous; /* a bundle's flows run at once, and bundles one after another */
    } flows[MAX_EXCHANGE_FLOWS];
};

enum exchange_state {
    EXCHANGE_NOT_RUN,
    EXCHANGE_DONE,
    EXCHANGE_FAILED, /* for the cause in run()'s `error` */
};

/* Of one flow, from the group that checks it. */
struct exchange_outcome {
    enum exchange_state state;
    float seconds[MAX_EXCHANGE_SAMPLES]; /* for one message, on the device's clock */
    uint32_t wrong_words, first_offset;  /* as in a mismatch */
};

/*
 * For devices that run only compiled programs, all at the same pace. They have no buffers,
 * connections or batches, so the plugin needs only memory_ops' list(), open() and close(), and
 * transport_ops' open(), path() and close(). Only a group's first endpoint is opened, and its card
 * stands for all. These calls may wait for other groups, which make them at the same time.
 */
struct lockstep_ops {
    bool (*needs_compiling)(void *transport, const struct lockstep_exchange *exchange);
    /* Every group ends this before any loads, so that no device waits for a compiler. */
    bool (*compile)(void *transport, const struct lockstep_exchange *exchange, struct error *error);
    /* ERROR_UNSUPPORTED leaves the devices sound. */
    bool (*load)(void *transport, const struct lockstep_exchange *exchange, struct error *error);
    /*
     * Fills, spoils, times and checks. `out` starts zeroed. It stops at a bundle that fails, or
     * ends with ERROR_UNSUPPORTED for those that the devices do not offer.
     */
    bool (*run)(void *transport, const struct lockstep_exchange *exchange,
                struct exchange_outcome out[], struct error *error);
};

struct transport_ops {
    int priority;               /* `auto` takes the highest that joins a pair */
    const char *const *engines; /* NULL-terminated, or NULL where there is no choice */
    enum operation latency;     /* OPERATION_PINGPONG or OPERATION_CHASE */
    bool device_clock;          /* poll() gives each batch's own duration */
    unsigned depth;             /* read or write batches to keep posted, up to MAX_BATCHES */
    unsigned duplex_depth;      /* the same while data flows both ways, if that needs more */
    uint32_t max_batch;         /* messages in a read or write batch */
    unsigned processor_engines; /* a bit for each engine that heeds flow.processors */
    bool heeds_purpose;         /* connect() differs by peer.purpose */
    const struct multicast_ops *multicast; /* without it, path() is not asked about those spans */
    const struct lockstep_ops *lockstep;

    /*
     * Set only by a transport that needs MPI, which then runs on a thread of the driver, with
     * MPI_COMM_WORLD to itself. Called before MPI_Init_thread.
     */
    void (*before_mpi)(const char *nics);

    /* Optional. The ports that `nics` allows (all, if it is NULL), which can be endpoints. */
    void (*list_ports)(const char *nics, struct port_list *out);

    /* Starts the library and fills the zeroed card. Allocates nothing large. */
    void *(*open)(const struct transport_setup *setup, struct card *out, struct error *error);

    /* Optional. Adds what it knows of the ports in use, before measuring and at the end. */
    void (*inspect)(void *transport, struct inspection *out);

    /*
     * Pure, and called in a process that has opened nothing. `out` starts zeroed. The answer
     * is the same with src and dst swapped. Every answer but PATH_FOUND fills `why`, in words
     * that name no single pair where they hold for many.
     */
    enum path_answer (*path)(const struct site *src, const struct site *dst, enum span span,
                             struct path *out, struct error *why);

    /*
     * Called once. Registers the `device` buffers, if any. Allocates those `host` buffers whose
     * size is not 0, as only the transport knows which host memory it moves fastest. Too little
     * memory is ERROR_UNSUPPORTED, and stops the run; any other error fails this endpoint alone.
     */
    bool (*attach)(void *transport, const struct buffer_pair *device, struct buffer_pair *host,
                   struct error *error);
    /* Optional. Takes attach()'s place when flows will have a host_source or host_destination. */
    bool (*attach_shared)(void *transport, const struct buffer_pair *device,
                          struct buffer_pair *host, struct error *error);

    /*
     * Both ends call this with step 0, 1, ... and answer alike. `in` is what the peer left in
     * `out` in the step before; it is empty at step 0. `peer` lives until disconnect().
     */
    enum connect_result (*connect)(void *transport, struct peer *peer, int step,
                                   const struct handshake *in, struct handshake *out,
                                   struct error *error);
    /* Drops every connection, half-made ones too, and does not wait: peers may be dead. */
    void (*disconnect)(void *transport);

    /* Untimed, at both ends and in any order: the driving end may post first. */
    bool (*begin)(void *transport, struct flow *flow, struct error *error);
    /* Queues a batch. A pingpong or chase flow has one posted at a time. */
    bool (*post)(void *transport, struct flow *flow, const struct batch *batch,
                 struct error *error);
    /* At both ends. Makes progress, and does not block. */
    enum poll_result (*poll)(void *transport, struct flow *flow, uint64_t *device_ns,
                             struct error *error);
    /* Optional. A descriptor that wakes when poll() has work, or -1 when it has work now. */
    int (*wakeup_fd)(void *transport);
    /* At both ends, after every batch was delivered, or after a failure. `out` starts zeroed. */
    void (*end)(void *transport, struct flow *flow, struct route *out);

    /* Frees the host buffers too. */
    void (*close)(void *transport);
};

struct plugin {
    uint32_t abi;
    const char *name; /* the file is lib/meshbw/NAME.so */
    const char *summary;
    const struct memory_ops *memory;       /* may be NULL */
    const struct transport_ops *transport; /* may be NULL */
};

/* The one exported symbol. */
extern __attribute__((visibility("default"))) const struct plugin meshbw_plugin;

/*
 * In its place, from a file that stands for a plugin which could not be built. `why` is
 * ERROR_FAILED where the host has that plugin's devices, and else ERROR_UNSUPPORTED.
 */
__attribute__((visibility("default"))) void meshbw_left_out(struct error *why);

#endif
