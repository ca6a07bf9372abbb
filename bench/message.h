/*
 * What rank 0 asks of a worker, and the answer. Every command gets exactly one reply, from the
 * worker or else from its driver. Every rank runs the same build, so these travel as plain bytes.
 */
#ifndef MESHBW_MESSAGE_H
#define MESHBW_MESSAGE_H

#include "bench/binding.h"
#include "bench/doctor/surroundings.h"
#include "bench/host.h"
#include "bench/mailbox.h"
#include "bench/multicast/order.h"
#include "bench/plugins.h"
#include "bench/sampler.h"

enum command_kind {
    /* Set-up, in this order. */
    COMMAND_SURVEY,   /* the host and its devices */
    COMMAND_INSPECT,  /* a device, or an open transport; again at the end */
    COMMAND_OPEN,     /* become this endpoint */
    COMMAND_DESCRIBE, /* open a transport */
    COMMAND_ATTACH,   /* allocate and register the buffers */
    /* Connections. */
    COMMAND_CONNECT, /* one step of a handshake */
    COMMAND_DISCONNECT,
    COMMAND_TEAM, /* one step as a member of a multicast team */
    /* A round, in this order. */
    COMMAND_BEGIN,   /* set up the flows, and warm up */
    COMMAND_ARM,     /* fill sources and spoil destinations */
    COMMAND_LOAD,    /* under load only: start sending, untimed */
    COMMAND_TIME,    /* sample until sure */
    COMMAND_TIME_ON, /* again and again, while a flow owes messages that the user asked for */
    COMMAND_TALLY,   /* flows that compete: all stop sampling, and go on sending */
    COMMAND_UNLOAD,  /* under load only: stop sending */
    COMMAND_FINISH,  /* check destinations, and end the flows */
    /* Devices in lockstep have these in place of a round. */
    COMMAND_PREPARE,
    COMMAND_EXCHANGE,
    /* For the driver. */
    COMMAND_KILL, /* the next command starts a new worker */
    /* Notices between drivers, which come last. The first three are sent back to rank 0. */
    COMMAND_PING,
    COMMAND_EXIT,   /* with this status, once the workers have ended */
    COMMAND_QUIT,   /* the same, but kill them */
    COMMAND_ABORT,  /* exit with this status, and wait for no other rank */
    COMMAND_BEAT,   /* to the deputy: rank 0 is alive */
    COMMAND_SIGNAL, /* to rank 0: this signal came */
};

struct envelope {
    uint32_t bytes; /* of the whole message, which ends with the part of its union in use */
    enum command_kind kind;
    int rank, slot; /* the worker */
    int endpoint;
};

struct flow_order {
    int transport;
    int peer; /* -1 within one endpoint */
    struct flow flow;
    bool is_source, is_destination;
    bool under_load;
    bool burst;        /* no warm-up: one pass over the window, so that the check sees every copy */
    bool same_machine; /* as the peer */
    float crowding;    /* busy workers for each core; above 1 they sleep, and do not spin */
    double budget;     /* seconds of sampling at most */
    double patience;   /* seconds until the first delivery at most */
    uint32_t least_batch; /* messages, under load, whose queues mislead the warm-up */
    struct repeats repeats;
    uint64_t messages; /* COMMAND_FINISH: how many were timed */
};

/* How many times too full a core is. Up to eight workers' wake-ups leave it time for their work. */
static inline double overcrowding(float crowding)
{
    return crowding > 8 ? crowding / 8 : 1;
}

struct command {
    struct envelope envelope;
    double timeout; /* seconds; a worker that overruns it by much is killed */
    union {
        struct survey_order {
            char nics[NIC_LIST_BYTES];
            bool without_devices;
            bool with_ports; /* a transport of the run can make them endpoints */
        } survey;
        struct inspect_order {
            int transport; /* -1 for the device */
            struct device device;
            char memory_plugin[PLUGIN_NAME_BYTES];
        } inspect;
        struct open_order {
            struct device device;
            char memory_plugin[PLUGIN_NAME_BYTES];
            bool bind;
            char nics[NIC_LIST_BYTES];
        } open;
        struct describe_order {
            int transport;
            char plugin[PLUGIN_NAME_BYTES];
            struct rdma_settings rdma;
            struct layout layout;
            struct job_place place;
            double timeout;
            bool chosen;
        } describe;
        struct attach_order {
            uint64_t device_bytes, host_bytes[MAX_PLUGINS]; /* of a send buffer */
            bool used[MAX_PLUGINS];
            uint32_t receive_factor; /* over a send buffer: for untimed load, and many flows */
            bool shares_host;        /* peers will reach the host buffers */
        } attach;
        struct connect_order {
            int transport, step;
            uint64_t serial; /* of this step; the descriptors of the step before have serial - 1 */
            struct site peer;
            bool same_host, both_ways;
            enum purpose purpose;
            struct mailbox_address mailbox;
            struct handshake in;
        } connect;
        struct team_order team;
        struct round_order {
            int count;
            struct flow_order flows[MAX_FLOWS];
        } round;
        struct exchange_order {
            int transport;
            enum prepare_stage { PREPARE_ASK, PREPARE_COMPILE, PREPARE_LOAD } stage;
            struct lockstep_exchange exchange;
        } lockstep;
    };
};

struct flow_report {
    bool failed;
    bool silent;              /* it timed out with nothing delivered */
    bool unfinished;          /* it is delivering, and needs COMMAND_TIME_ON */
    double start_seconds;     /* until the first delivery; 0 before it */
    double waited;            /* seconds of the last command that kept it waiting, while awake */
    uint64_t messages;        /* timed */
    struct estimate estimate; /* for one message */
    double p99, maximum;      /* likewise in seconds, of a latency that competes */
    struct route route;
    struct error error;
};

struct reply {
    struct envelope envelope;
    bool failed; /* the command as a whole; the union is then absent */
    bool lost;   /* the worker is gone */
    struct error error;
    union {
        struct survey {
            char version[32];
            struct host_facts host;
            uint64_t nics_found;
            char nics_here[128];
            struct surroundings surroundings;
            char memory_plugin[PLUGIN_NAME_BYTES];
            struct error no_devices;
            int device_count;
            struct device devices[MAX_DEVICES];
        } survey;
        struct opened {
            struct binding binding;
            struct mailbox_address mailbox;
        } opened;
        struct inspection inspection;
        struct card card;
        struct connect_step {
            bool done;
            struct handshake out;
        } connect;
        struct team_answer team;
        struct flow_report flows[MAX_FLOWS];
        bool needs_compiling;
        struct exchange_answer {
            bool stopped; /* at the flows that failed, for the reply's error */
            struct exchange_outcome outcomes[MAX_EXCHANGE_FLOWS];
        } exchange;
    };
};

/* The size of a message that ends where `member` starts. */
#define BYTES_BEFORE(message, member) ((uint32_t)offsetof(typeof(*(message)), member))
/* The size of a message that ends where `member` does. */
#define BYTES_THROUGH(message, member)                                                             \
    (BYTES_BEFORE(message, member) + (uint32_t)sizeof(message)->member)

#endif
