/*
 * All that the plugin asks of Poplar. poplar_calls.cpp answers it, in a library of its own, so that
 * the plugin loads where Poplar does not. No exception leaves it.
 */
#ifndef MESHBW_IPULINK_POPLAR_CALLS_H
#define MESHBW_IPULINK_POPLAR_CALLS_H

#include <stddef.h>
#include <stdint.h>

#define POPLAR_CALLS_LIBRARY "libmeshbw_poplar.so"
#define POPLAR_CALLS_SYMBOL "meshbw_poplar_calls_1"

enum { ROUND_TRIPS = 16 }; /* in one run of a program */

struct poplar_failure {
    bool out_of_memory; /* on a tile */
    char text[200];
};

/* Of a Poplar device: some IPUs that one process attaches together. */
struct device_facts {
    unsigned id, ipu_count, tiles, bytes_per_tile;
    unsigned domain_size;
    bool torus;
    double clock; /* Hz */
    char architecture[16];
};

enum motion {
    MOTION_COPY,       /* from the source's send buffer to the destination's receive buffer */
    MOTION_ROUND_TRIP, /* by way of the destination, into the source's own receive buffer */
    MOTION_FROM_HOST,
    MOTION_TO_HOST,
};

/* A buffer has a slot for each message that it holds at one time. */
struct copy {
    uint16_t src, dst, src_slot, dst_slot;
};

/* Its copies are one exchange. */
struct program {
    unsigned count;
    struct copy *copies;
};

/*
 * With `replicas`, each IPU of the job is one, copies use the job's numbers, and a program is a
 * whole permutation. The host then sees one buffer, at IPU 0, with a slot for each local replica.
 */
struct graph {
    enum motion motion;
    size_t bytes; /* of a message */
    unsigned slots;
    unsigned replicas, first_replica;
    double patience; /* seconds */
    unsigned program_count;
    struct program *programs;
};

enum side { SIDE_SEND, SIDE_RECEIVE };

struct poplar_device;
struct poplar_engine;

struct poplar_calls {
    /* Poplar's version at the build, and now. No other call is safe if they differ. */
    const char *built_with;
    const char *(*version)(void);
    /* The first device of `ipu_count` IPUs, or with 0 the largest. Zeroes `out` if there is none.
     */
    bool (*find)(unsigned ipu_count, struct device_facts *out, struct poplar_failure *failure);
    /* `device` stays NULL if another process holds one of its IPUs. */
    bool (*attach)(unsigned id, struct poplar_device **device, struct device_facts *out,
                   struct poplar_failure *failure);
    void (*detach)(struct poplar_device *device);
    struct poplar_engine *(*compile)(struct poplar_device *device, const struct graph *graph,
                                     struct poplar_failure *failure);
    void (*discard)(struct poplar_engine *engine);
    /* It takes the place of the engine that was loaded before. */
    bool (*load)(struct poplar_engine *engine, struct poplar_device *device,
                 struct poplar_failure *failure);
    /* These two move a whole buffer. */
    bool (*write)(struct poplar_engine *engine, enum side side, unsigned ipu, void *from,
                  size_t bytes, struct poplar_failure *failure);
    bool (*read)(struct poplar_engine *engine, unsigned ipu, void *to, size_t bytes,
                 struct poplar_failure *failure);
    /* `host` is the other end of a motion to or from it. Gives a count for each local replica. */
    bool (*run)(struct poplar_engine *engine, unsigned program, void *host, uint64_t cycles[],
                struct poplar_failure *failure);
};

#endif
