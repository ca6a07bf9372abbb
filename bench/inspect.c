#include "bench/inspect.h"

static const double INSPECT_TIMEOUT = 60; /* seconds */

static void set_fact(json_t *object, const struct fact *fact)
{
    json_object_set_new(object, fact->name,
                        fact->kind == FACT_TEXT ? run_text(fact->text) : json_real(fact->number));
}

static void inspect_all(struct fleet *fleet, struct run *run, int transport)
{
    struct command command = {.envelope.kind = COMMAND_INSPECT, .timeout = INSPECT_TIMEOUT};
    command.envelope.bytes = BYTES_THROUGH(&command, inspect);
    for (int i = 0; i < fleet->placement.endpoint_count; i++) {
        const struct endpoint *at = &fleet->placement.endpoints[i];
        command.inspect = (struct inspect_order){.transport = transport, .device = at->device};
        if (at->survey->device_count)
            memcpy(command.inspect.memory_plugin, at->survey->memory_plugin, PLUGIN_NAME_BYTES);
        if (fleet->workers[i].state == WORKER_READY)
            fleet_send(fleet, i, &command);
    }
    for (const struct reply *reply; (reply = fleet_receive(fleet));)
        for (int i = 0; !reply->failed && i < reply->inspection.fact_count; i++)
            set_fact(run->endpoints[reply->envelope.endpoint].about, &reply->inspection.facts[i]);
}

bool inspect_devices(struct fleet *fleet, struct run *run, struct error *error)
{
    (void)error;
    inspect_all(fleet, run, -1);
    return true;
}

void inspect_transports(struct fleet *fleet, struct run *run)
{
    for (int i = 0; i < fleet->transport_count; i++)
        if (fleet->buffers.used[i])
            inspect_all(fleet, run, i);
}

void inspect_afterwards(struct fleet *fleet, struct run *run)
{
    (void)fleet, (void)run;
}
