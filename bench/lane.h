/* One flow at one of its ends: posting its batches, and timing them. */
#ifndef MESHBW_LANE_H
#define MESHBW_LANE_H

#include "bench/message.h"
#include "bench/odometer.h"

enum lane_mode {
    LANE_RESTING, /* posts nothing; a serving end is always so */
    LANE_WARMING, /* untimed, while it finds the batch size */
    LANE_LOADING, /* untimed, into the scratch half of the receive buffer */
    LANE_TIMING,
    LANE_BURSTING, /* timed as a whole, and ends with the window */
};

struct lane {
    const struct transport_ops *ops;
    void *transport;
    struct flow_order order;
    struct flow_report report;
    bool begun;
    bool on_half_cpus;
    cpu_set_t all_cpus;

    enum lane_mode mode;
    double mode_started, load_started, command_started, last_delivery;
    uint32_t batch_messages;
    double batch_seconds; /* expected, from the warm-up */
    uint64_t next_message;
    uint64_t posted, delivered; /* batches */
    struct {
        double posted;
        bool timed;
    } in_flight[MAX_BATCHES];
    int timed_in_flight;
    bool is_sure; /* of its figure; a flow that competes goes on sampling until all are */
    double device_seconds, last_device_seconds; /* of all batches, and of the latest */
    struct odometer odometer;
    uint64_t batches_sampled;
    double sample_posted; /* when the first batch of the sample in hand was */
    struct sampler sampler;
};

static inline bool lane_is_latency(const struct lane *lane)
{
    enum operation operation = lane->order.flow.operation;
    return operation == OPERATION_PINGPONG || operation == OPERATION_CHASE;
}

/* Does the lane's part of a round's command. Lanes that only serve have none. */
void lane_command(struct lane *lane, enum command_kind kind);
/* Whether that part is done, has failed, or has run for as long as one command should. */
bool lane_is_settled(const struct lane *lane, enum command_kind kind);
/* For the reply, once it is settled. */
struct flow_report lane_report(const struct lane *lane, enum command_kind kind);
/* Posts and polls once. False when nothing happened. */
bool lane_progress(struct lane *lane);
/* Fails a lane that has not settled `seconds` into a command, if that is too long. */
void lane_enforce(struct lane *lane, double seconds, double timeout);

#endif
