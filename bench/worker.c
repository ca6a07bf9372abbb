#include "bench/worker.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "bench/clock.h"
#include "bench/lane.h"
#include "bench/multicast/member.h"
#include "bench/payload.h"
#include "report/alloc.h"

/* Seconds. */
static const double MIN_NAP = 20e-6, MAX_NAP = 200e-6, MAX_SLEEP = 0.02;
static const double IDLE_SLEEP = 0.25;      /* with nothing to do until the next command */
static const double LOOK_INTERVAL = 250e-6; /* between looks at the socket while busy */
static const double SERVING_SPIN = 0.002;   /* before a serving end with a core to itself sleeps */

struct worker {
    int socket;
    bool in_driver;
    struct station station;
    int lane_count;
    struct lane lanes[MAX_FLOWS];
    struct command command;
    struct reply reply;
};

/* ---- Keeping flows moving ---- */

static bool is_crowded(const struct flow_order *order)
{
    return order->crowding > 1;
}

/* Waking for every packet would cost more than the packets do. */
static double crowded_nap(const struct flow_order *order, double idle_seconds)
{
    double excess = overcrowding(order->crowding);
    if (excess <= 1)
        return MAX_NAP;
    /* Rivals wait long for their turn, and would starve the one end that they all wait for. */
    double patient = order->flow.competes ? fmin(idle_seconds / 4, MAX_SLEEP) : 0;
    return fmax(MAX_NAP * excess, patient);
}

static bool should_spin(const struct lane *lane, double idle_seconds)
{
    if (lane->report.failed || lane->ops->device_clock)
        return false;
    if (lane->order.flow.operation == OPERATION_PINGPONG)
        return true;
    return !is_crowded(&lane->order) &&
           (lane->order.flow.drives || !lane->ops->wakeup_fd || idle_seconds < SERVING_SPIN);
}

/* A device moves its data unaided, so an end with no batch in flight has nothing to wake for. */
static bool needs_polling(const struct lane *lane)
{
    bool is_idle = lane->mode == LANE_RESTING && lane->delivered == lane->posted;
    return !lane->report.failed &&
           !(lane->ops->device_clock && is_idle && !lane->order.flow.attends);
}

/* Waits a little for a command, or for the transport if all the lanes share one. */
static bool rest(struct worker *worker, double idle_seconds)
{
    const struct lane *lane = nullptr;
    bool spin = false, one_transport = true;
    for (const struct lane *one = worker->lanes; one < worker->lanes + worker->lane_count; one++) {
        if (!needs_polling(one))
            continue;
        spin |= should_spin(one, idle_seconds);
        one_transport &= !lane || lane->transport == one->transport;
        lane = one;
    }
    struct pollfd waits[] = {{worker->socket, POLLIN, 0}, {-1, POLLIN, 0}};
    double seconds = fmin(fmax(idle_seconds / 4, MIN_NAP), MAX_NAP);
    if (!lane) {
        seconds = IDLE_SLEEP;
    } else if (is_crowded(&lane->order)) {
        seconds = crowded_nap(&lane->order, idle_seconds);
    } else if (!spin && one_transport && lane->ops->wakeup_fd) {
        waits[1].fd = lane->ops->wakeup_fd(lane->transport);
        spin = waits[1].fd < 0;
        seconds = MAX_SLEEP;
    }
    if (spin) {
        sched_yield();
        return false;
    }
    struct timespec span = clock_span(seconds);
    return ppoll(waits, 2, &span, nullptr) > 0 && waits[0].revents;
}

static bool all_settled(const struct worker *worker)
{
    for (int i = 0; i < worker->lane_count; i++)
        if (!lane_is_settled(&worker->lanes[i], worker->command.envelope.kind))
            return false;
    return true;
}

/* Runs the flows until the socket has news or, if `until_settled`, the command is done. */
static void run_lanes(struct worker *worker, bool until_settled)
{
    struct stopwatch watch = {0};
    double last_activity = clock_now(), last_look = last_activity;
    stopwatch_read(&watch, last_look);
    while (!(until_settled && all_settled(worker))) {
        bool active = false;
        for (int i = 0; i < worker->lane_count; i++)
            active |= lane_progress(&worker->lanes[i]);
        double now = clock_now();
        if (active)
            last_activity = now;
        else if (rest(worker, now - last_activity))
            return;
        if (now - last_look < LOOK_INTERVAL)
            continue;
        last_look = now;
        if (poll(&(struct pollfd){worker->socket, POLLIN, 0}, 1, 0) > 0)
            return;
        double seconds = stopwatch_read(&watch, now);
        for (int i = 0; until_settled && i < worker->lane_count; i++)
            if (!lane_is_settled(&worker->lanes[i], worker->command.envelope.kind))
                lane_enforce(&worker->lanes[i], seconds, worker->command.timeout);
    }
}

/* ---- The commands of a round ---- */

static void begin_lane(struct worker *worker, struct lane *lane, const struct flow_order *order)
{
    const struct station_transport *transport = &worker->station.transports[order->transport];
    memset(lane, 0, offsetof(struct lane, sampler.posted));
    lane->ops = transport->ops;
    lane->transport = transport->instance;
    lane->order = *order;
    lane->order.flow.peer = station_peer(&worker->station, order->peer);
    /* Two ends that yield to each other can stay on one CPU, and time its context switches. */
    bool spins = order->flow.operation == OPERATION_PINGPONG || !is_crowded(order);
    if (lane == worker->lanes && spins && order->same_machine && !lane->ops->device_clock &&
        !order->flow.competes)
        lane->on_half_cpus =
            binding_take_half(worker->command.envelope.endpoint < order->peer, &lane->all_cpus);
    lane->begun = lane->ops->begin(lane->transport, &lane->order.flow, &lane->report.error);
    lane->report.failed = !lane->begun;
}

/* The flows that leave an endpoint together send the same data. */
static bool source_is_filled(const struct worker *worker, const struct lane *lane)
{
    const struct flow *flow = &lane->order.flow;
    for (const struct lane *other = worker->lanes; other < lane; other++) {
        const struct flow_order *order = &other->order;
        if (order->is_source && !other->report.failed && !lane_is_latency(other) &&
            other->transport == lane->transport && order->flow.key == flow->key &&
            order->flow.through_host == flow->through_host &&
            order->flow.window_bytes >= flow->window_bytes)
            return true;
    }
    return false;
}

static void arm_lane(struct worker *worker, struct lane *lane)
{
    struct flow_order order = lane->order;
    order.is_source &= !source_is_filled(worker, lane);
    lane->report.failed = !payload_arm(&worker->station, &order, &lane->report.error);
}

static void finish_lane(struct worker *worker, struct lane *lane, uint64_t messages)
{
    if (lane->on_half_cpus)
        sched_setaffinity(0, sizeof lane->all_cpus, &lane->all_cpus);
    lane->order.messages = messages;
    if (!lane->report.failed)
        lane->report.failed = !payload_check(&worker->station, &lane->order, &lane->report.error);
    if (lane->begun)
        lane->ops->end(lane->transport, &lane->order.flow, &lane->report.route);
}

static void obey_round(struct worker *worker)
{
    enum command_kind kind = worker->command.envelope.kind;
    const struct round_order *round = &worker->command.round;
    worker->lane_count = round->count;
    for (int i = 0; i < round->count; i++) {
        struct lane *lane = &worker->lanes[i];
        if (kind == COMMAND_BEGIN)
            begin_lane(worker, lane, &round->flows[i]);
        else if (kind == COMMAND_ARM && !lane->report.failed)
            arm_lane(worker, lane);
        else if (kind == COMMAND_FINISH)
            finish_lane(worker, lane, round->flows[i].messages);
        lane_command(lane, kind);
    }
    if (kind == COMMAND_FINISH)
        worker->lane_count = 0;
    run_lanes(worker, true);
    for (int i = 0; i < round->count; i++)
        worker->reply.flows[i] = lane_report(&worker->lanes[i], kind);
}

/* ---- Dispatch ---- */

static void survey(const struct survey_order *order, bool in_driver, struct survey *out)
{
    char present[NIC_LIST_BYTES];
    snprintf(out->version, sizeof out->version, "%s", MESHBW_VERSION);
    host_survey(&out->host);
    if (order->with_ports)
        plugins_list_ports(order->nics, &out->host.ports);
    out->nics_found = host_find_nics(order->nics, present);
    host_list_nics(out->nics_here, sizeof out->nics_here);
    surroundings_survey(present, in_driver ? 0 : getppid(), &out->surroundings);
    out->device_count =
        order->without_devices
            ? 0
            : plugins_list_devices(out->devices, out->memory_plugin, &out->no_devices);
    if (!out->device_count)
        out->host.accelerators = host_count_accelerators();
}

/* Fills the reply's union, and sets its size. */
static bool obey(struct worker *worker)
{
    struct command *command = &worker->command;
    struct reply *reply = &worker->reply;
    uint32_t *bytes = &reply->envelope.bytes;
    switch (command->envelope.kind) {
    case COMMAND_SURVEY:
        survey(&command->survey, worker->in_driver, &reply->survey);
        *bytes = BYTES_BEFORE(reply, survey.devices[reply->survey.device_count]);
        return true;
    case COMMAND_INSPECT:
        *bytes = BYTES_THROUGH(reply, inspection);
        station_inspect(&worker->station, &command->inspect, &reply->inspection);
        return true;
    case COMMAND_OPEN:
        *bytes = BYTES_THROUGH(reply, opened);
        return station_open(&worker->station, command, worker->in_driver, &reply->opened,
                            &reply->error);
    case COMMAND_DESCRIBE:
        *bytes = BYTES_THROUGH(reply, card);
        return station_describe(&worker->station, &command->describe, &reply->card, &reply->error);
    case COMMAND_ATTACH:
        return station_attach(&worker->station, &command->attach, &reply->error);
    case COMMAND_CONNECT:
        if (!station_connect(&worker->station, &command->connect, &reply->connect, &reply->error))
            return false;
        *bytes = BYTES_BEFORE(reply, connect.out.data[reply->connect.out.bytes]);
        return true;
    case COMMAND_TEAM:
        if (!member_obey(&worker->station, &command->team, &reply->team, &reply->error))
            return false;
        *bytes = BYTES_BEFORE(reply, team.invitation.data[reply->team.invitation.bytes]);
        return true;
    case COMMAND_PREPARE:
        *bytes = BYTES_THROUGH(reply, needs_compiling);
        return station_prepare(&worker->station, &command->lockstep, &reply->needs_compiling,
                               &reply->error);
    case COMMAND_EXCHANGE:
        *bytes = BYTES_BEFORE(reply, exchange.outcomes[command->lockstep.exchange.flow_count]);
        station_exchange(&worker->station, &command->lockstep, &reply->exchange, &reply->error);
        return true;
    case COMMAND_DISCONNECT:
        station_disconnect(&worker->station);
        return true;
    default:
        obey_round(worker);
        *bytes = BYTES_BEFORE(reply, flows[command->round.count]);
        return true;
    }
}

void worker_serve(int socket, bool in_driver)
{
    struct worker *worker = allocate(1, sizeof *worker);
    worker->socket = socket;
    worker->in_driver = in_driver;
    worker->station.mailbox = -1;
    struct reply *reply = &worker->reply;
    for (;;) {
        if (worker->lane_count)
            run_lanes(worker, false);
        if (TEMP_FAILURE_RETRY(recv(socket, &worker->command, sizeof worker->command, 0)) <= 0)
            break;
        reply->envelope = worker->command.envelope;
        reply->envelope.bytes = BYTES_THROUGH(reply, error);
        reply->failed = !obey(worker);
        if (TEMP_FAILURE_RETRY(send(socket, reply, reply->envelope.bytes, MSG_NOSIGNAL)) < 0)
            break;
    }
    /* In mid-round a copy may be stuck, and closing would wait for it. */
    if (!worker->lane_count)
        station_close(&worker->station);
    free(worker);
}
