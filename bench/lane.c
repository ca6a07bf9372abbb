#include "bench/lane.h"

#include <math.h>
#include <sys/param.h>

#include "bench/clock.h"

/* Seconds. A batch is long beside the clock's grain and the cost of learning that it arrived. */
static const double BATCH_SECONDS = 0.001;
/* On the host's clock: lets congestion windows open. */
static const double WARM_SECONDS = 0.005;
/*
 * Work in flight that outlasts a round trip or a lost core. Long batches need no more: a deeper
 * queue would only make their deliveries be seen in bunches.
 */
static const double QUEUE_SECONDS = 0.02, LOADED_QUEUE_SECONDS = 0.1, RIVAL_QUEUE_SECONDS = 0.25;
/* A queue that is refilled only once it is empty must be long beside the pause that follows. */
static const double STALLING_QUEUE_SECONDS = 0.2;
enum { MAX_LATENCY_BATCH = 1 << 16, MAX_GROWTH = 16, BURST_BATCHES = 4 };
/* On the host's clock: long beside the spread with which a command reaches flows that compete. */
static const double COMMON_SECONDS = 0.25;
/* On a device's clock, among rivals: a batch needs to be no longer, and pauses may cost this share.
 */
static const double RIVAL_BATCH_SECONDS = 0.008, PAUSED_SHARE = 0.01;
/* In one sample of a latency under load: enough to hide the launch of a device's kernel. */
enum { CHASE_LOADS = 256, CHASE_SAMPLES = 512 };

static void enter(struct lane *lane, enum lane_mode mode)
{
    lane->mode = mode;
    lane->mode_started = clock_now();
}

static uint64_t window_messages(const struct lane *lane)
{
    return lane->order.flow.window_bytes / lane->order.flow.message_bytes;
}

/* One, unless the user asks for more than the sampler holds. Half is left for slower rivals. */
static uint64_t batches_in_sample(const struct lane *lane)
{
    uint64_t held = (uint64_t)lane->batch_messages * MAX_SAMPLES / 2;
    return MAX(howmany(lane->order.repeats.least_messages, held), 1);
}

static double messages_in_sample(const struct lane *lane)
{
    return (double)(batches_in_sample(lane) * lane->batch_messages);
}

static bool owes_messages(const struct lane *lane)
{
    return lane->mode == LANE_TIMING && lane->sampler.count * messages_in_sample(lane) <
                                            (double)lane->order.repeats.least_messages;
}

/* Its samples are single round trips, of which the slow ones matter most. */
static bool takes_tail(const struct lane *lane)
{
    return lane->order.flow.competes && lane_is_latency(lane);
}

/*
 * Behind long queues, rivals' timed batches start and end far apart, and leave out the waits. Their
 * figures would add up to more than the link. A device's batches follow each other with no gap.
 */
static bool uses_odometer(const struct lane *lane)
{
    return lane->order.flow.competes && lane->order.under_load && !lane->ops->device_clock;
}

/* A device that stalls spoils most runs of round trips, so each is a sample of its own. */
static bool takes_single_trips(const struct lane *lane)
{
    return lane->order.flow.stalls && lane_is_latency(lane);
}

/*
 * The share of a competing flow's mean time that its median lacks. A device's queue lasts about
 * two batches, so it runs dry when the worker loses its core, which says nothing of the link.
 */
static double paused_share(const struct lane *lane)
{
    if (!lane->ops->device_clock)
        return 0;
    return 1 - sampler_estimate(&lane->sampler).seconds / sampler_mean(&lane->sampler);
}

/* The warm-up may have had the link to itself, and 70 rivals make its batch 70 times as long. */
static void fit_batch_to_rivals(struct lane *lane)
{
    if (lane->last_device_seconds > 2 * RIVAL_BATCH_SECONDS)
        lane->batch_messages =
            (uint32_t)ceil(lane->batch_messages * RIVAL_BATCH_SECONDS / lane->last_device_seconds);
}

/* Over the same seconds as its rivals', and as a mean, so that their figures add up. */
static void tally(struct lane *lane)
{
    lane->report.estimate = sampler_throughput(&lane->sampler);
    /* As a share of the figure, which the pauses have lowered. */
    double paused = paused_share(lane);
    lane->report.estimate.relative = fmax(lane->report.estimate.relative, paused / (1 - paused));
    lane->report.estimate.seconds /= messages_in_sample(lane);
    enter(lane, LANE_LOADING);
    if (uses_odometer(lane))
        odometer_mark(&lane->odometer, lane->mode_started);
}

void lane_command(struct lane *lane, enum command_kind kind)
{
    lane->command_started = clock_now();
    if (!lane->order.flow.drives || (lane->order.burst && kind != COMMAND_TIME))
        return;
    if (lane->order.burst) {
        lane->batch_messages = (uint32_t)fmin(ceil((double)window_messages(lane) / BURST_BATCHES),
                                              lane->ops->max_batch);
        enter(lane, LANE_BURSTING);
        return;
    }
    /* A chase needs its source filled first, and latency has no destination to spoil. */
    if (kind == (lane_is_latency(lane) ? COMMAND_TIME : COMMAND_BEGIN)) {
        lane->batch_messages = takes_tail(lane) && lane->ops->device_clock ? CHASE_LOADS : 1;
        enter(lane, LANE_WARMING);
    } else if (kind == COMMAND_LOAD && lane->order.under_load) {
        lane->delivered = lane->posted = 0;
        enter(lane, LANE_LOADING);
        lane->load_started = lane->odometer.last.seconds = lane->mode_started;
        lane->batch_messages = (uint32_t)fmin(fmax(lane->batch_messages, lane->order.least_batch),
                                              lane->ops->max_batch);
    } else if (kind == COMMAND_TIME) {
        if (lane->mode == LANE_LOADING && !lane->ops->device_clock) {
            lane->sampler.lead_in = (int)(lane->posted / batches_in_sample(lane));
            lane->sampler.lead_in_posted = lane->mode_started;
        } else if (lane->mode == LANE_LOADING && lane->order.flow.competes) {
            fit_batch_to_rivals(lane);
        }
        lane->next_message = 0;
        enter(lane, LANE_TIMING);
        if (uses_odometer(lane))
            odometer_mark(&lane->odometer, lane->mode_started);
    } else if (kind == COMMAND_TALLY && lane->is_sure && !lane->report.failed) {
        tally(lane);
    } else if (kind == COMMAND_UNLOAD) {
        enter(lane, LANE_RESTING);
    }
}

static bool is_done(const struct lane *lane, enum command_kind kind)
{
    if (lane->report.failed || !lane->order.flow.drives)
        return true;
    if (lane->mode == LANE_LOADING)
        return kind == COMMAND_LOAD
                   ? lane->delivered > 0
                   : lane->timed_in_flight == 0 && lane->odometer.known == lane->odometer.marked;
    if (lane->mode == LANE_TIMING)
        return lane->is_sure;
    return lane->mode == LANE_RESTING && lane->delivered == lane->posted;
}

/* Long timing is cut into commands, so that every deadline holds however much the user asks for. */
bool lane_is_settled(const struct lane *lane, enum command_kind kind)
{
    return is_done(lane, kind) ||
           (lane->order.repeats.may_outlast && owes_messages(lane) &&
            lane->last_delivery - lane->command_started >= lane->order.budget);
}

struct flow_report lane_report(const struct lane *lane, enum command_kind kind)
{
    struct flow_report report = lane->report;
    report.unfinished = !is_done(lane, kind);
    if (odometer_pace(&lane->odometer) > 0)
        report.estimate.seconds = odometer_pace(&lane->odometer) / lane->batch_messages;
    return report;
}

static unsigned depth_of(const struct lane *lane)
{
    if (lane->mode == LANE_WARMING || lane_is_latency(lane))
        return 1;
    if (lane->mode == LANE_BURSTING)
        return lane->ops->depth;
    bool loaded = lane->order.under_load;
    if (lane->order.flow.stalls && !loaded)
        return (unsigned)fmin(ceil(STALLING_QUEUE_SECONDS / lane->batch_seconds), MAX_BATCHES);
    unsigned most = loaded && lane->ops->duplex_depth ? lane->ops->duplex_depth : lane->ops->depth;
    double seconds = loaded ? LOADED_QUEUE_SECONDS : QUEUE_SECONDS;
    double enough =
        ceil((lane->order.flow.competes ? RIVAL_QUEUE_SECONDS : seconds) / lane->batch_seconds);
    return (unsigned)fmin(fmax(enough, loaded ? 2 : 1), most);
}

static bool has_room(const struct lane *lane)
{
    return lane->mode != LANE_RESTING && lane->posted - lane->delivered < depth_of(lane);
}

static bool post_batch(struct lane *lane)
{
    struct batch batch = {
        .first = lane->next_message,
        .count = lane->batch_messages,
        .receive_base = lane->order.flow.receive_offset +
                        (lane->mode == LANE_LOADING ? lane->order.flow.window_bytes : 0),
    };
    bool timed = lane->mode == LANE_TIMING || lane->mode == LANE_BURSTING;
    if (lane->mode == LANE_BURSTING && batch.first + batch.count >= window_messages(lane)) {
        batch.count = (uint32_t)(window_messages(lane) - batch.first);
        lane->mode = LANE_RESTING;
    }
    lane->in_flight[lane->posted % MAX_BATCHES].timed = timed;
    lane->in_flight[lane->posted++ % MAX_BATCHES].posted = clock_now();
    lane->next_message += batch.count;
    lane->timed_in_flight += timed;
    lane->report.messages += timed ? batch.count : 0;
    return lane->ops->post(lane->transport, &lane->order.flow, &batch, &lane->report.error);
}

/* Grows the batch until it is long enough, and ends once the whole working set was touched. */
static void warm(struct lane *lane, double seconds, double now)
{
    const struct flow *flow = &lane->order.flow;
    double limit = lane_is_latency(lane) ? MAX_LATENCY_BATCH : lane->ops->max_batch;
    double growth = takes_tail(lane) || takes_single_trips(lane)
                        ? 1
                        : fmin(BATCH_SECONDS / seconds, MAX_GROWTH);
    double message_seconds = seconds / lane->batch_messages;
    lane->batch_messages = (uint32_t)fmin(ceil(lane->batch_messages * growth), limit);
    lane->batch_seconds = message_seconds * lane->batch_messages;
    if (growth > 2 && lane->batch_messages < limit)
        return;
    if (!lane->ops->device_clock && now - lane->mode_started < WARM_SECONDS)
        return;
    if (lane_is_latency(lane))
        enter(lane, LANE_TIMING);
    else if (lane->next_message * flow->message_bytes >= flow->window_bytes)
        enter(lane, LANE_RESTING);
}

static void finish_tail(struct lane *lane)
{
    struct tail tail = sampler_tail(&lane->sampler);
    enter(lane, LANE_RESTING);
    lane->report.estimate = tail.median;
    lane->report.estimate.seconds /= lane->batch_messages;
    lane->report.p99 = tail.p99 / lane->batch_messages;
    lane->report.maximum = tail.maximum / lane->batch_messages;
}

/* A starved flow has a figure too: two deliveries give one. */
static bool is_sure_among_rivals(const struct lane *lane, double elapsed)
{
    const struct sampler *sampler = &lane->sampler;
    if (elapsed >= lane->order.budget && sampler->count > 1)
        return true;
    return (lane->ops->device_clock || elapsed >= COMMON_SECONDS ||
            sampler->count == MAX_SAMPLES) &&
           sampler_is_done(sampler, elapsed, lane->order.budget) &&
           (sampler->count == MAX_SAMPLES || paused_share(lane) <= PAUSED_SHARE);
}

static void take_sample(struct lane *lane, double elapsed)
{
    if (owes_messages(lane))
        return;
    if (takes_tail(lane)) {
        int enough = lane->ops->device_clock ? CHASE_SAMPLES : MAX_SAMPLES;
        if (lane->sampler.count >= enough || elapsed >= lane->order.budget)
            finish_tail(lane);
    } else if (lane->order.flow.competes) {
        lane->is_sure = lane->is_sure || is_sure_among_rivals(lane, elapsed);
    } else if (sampler_is_done(&lane->sampler, elapsed, lane->order.budget)) {
        /* Batches still in flight are no samples: nothing is queued behind them. */
        enter(lane, lane->order.under_load ? LANE_LOADING : LANE_RESTING);
        lane->report.estimate = sampler_estimate(&lane->sampler);
        /* Of a sample's round trips, the last stands for all. */
        if (takes_single_trips(lane))
            lane->report.estimate.seconds =
                sampler_tail(&lane->sampler).median.seconds * (double)batches_in_sample(lane);
        if (lane->order.repeats.use_mean)
            lane->report.estimate.seconds = sampler_mean(&lane->sampler);
        lane->report.estimate.seconds /= messages_in_sample(lane);
    }
}

static void take_delivery(struct lane *lane, uint64_t device_ns)
{
    double now = clock_now(), delivered = now;
    lane->last_delivery = now;
    double posted = lane->in_flight[lane->delivered % MAX_BATCHES].posted;
    bool timed = lane->in_flight[lane->delivered++ % MAX_BATCHES].timed;
    if (lane->report.start_seconds == 0)
        lane->report.start_seconds = now - lane->mode_started;
    /* A latency's batches go one at a time, and the work between them is no part of it. */
    if (lane->ops->device_clock || lane_is_latency(lane)) {
        double seconds = lane->ops->device_clock ? (double)device_ns * 1e-9 : now - posted;
        lane->last_device_seconds = seconds;
        posted = lane->device_seconds;
        delivered = lane->device_seconds += seconds;
    }
    if (lane->mode == LANE_WARMING)
        warm(lane, delivered - posted, now);
    else if (lane->order.under_load && !lane->ops->device_clock)
        /* The warm-up may have timed a wait or a stall, and a queue sized by it would run dry. */
        lane->batch_seconds = (now - lane->load_started) / (double)lane->delivered;
    if (!timed)
        return;

    lane->timed_in_flight--;
    if (lane->order.burst)
        lane->report.estimate.seconds =
            (delivered - (lane->ops->device_clock ? 0 : lane->mode_started)) /
            (double)window_messages(lane);
    if (lane->mode != LANE_TIMING)
        return;
    uint64_t batches = batches_in_sample(lane);
    if (lane->batches_sampled++ % batches == 0 || takes_single_trips(lane))
        lane->sample_posted = posted;
    if (lane->batches_sampled % batches)
        return;
    lane->sampler.depth = lane->ops->device_clock ? 1 : (int)depth_of(lane);
    sampler_add(&lane->sampler, lane->sample_posted, delivered);
    take_sample(lane, now - lane->mode_started);
}

/* A bunch of deliveries ends when there is no more, or when it is the whole queue. */
static void read_odometer(struct lane *lane, enum poll_result result)
{
    double bunch = (double)lane->delivered - lane->odometer.last.batches;
    if (bunch > 0 && (result == POLL_IDLE || bunch >= depth_of(lane)))
        odometer_read(&lane->odometer,
                      (struct reading){lane->last_delivery, (double)lane->delivered});
}

bool lane_progress(struct lane *lane)
{
    if (lane->report.failed)
        return false;
    uint64_t device_ns = 0;
    enum poll_result result = POLL_FAILED;
    /* One at a time: a transport may do all the work while posting, and its time is due at once. */
    if (!has_room(lane) || post_batch(lane))
        result =
            lane->ops->poll(lane->transport, &lane->order.flow, &device_ns, &lane->report.error);
    if (result == POLL_DELIVERED)
        take_delivery(lane, device_ns);
    if (uses_odometer(lane) && lane->load_started > 0)
        read_odometer(lane, result);
    lane->report.failed = result == POLL_FAILED;
    return result != POLL_IDLE || has_room(lane);
}

void lane_enforce(struct lane *lane, double seconds, double timeout)
{
    lane->report.waited = seconds;
    bool silent = lane->report.start_seconds == 0;
    lane->report.failed = seconds > (silent ? lane->order.patience : timeout);
    lane->report.silent = silent && lane->report.failed;
    if (lane->report.silent)
        fail(&lane->report.error, ERROR_TIMEOUT, "nothing was delivered in %.2g s",
             lane->order.patience);
    else if (lane->report.failed)
        fail(&lane->report.error, ERROR_TIMEOUT,
             "stalled or too slow: not finished after %.3g s; --timeout allows longer", timeout);
}
