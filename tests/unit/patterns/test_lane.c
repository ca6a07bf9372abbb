/* A flow on a device's clock, whose transport is played here. */
#include "tests/unit/unit.h"

#include <unistd.h>

#include "bench/lane.h"

static const double ALONE = 1e-5; /* seconds for a message */

static struct lane lane;
static struct {
    double slowdown;
    double pause; /* seconds, added to the next batch */
    uint32_t counts[MAX_BATCHES];
    uint64_t posted, delivered;
} device;

static bool post(void *instance, struct flow *flow, const struct batch *batch, struct error *error)
{
    (void)instance, (void)flow, (void)error;
    device.counts[device.posted++ % MAX_BATCHES] = batch->count;
    return true;
}

static enum poll_result deliver(void *instance, struct flow *flow, uint64_t *device_ns,
                                struct error *error)
{
    (void)instance, (void)flow, (void)error;
    if (device.delivered == device.posted)
        return POLL_IDLE;
    uint32_t count = device.counts[device.delivered++ % MAX_BATCHES];
    *device_ns = (uint64_t)((count * ALONE * device.slowdown + device.pause) * 1e9);
    device.pause = 0;
    return POLL_DELIVERED;
}

static const struct transport_ops ops = {
    .device_clock = true, .depth = 2, .max_batch = 128, .post = post, .poll = deliver};

static void settle(enum command_kind kind)
{
    while (!lane_is_settled(&lane, kind))
        lane_progress(&lane);
}

static void obey(enum command_kind kind)
{
    lane_command(&lane, kind);
    settle(kind);
}

/* It warms up alone, and has been timed for three batches. */
static void start(double slowdown)
{
    memset(&device, 0, sizeof device);
    memset(&lane, 0, sizeof lane);
    lane.ops = &ops;
    lane.order = (struct flow_order){.under_load = true, .budget = 1000};
    lane.order.flow = (struct flow){.operation = OPERATION_WRITE,
                                    .drives = true,
                                    .competes = true,
                                    .message_bytes = 4096,
                                    .window_bytes = 4096};
    device.slowdown = 1;
    obey(COMMAND_BEGIN);
    device.slowdown = slowdown;
    obey(COMMAND_LOAD);
    lane_command(&lane, COMMAND_TIME);
    while (lane.sampler.count < 3)
        lane_progress(&lane);
}

TEST(batches_that_rivals_lengthen_are_cut)
{
    start(71);
    settle(COMMAND_TIME);
    obey(COMMAND_TALLY);
    assert_float_equal(lane.report.estimate.seconds / ALONE, 71, 0.01);
    assert_true(lane.device_seconds < 0.25); /* uncut, eight batches take 0.57 s */
}

TEST(a_pause_is_outlasted)
{
    start(1);
    device.pause = 0.004;
    settle(COMMAND_TIME);
    obey(COMMAND_TALLY);
    assert_float_equal(lane.report.estimate.seconds / ALONE, 1, 0.011);
}

TEST(a_pause_too_late_for_that_is_in_the_uncertainty)
{
    start(1);
    settle(COMMAND_TIME);
    for (int i = 0; i < 12; i++) {
        device.pause = i == 6 ? 0.02 : 0;
        lane_progress(&lane);
    }
    obey(COMMAND_TALLY);
    double rate = ALONE / lane.report.estimate.seconds;
    assert_true(rate < 0.7 && rate * (1 + lane.report.estimate.relative) > 0.95);
}

/* It is timed alone, for far more batches than the sampler holds. */
static void start_long(double budget)
{
    memset(&device, 0, sizeof device);
    memset(&lane, 0, sizeof lane);
    lane.ops = &ops;
    lane.order = (struct flow_order){.budget = budget,
                                     .repeats = {5000000, .use_mean = true, .may_outlast = true}};
    lane.order.flow = (struct flow){
        .operation = OPERATION_WRITE, .drives = true, .message_bytes = 4096, .window_bytes = 4096};
    device.slowdown = 1;
    obey(COMMAND_BEGIN);
    lane_command(&lane, COMMAND_TIME);
}

TEST(a_mean_covers_every_message_asked_for)
{
    start_long(1000);
    while (lane.report.messages < 4000000)
        lane_progress(&lane);
    device.slowdown = 6;
    settle(COMMAND_TIME);
    assert_false(lane_report(&lane, COMMAND_TIME).unfinished);
    assert_true(lane.report.messages >= 5000000);
    double slow_share = 1 - 4e6 / (double)lane.report.messages;
    assert_float_equal(lane.report.estimate.seconds / ALONE, 1 + 5 * slow_share, 0.01);
}

TEST(long_timing_needs_a_delivery_in_each_command)
{
    start_long(1e-9);
    settle(COMMAND_TIME);
    assert_true(lane_report(&lane, COMMAND_TIME).unfinished);
    lane_command(&lane, COMMAND_TIME_ON);
    assert_false(lane_is_settled(&lane, COMMAND_TIME_ON));
    while (lane_report(&lane, COMMAND_TIME_ON).unfinished)
        obey(COMMAND_TIME_ON);
    assert_true(lane.report.messages >= 5000000);
    assert_float_equal(lane.report.estimate.seconds / ALONE, 1, 0.001);
}

TEST(many_samples_keep_stalls_out_of_a_stalling_devices_latency)
{
    memset(&device, 0, sizeof device);
    lane = (struct lane){.ops = &ops, .order = {.budget = 1000, .repeats = {100000}}};
    lane.order.flow = (struct flow){.operation = OPERATION_CHASE, .drives = true, .stalls = true};
    device.slowdown = 1;
    lane_command(&lane, COMMAND_TIME);
    for (int trip = 0; !lane_is_settled(&lane, COMMAND_TIME); trip++) {
        device.pause = trip % 10 ? 0 : 100 * ALONE;
        lane_progress(&lane);
    }
    assert_true(lane.report.messages >= 100000);
    assert_float_equal(lane.report.estimate.seconds / ALONE, 1, 0.001);
}

TEST(on_a_hosts_clock_a_wait_before_the_first_timed_batch_counts)
{
    static const struct transport_ops host_ops = {
        .depth = 2, .max_batch = 128, .post = post, .poll = deliver};
    static const double wait = 0.05;
    memset(&device, 0, sizeof device);
    lane = (struct lane){.ops = &host_ops, .order = {.under_load = true, .budget = 1000}};
    lane.order.flow = (struct flow){.operation = OPERATION_WRITE,
                                    .drives = true,
                                    .competes = true,
                                    .message_bytes = 4096,
                                    .window_bytes = 4096};
    obey(COMMAND_BEGIN);
    obey(COMMAND_LOAD);
    lane_command(&lane, COMMAND_TIME);
    usleep((useconds_t)(wait * 1e6));
    settle(COMMAND_TIME);
    obey(COMMAND_TALLY);
    struct flow_report report = lane_report(&lane, COMMAND_TALLY);
    assert_true(report.estimate.seconds * (double)report.messages > 0.9 * wait);
}

static enum poll_result withhold(void *instance, struct flow *flow, uint64_t *device_ns,
                                 struct error *error)
{
    (void)instance, (void)flow, (void)error;
    *device_ns = 0;
    return POLL_IDLE;
}

static uint64_t batches_queued(bool stalls, double batch_seconds)
{
    static const struct transport_ops silent = {.depth = 4, .post = post, .poll = withhold};
    lane = (struct lane){.ops = &silent, .batch_messages = 1, .batch_seconds = batch_seconds};
    lane.order.flow = (struct flow){.operation = OPERATION_READ, .drives = true, .stalls = stalls};
    lane_command(&lane, COMMAND_TIME);
    while (lane_progress(&lane))
        continue;
    return lane.posted;
}

TEST(a_device_that_takes_the_cpu_gets_a_long_queue)
{
    assert_int_equal(batches_queued(false, 0.001), 4);
    assert_int_equal(batches_queued(true, 0.001), MAX_BATCHES);
    assert_int_equal(batches_queued(true, 0.03), 7);
    assert_int_equal(batches_queued(true, 1), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(batches_that_rivals_lengthen_are_cut),
        cmocka_unit_test(a_pause_is_outlasted),
        cmocka_unit_test(a_mean_covers_every_message_asked_for),
        cmocka_unit_test(long_timing_needs_a_delivery_in_each_command),
        cmocka_unit_test(a_pause_too_late_for_that_is_in_the_uncertainty),
        cmocka_unit_test(many_samples_keep_stalls_out_of_a_stalling_devices_latency),
        cmocka_unit_test(on_a_hosts_clock_a_wait_before_the_first_timed_batch_counts),
        cmocka_unit_test(a_device_that_takes_the_cpu_gets_a_long_queue),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
