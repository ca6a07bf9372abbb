#include "bench/inspect.h"

#include <stdlib.h>

#include "bench/clock.h"
#include "bench/fact_sheet.h"
#include "report/alloc.h"

/* Seconds. The first question may have to start the vendor's library. */
static const double FIRST_TIMEOUT = 60, LAST_TIMEOUT = 10;
/* Seconds: for a job that is just ending, such as a burn test, and between looks at it. */
static const double BUSY_PATIENCE = 4, BUSY_PAUSE = 0.2;

enum { THE_DEVICE = -1 }; /* in place of a transport */

/* ---- Asking ---- */

static void ask(struct fleet *fleet, int endpoint, int transport, double timeout)
{
    const struct endpoint *at = &fleet->placement.endpoints[endpoint];
    if (transport == THE_DEVICE && at->device.kind == MEMORY_HOST)
        return;
    struct command command = {.envelope.kind = COMMAND_INSPECT, .timeout = timeout};
    command.envelope.bytes = BYTES_THROUGH(&command, inspect);
    command.inspect = (struct inspect_order){.transport = transport, .device = at->device};
    memcpy(command.inspect.memory_plugin, at->survey->memory_plugin, PLUGIN_NAME_BYTES);
    fleet_send(fleet, endpoint, &command);
}

/* `sheets` are by endpoint. A dead worker's device can still be asked, by a new process. */
static void gather(struct fleet *fleet, int transport, double timeout, json_t *const sheets[])
{
    for (int i = 0; i < fleet->placement.endpoint_count && !fleet_is_broken(fleet); i++)
        if (transport == THE_DEVICE || fleet->workers[i].state == WORKER_READY)
            ask(fleet, i, transport, timeout);
    for (const struct reply *reply; (reply = fleet_receive(fleet));)
        if (!reply->failed)
            fact_sheet_record(sheets[reply->envelope.endpoint], &reply->inspection);
}

/* The best transport comes last, so that its facts stand. */
static void gather_transports(struct fleet *fleet, double timeout, json_t *const sheets[])
{
    for (int i = fleet->transport_count - 1; i >= 0; i--)
        if (fleet->buffers.used[i] && fleet->transports[i].plugin->transport->inspect)
            gather(fleet, i, timeout, sheets);
}

/* ---- Before the run ---- */

/* Asks the devices that are marked busy, and marks those that still are. Returns how many. */
static int look_at_devices(struct fleet *fleet, struct run *run, bool first_time)
{
    for (int i = 0; i < fleet->placement.endpoint_count; i++) {
        bool was_busy = json_object_del(run->endpoints[i].about, "busy") == 0;
        if (first_time || was_busy)
            ask(fleet, i, THE_DEVICE, FIRST_TIMEOUT);
    }
    int busy_count = 0;
    for (const struct reply *reply; (reply = fleet_receive(fleet));) {
        int endpoint = reply->envelope.endpoint;
        /* It had opened nothing, so the next command starts its equal. */
        if (reply->lost)
            fleet->workers[endpoint].state = WORKER_READY;
        if (reply->failed)
            continue;
        bool busy = *reply->inspection.busy;
        busy_count += busy;
        if (busy)
            json_object_set_new(run->endpoints[endpoint].about, "busy",
                                run_text(reply->inspection.busy));
        /* The clocks and throttling of a job that is waited for say nothing of this run. */
        if (!busy || fleet->options->force)
            fact_sheet_record(run->endpoints[endpoint].about, &reply->inspection);
    }
    return busy_count;
}

/* As many as fit, and how many more there are. */
static void name_busy_devices(const struct run *run, int count, char *out, size_t size)
{
    const size_t tail = sizeof " and 2147483647 more";
    size_t used = 0;
    *out = '\0';
    for (uint32_t i = 0; i < run->endpoint_count && count; i++) {
        const struct run_endpoint *endpoint = &run->endpoints[i];
        const char *user = json_string_value(json_object_get(endpoint->about, "busy"));
        if (!user)
            continue;
        size_t room = size - tail - used;
        size_t length = snprintf(out + used, room, "%s%s %s (%s)", used ? ", " : "", endpoint->host,
                                 endpoint->device, user);
        if (length >= room && used)
            break;
        used += length < room ? length : room - 1;
        count--;
    }
    out[used] = '\0';
    if (count)
        snprintf(out + used, size - used, " and %d more", count);
}

bool inspect_devices(struct fleet *fleet, struct run *run, struct error *error)
{
    int busy_count = look_at_devices(fleet, run, true);
    double deadline = clock_now() + (fleet->options->force ? 0 : BUSY_PATIENCE);
    while (busy_count && clock_now() < deadline && !fleet_is_broken(fleet)) {
        struct timespec pause = clock_span(BUSY_PAUSE);
        nanosleep(&pause, nullptr);
        busy_count = look_at_devices(fleet, run, false);
    }
    if (fleet_is_broken(fleet))
        return fail(error, ERROR_FAILED, "%s", fleet->fatal);
    if (!busy_count)
        return true;

    char names[176];
    name_busy_devices(run, busy_count, names, sizeof names);
    if (!fleet->options->force)
        return fail(error, ERROR_UNSUPPORTED,
                    "another job is using %s; wait for it to end, or pass --force", names);
    run_note(run, "another job was using %s, so figures there may be low", names);
    return true;
}

void inspect_transports(struct fleet *fleet, struct run *run)
{
    json_t **sheets = allocate(run->endpoint_count, sizeof(json_t *));
    for (uint32_t i = 0; i < run->endpoint_count; i++)
        sheets[i] = run->endpoints[i].about;
    gather_transports(fleet, FIRST_TIMEOUT, sheets);
    free(sheets);
    fleet_revive(fleet);
}

/* ---- After it ---- */

void inspect_afterwards(struct fleet *fleet, struct run *run)
{
    if (fleet_is_broken(fleet))
        return;
    json_t **sheets = allocate(run->endpoint_count, sizeof(json_t *));
    for (uint32_t i = 0; i < run->endpoint_count; i++)
        sheets[i] = allocated(json_object());
    gather(fleet, THE_DEVICE, LAST_TIMEOUT, sheets);
    gather_transports(fleet, LAST_TIMEOUT, sheets);
    for (uint32_t i = 0; i < run->endpoint_count; i++)
        fact_sheet_record_changes(run->endpoints[i].about, sheets[i]);
    free(sheets);
}
