#include "bench/inventory.h"

#include <time.h>

#include "bench/port_facts.h"
#include "bench/settings.h"
#include "report/alloc.h"

static void set_text(json_t *object, const char *key, const char *text)
{
    if (text && *text)
        json_object_set_new(object, key, run_text(text));
}

static void describe_endpoint(const struct fleet *fleet, int id, struct run_endpoint *out)
{
    const struct endpoint *endpoint = &fleet->placement.endpoints[id];
    const struct device *device = &endpoint->device;
    out->host = copy_text(fleet->placement.hosts[endpoint->host].name);
    out->device = copy_text(device->name);
    json_object_set_new(out->about, "rank", json_integer(endpoint->rank));
    set_text(out->about, "hostname", endpoint->survey->host.name);
    set_text(out->about, "uuid", device->uuid);
    set_text(out->about, "model", device->model);
    set_text(out->about, "pci", device->pci);
    set_text(out->about, "driver", device->driver);
    const struct error *no_devices = &endpoint->survey->no_devices;
    if (!endpoint->survey->device_count && no_devices->kind != ERROR_UNSUPPORTED)
        set_text(out->about, "device_error", no_devices->text);
}

static void describe_job(const struct fleet *fleet, json_t *about)
{
    const struct options *options = fleet->options;
    char started[32], mpi[128];
    strftime(started, sizeof started, "%FT%TZ",
             gmtime_r(&(time_t){time(nullptr)}, &(struct tm){0}));
    control_library_version(mpi, sizeof mpi);
    set_text(about, "meshbw_version", MESHBW_VERSION);
    set_text(about, "started", started);
    set_text(about, "mpi", mpi);
    if (options->labels.count)
        set_text(about, "label", options->labels.paths[options->labels.count - 1]);

    json_t *command = json_array();
    for (int i = 0; i < options->argc; i++)
        json_array_append_new(command, run_text(options->argv[i]));
    json_object_set_new(about, "command", command);

    json_object_set_new(about, "options", settings_json(options));
}

/* Host memory standing in for an accelerator must not pass unnoticed. */
static void note_missing_devices(const struct placement *placement, struct run *run)
{
    const struct host *first = nullptr;
    const struct host *equipped = nullptr;
    int count = 0;
    bool expected = false;
    for (const struct host *host = placement->hosts;
         host < placement->hosts + placement->host_count; host++) {
        expected |= host->device_count || host->survey->no_devices.kind != ERROR_UNSUPPORTED;
        if (!host->device_count && count++ == 0)
            first = host;
        if (!equipped && host->survey->host.accelerators)
            equipped = host;
    }
    if (first && expected)
        run_note(run,
                 "%d of %d hosts have no usable device, so their host memory was measured; %s: %s",
                 count, placement->host_count, first->name, first->survey->no_devices.text);
    else if (equipped) /* no fault: they may be another job's, or a CPU's compression engines */
        run_note(
            run,
            "only host memory was measured, though the PCI bus of %s has %d GPUs or processing "
            "accelerators; 'meshbw list' there says what each transport lacks",
            equipped->name, equipped->survey->host.accelerators);
}

struct run *inventory_new_run(const struct fleet *fleet)
{
    struct run *run = run_new(fleet->placement.endpoint_count);
    describe_job(fleet, run->about);
    for (int i = 0; i < fleet->placement.endpoint_count; i++)
        describe_endpoint(fleet, i, &run->endpoints[i]);
    port_facts_add_down(&fleet->placement, fleet->options->nics, run);
    note_missing_devices(&fleet->placement, run);
    return run;
}

void inventory_add_bindings(const struct fleet *fleet, struct run *run)
{
    for (int i = 0; i < fleet->placement.endpoint_count; i++) {
        const struct binding *binding = &fleet->workers[i].opened.binding;
        set_text(run->endpoints[i].about, "cpus", binding->cpus);
        set_text(run->endpoints[i].about, "memory_nodes", binding->memory);
    }
}
