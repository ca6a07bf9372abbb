/*
 * meshbw's own rank 0, with no other rank and no worker: the linker sends it here for its messages,
 * and every command is answered at once. No data moves, so its figures are made up.
 *
 * PHANTOM_ENDPOINTS is the size of the job. PHANTOM_ROUNDS names a file that gets a line for each
 * round: its count of endpoints, and the CPU seconds of this process when it began.
 */
#include <stdlib.h>
#include <sys/param.h>
#include <time.h>

#include "bench/control.h"
#include "kernels/pattern.h"
#include "report/alloc.h"

enum { PER_HOST = 4, SLOW_SENDER = 1, TIMED_MESSAGES = 100 };
static const double BYTES_A_SECOND = 50e9, LOAD_SECONDS = 2e-6, SCATTER = 0.006;

/* The replies that are owed, end to end, each as long as its envelope says. */
static struct {
    char *bytes;
    size_t taken, used, room;
} owed;

static int endpoint_count(void)
{
    const char *count = getenv("PHANTOM_ENDPOINTS");
    return count ? (int)strtol(count, nullptr, 10) : 2;
}

static void log_round(enum command_kind kind)
{
    static FILE *log;
    static int members;
    static struct timespec began;
    if (kind == COMMAND_BEGIN && !members++)
        clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &began);
    if (kind == COMMAND_BEGIN || !members)
        return;
    if (!log && getenv("PHANTOM_ROUNDS"))
        log = fopen(getenv("PHANTOM_ROUNDS"), "we");
    if (log)
        fprintf(log, "%d %.6f\n", members, (double)began.tv_sec + (double)began.tv_nsec * 1e-9);
    members = 0;
}

static void survey(int rank, struct survey *out)
{
    *out = (struct survey){
        .version = MESHBW_VERSION,
        .host.memory_bytes = UINT64_C(1) << 40,
        .surroundings = {.lockable_bytes = UINT64_MAX, .mpi_use_count = -1},
        .memory_plugin = "crowd",
        .device_count = MIN(PER_HOST, endpoint_count() - rank * PER_HOST),
    };
    snprintf(out->host.name, sizeof out->host.name, "node%04d", rank);
    snprintf(out->host.boot_id, sizeof out->host.boot_id, "%d", rank);
    for (int i = 0; i < out->device_count; i++) {
        struct device *device = &out->devices[i];
        CPU_SET(i, &out->host.cpus);
        *device =
            (struct device){.kind = MEMORY_CUDA, .ordinal = i, .default_buffer_bytes = 1 << 20};
        snprintf(device->name, sizeof device->name, "unit%d", i);
        snprintf(device->uuid, sizeof device->uuid, "%d-%d", rank, i);
    }
}

static void report_flow(const struct flow_order *order, int endpoint, struct flow_report *out)
{
    const struct flow *flow = &order->flow;
    double seconds = flow->operation == OPERATION_CHASE
                         ? LOAD_SECONDS
                         : (double)flow->message_bytes / BYTES_A_SECOND;
    seconds *= 1 + SCATTER * (double)(pattern_key(flow->key, 0) % 1024) / 1024;
    if ((order->is_source ? endpoint : order->peer) == SLOW_SENDER)
        seconds *= 2;
    *out = (struct flow_report){.start_seconds = seconds,
                                .messages = TIMED_MESSAGES,
                                .estimate = {seconds, SCATTER / 2},
                                .p99 = seconds,
                                .maximum = seconds,
                                .route.detail = "made up"};
}

/* Fills the reply's union, and returns the size of the whole. */
static uint32_t answer(const struct command *command, struct reply *reply)
{
    enum command_kind kind = command->envelope.kind;
    if (kind >= COMMAND_BEGIN && kind <= COMMAND_FINISH) {
        for (int i = 0; i < command->round.count; i++)
            report_flow(&command->round.flows[i], command->envelope.endpoint, &reply->flows[i]);
        return BYTES_BEFORE(reply, flows[command->round.count]);
    }
    if (kind == COMMAND_SURVEY) {
        survey(command->envelope.rank, &reply->survey);
        return BYTES_BEFORE(reply, survey.devices[reply->survey.device_count]);
    }
    if (kind == COMMAND_CONNECT) {
        memset(&reply->connect, 0, offsetof(struct connect_step, out.data));
        reply->connect.done = command->connect.step > 0;
        return BYTES_BEFORE(reply, connect.out.data);
    }
    size_t bytes = kind == COMMAND_INSPECT    ? sizeof reply->inspection
                   : kind == COMMAND_OPEN     ? sizeof reply->opened
                   : kind == COMMAND_DESCRIBE ? sizeof reply->card
                                              : 0;
    memset(&reply->card, 0, bytes);
    return BYTES_BEFORE(reply, card) + (uint32_t)bytes;
}

static size_t room_for(const struct reply *reply)
{
    return roundup(reply->envelope.bytes, alignof(struct reply));
}

/* The linker sets these three names. */
int __wrap_control_rank_count(const struct control *control)
{
    (void)control;
    return howmany(endpoint_count(), PER_HOST);
}

void __wrap_control_send(struct control *control, const struct command *command)
{
    (void)control;
    log_round(command->envelope.kind);
    if (owed.used + sizeof(struct reply) > owed.room)
        owed.bytes = reallocate(owed.bytes, owed.room = 2 * owed.room + sizeof(struct reply), 1);
    struct reply *reply = (struct reply *)(owed.bytes + owed.used);
    reply->envelope = command->envelope;
    reply->failed = reply->lost = false;
    reply->envelope.bytes = answer(command, reply);
    owed.used += room_for(reply);
}

const struct reply *__wrap_control_receive(struct control *control)
{
    (void)control;
    if (owed.taken == owed.used) {
        owed.taken = owed.used = 0;
        return nullptr;
    }
    const struct reply *reply = (const struct reply *)(owed.bytes + owed.taken);
    owed.taken += room_for(reply);
    return reply;
}
