#include "bench/fleet.h"

#include <stdlib.h>
#include <string.h>

#include "report/alloc.h"

/* Seconds. Starting CUDA on a host with many GPUs and no persistence daemon can take a minute. */
static const double SETUP_TIMEOUT = 180;
static const double DISCONNECT_TIMEOUT = 30;

void fleet_locate(const struct fleet *fleet, int endpoint, const struct error *error,
                  struct error *out)
{
    const struct endpoint *at = &fleet->placement.endpoints[endpoint];
    fail(out, error->kind, "%s %s: %s", fleet->placement.hosts[at->host].name, at->device.name,
         error->text);
}

bool fleet_has_lost(const struct fleet *fleet, struct pair pair, struct error *cause)
{
    const struct fleet_worker *worker = &fleet->workers[pair.src];
    if (worker->state != WORKER_DEAD)
        worker = &fleet->workers[pair.dst];
    return worker->state == WORKER_DEAD &&
           !fail(cause, ERROR_FAILED, "cannot use %s", worker->cause.text);
}

const char *fleet_transport_name(const struct fleet *fleet, int transport)
{
    return transport == NO_TRANSPORT ? "" : fleet->transports[transport].plugin->name;
}

void fleet_send(struct fleet *fleet, int endpoint, struct command *command)
{
    if (endpoint_leader(fleet->placement.endpoints, endpoint) != endpoint)
        return;
    command->envelope.endpoint = endpoint;
    command->envelope.rank = fleet->placement.endpoints[endpoint].rank;
    command->envelope.slot = fleet->placement.endpoints[endpoint].slot;
    control_send(fleet->control, command);
}

static void give_up_if_in_driver(struct fleet *fleet, const struct error *cause)
{
    const struct plugin *plugin = fleet->transports[0].plugin;
    if (plugin_needs_mpi(plugin) && !fleet_is_broken(fleet))
        explain(fleet->fatal,
                "%s; the %s transport shares its network with control, and cannot go on",
                cause->text, plugin->name);
}

const struct reply *fleet_receive(struct fleet *fleet)
{
    const struct reply *reply = control_receive(fleet->control);
    const char *ending = control_ending(fleet->control);
    if (ending && !fleet_is_broken(fleet))
        explain(fleet->fatal, "%s", ending);
    if (reply && reply->lost && fleet->workers) {
        fleet->workers[reply->envelope.endpoint].state = WORKER_KILLED;
        give_up_if_in_driver(fleet, &reply->error);
    }
    return reply;
}

/* ---- Set-up. Each step goes to the workers in one state: all at first, later the killed. ---- */

static void describe_job(const struct fleet *fleet, int host, struct describe_order *out)
{
    const struct layout_options *given = &fleet->options->layout;
    struct layout *layout = &out->layout;
    layout->sp_block = given->sp_block;
    snprintf(layout->rank_table, sizeof layout->rank_table, "%s",
             given->rank_table ? given->rank_table : "");
    snprintf(layout->ipu_topology, sizeof layout->ipu_topology, "%s",
             given->ipu_topology ? given->ipu_topology : "");
    snprintf(layout->gw_topology, sizeof layout->gw_topology, "%s",
             given->gw_topology ? given->gw_topology : "");
    const struct placement *placement = &fleet->placement;
    out->place = (struct job_place){placement->endpoint_count, placement->host_count, host, 0};
    for (int i = 0; i < placement->endpoint_count; i++)
        out->place.host_endpoint_count += placement->endpoints[i].host == host;
    out->timeout = fleet->options->timeout;
}

static void compose(const struct fleet *fleet, int endpoint, int transport, struct command *command)
{
    const struct endpoint *at = &fleet->placement.endpoints[endpoint];
    if (command->envelope.kind == COMMAND_OPEN) {
        command->envelope.bytes = BYTES_THROUGH(command, open);
        command->open =
            (struct open_order){.device = at->device, .bind = !fleet->options->no_binding};
        memcpy(command->open.memory_plugin, at->survey->memory_plugin, PLUGIN_NAME_BYTES);
        snprintf(command->open.nics, NIC_LIST_BYTES, "%s",
                 fleet->options->nics ? fleet->options->nics : "");
    } else if (command->envelope.kind == COMMAND_DESCRIBE) {
        command->envelope.bytes = BYTES_THROUGH(command, describe);
        command->describe.transport = transport;
        command->describe.rdma = fleet->options->rdma;
        describe_job(fleet, at->host, &command->describe);
        command->describe.chosen = fleet->options->transport != nullptr;
        snprintf(command->describe.plugin, PLUGIN_NAME_BYTES, "%s",
                 fleet->transports[transport].plugin->name);
    } else {
        command->envelope.bytes = BYTES_THROUGH(command, attach);
        command->attach = fleet->buffers;
    }
}

static void absorb(struct fleet *fleet, const struct reply *reply, int transport, bool first_time)
{
    int endpoint = reply->envelope.endpoint;
    struct fleet_worker *worker = &fleet->workers[endpoint];
    struct fleet_transport *described = &fleet->transports[transport];
    enum command_kind kind = reply->envelope.kind;
    if (reply->failed && !reply->lost && kind == COMMAND_DESCRIBE && first_time) {
        described->refusals[endpoint] = reply->error;
    } else if (reply->failed) {
        worker->state = WORKER_DEAD;
        fleet_locate(fleet, endpoint, &reply->error, &worker->cause);
    } else if (kind == COMMAND_OPEN) {
        worker->opened = reply->opened;
    } else if (kind == COMMAND_DESCRIBE) {
        const struct endpoint *at = &fleet->placement.endpoints[endpoint];
        described->sites[endpoint] = (struct site){endpoint, at->host, at->device, reply->card};
    }
}

/* What became of a group's worker holds for all its endpoints. */
static void follow_leaders(struct fleet *fleet, enum command_kind kind, int transport)
{
    struct fleet_transport *described = &fleet->transports[transport];
    for (int i = 0; i < fleet->placement.endpoint_count; i++) {
        const struct endpoint *at = &fleet->placement.endpoints[i];
        int leader = endpoint_leader(fleet->placement.endpoints, i);
        if (leader == i)
            continue;
        fleet->workers[i] = fleet->workers[leader];
        if (kind != COMMAND_DESCRIBE)
            continue;
        described->refusals[i] = described->refusals[leader];
        described->sites[i] = (struct site){i, at->host, at->device, described->sites[leader].card};
    }
}

static void set_up(struct fleet *fleet, enum worker_state state, enum command_kind kind,
                   int transport)
{
    struct command command = {.envelope.kind = kind, .timeout = SETUP_TIMEOUT};
    for (int i = 0; i < fleet->placement.endpoint_count; i++) {
        if (fleet->workers[i].state != state ||
            (kind == COMMAND_DESCRIBE && *fleet->transports[transport].refusals[i].text))
            continue;
        compose(fleet, i, transport, &command);
        fleet_send(fleet, i, &command);
    }
    for (const struct reply *reply; (reply = fleet_receive(fleet));)
        absorb(fleet, reply, transport, state == WORKER_READY);
    follow_leaders(fleet, kind, transport);
}

/* A broken device is a result. What no device passes, or what breaks nothing, is the job's fault.
 */
static bool set_up_all(struct fleet *fleet, enum command_kind kind, int transport,
                       struct error *error)
{
    set_up(fleet, WORKER_READY, kind, transport);
    if (fleet_is_broken(fleet))
        return fail(error, ERROR_FAILED, "%s", fleet->fatal);
    bool any_alive = false;
    for (int i = 0; i < fleet->placement.endpoint_count; i++) {
        const struct fleet_worker *worker = &fleet->workers[i];
        any_alive |= worker->state != WORKER_DEAD;
        if (worker->state == WORKER_DEAD && worker->cause.kind == ERROR_UNSUPPORTED)
            return fail(error, ERROR_FAILED, "%s", worker->cause.text);
    }
    return any_alive || fail(error, ERROR_FAILED, "%s", fleet->workers[0].cause.text);
}

static bool choose_transports(struct fleet *fleet, struct error *error)
{
    const char *wanted = fleet->options->transport;
    struct plugin_file files[MAX_PLUGINS];
    int count = plugins_load_all(files);
    for (int i = 0; i < count; i++) {
        const struct plugin *plugin = files[i].plugin;
        if (plugin_is_missed(&files[i])) {
            fail(error, ERROR_FAILED, "%s", files[i].error.text);
            return false;
        }
        if (wanted ? strcmp(wanted, files[i].name) != 0 : files[i].left_out)
            continue;
        if (!plugin)
            fail(&fleet->unloaded, ERROR_UNSUPPORTED, "the %s transport did not load: %s",
                 files[i].name, files[i].error.text);
        /* One that needs MPI cannot survive a fault, so it has to be asked for. */
        else if (plugin->transport && (wanted || !plugin_needs_mpi(plugin)))
            fleet->transports[fleet->transport_count++].plugin = plugin;
    }
    if (fleet->transport_count)
        return true;
    if (*fleet->unloaded.text)
        fail(error, ERROR_FAILED, "%s", fleet->unloaded.text);
    else
        fail(error, ERROR_FAILED, "there is no transport '%s'; 'meshbw list' names them",
             wanted ? wanted : "auto");
    return false;
}

static void ask_for_survey(struct fleet *fleet, int rank, bool without_devices)
{
    struct command command = {
        .envelope = {.kind = COMMAND_SURVEY, .rank = rank},
        .timeout = SETUP_TIMEOUT,
        .survey.without_devices = without_devices,
    };
    for (int i = 0; i < fleet->transport_count; i++)
        command.survey.with_ports |= fleet->transports[i].plugin->transport->list_ports != nullptr;
    command.envelope.bytes = BYTES_THROUGH(&command, survey);
    snprintf(command.survey.nics, NIC_LIST_BYTES, "%s",
             fleet->options->nics ? fleet->options->nics : "");
    control_send(fleet->control, &command);
}

/* A driver that hangs or crashes when asked for its devices leaves its host without any. */
static bool survey_ranks(struct fleet *fleet, struct error *error)
{
    int rank_count = control_rank_count(fleet->control);
    for (int rank = 0; rank < rank_count; rank++)
        ask_for_survey(fleet, rank, false);

    struct error *failures = allocate(rank_count, sizeof *failures);
    bool surveyed = true;
    for (const struct reply *reply; (reply = fleet_receive(fleet));) {
        int rank = reply->envelope.rank;
        if (reply->failed && !*failures[rank].text &&
            !plugin_needs_mpi(fleet->transports[0].plugin)) {
            fail(&failures[rank], ERROR_FAILED, "while listing devices, %s", reply->error.text);
            ask_for_survey(fleet, rank, true);
        } else if (reply->failed) {
            surveyed = fail(error, ERROR_FAILED, "rank %d: %s", rank, reply->error.text);
        } else if (strcmp(reply->survey.version, MESHBW_VERSION) != 0) {
            surveyed = fail(error, ERROR_FAILED,
                            "rank %d runs another version of meshbw than rank 0 (" MESHBW_VERSION
                            "); install the same one on every host",
                            rank);
        } else {
            size_t bytes = reply->envelope.bytes - offsetof(struct reply, survey);
            fleet->surveys[rank] =
                memcpy(allocate(1, sizeof(struct survey)), &reply->survey, bytes);
            if (*failures[rank].text)
                fleet->surveys[rank]->no_devices = failures[rank];
        }
    }
    free(failures);
    return fleet_is_broken(fleet) ? fail(error, ERROR_FAILED, "%s", fleet->fatal) : surveyed;
}

/* No other transport can reach devices in lockstep, and theirs can reach nothing else. */
static void match_transports_to_devices(struct fleet *fleet, int rank_count)
{
    const struct plugin *lockstep = nullptr;
    for (int rank = 0; rank < rank_count; rank++) {
        struct survey *survey = fleet->surveys[rank];
        if (!survey->device_count || !survey->devices[0].in_lockstep)
            continue;
        for (int i = 0; i < fleet->transport_count; i++)
            if (strcmp(fleet->transports[i].plugin->name, survey->memory_plugin) == 0)
                lockstep = fleet->transports[i].plugin;
        if (lockstep)
            continue;
        survey->device_count = 0;
        fail(&survey->no_devices, ERROR_UNSUPPORTED, "only --transport %s reaches those here",
             survey->memory_plugin);
    }
    fleet->in_lockstep = lockstep;
    int kept = 0;
    for (int i = 0; i < fleet->transport_count; i++) {
        const struct plugin *plugin = fleet->transports[i].plugin;
        if (lockstep ? plugin == lockstep : !plugin->transport->lockstep)
            fleet->transports[kept++].plugin = plugin;
    }
    /* One that is left alone says why it cannot work. */
    fleet->transport_count = kept ? kept : fleet->transport_count;
}

/* Hosts may name their devices differently, so each needs only one of the names. */
static bool check_nics(const struct fleet *fleet, struct error *error)
{
    const char *name = fleet->options->nics;
    const struct placement *placement = &fleet->placement;
    uint64_t found = 0;
    for (const struct host *host = placement->hosts;
         name && host < placement->hosts + placement->host_count; host++) {
        if (!host->survey->nics_found)
            return fail(error, ERROR_FAILED, "--nic: %s has no '%s'; it has %s", host->name, name,
                        host->survey->nics_here);
        found |= host->survey->nics_found;
    }
    for (; name && *name; found >>= 1) {
        int length = (int)strcspn(name, ",");
        if (!(found & 1))
            return fail(error, ERROR_FAILED, "--nic: no host has '%.*s'; %s has %s", length, name,
                        placement->hosts[0].name, placement->hosts[0].survey->nics_here);
        name += length + (name[length] == ',');
    }
    return true;
}

bool fleet_start(struct fleet *fleet, const struct options *options, struct control *control,
                 struct error *error)
{
    int rank_count = control_rank_count(control);
    *fleet = (struct fleet){
        .options = options,
        .control = control,
        .surveys = allocate(rank_count, sizeof(struct survey *)),
    };
    if (!choose_transports(fleet, error) || !survey_ranks(fleet, error))
        return false;
    match_transports_to_devices(fleet, rank_count);
    return fleet_place(fleet, rank_count, error);
}

bool fleet_place(struct fleet *fleet, int rank_count, struct error *error)
{
    const struct options *options = fleet->options;
    placement_free(&fleet->placement);
    free(fleet->workers);
    fleet->workers = nullptr;
    if (!placement_build(fleet->surveys, rank_count, options->share_devices, &fleet->placement,
                         error) ||
        !check_nics(fleet, error))
        return false;
    if (fleet->placement.endpoint_count > MAX_MESH_ENDPOINTS && !options->peers)
        return fail(error, ERROR_FAILED,
                    "the job has %d endpoints, and a full mesh takes at most %d; --peers 8 gives "
                    "each endpoint 8 partners, and more to suspects",
                    fleet->placement.endpoint_count, MAX_MESH_ENDPOINTS);
    fleet->workers = allocate(fleet->placement.endpoint_count, sizeof *fleet->workers);
    return true;
}

bool fleet_open(struct fleet *fleet, struct error *error)
{
    /* A worker that was lost before it held anything is replaced by the next command. */
    for (int i = 0; i < fleet->placement.endpoint_count; i++)
        fleet->workers[i].state = WORKER_READY;
    return set_up_all(fleet, COMMAND_OPEN, 0, error);
}

bool fleet_describe(struct fleet *fleet, int transport, struct error *error)
{
    struct fleet_transport *described = &fleet->transports[transport];
    if (described->sites)
        return true;
    described->sites = allocate(fleet->placement.endpoint_count, sizeof *described->sites);
    described->refusals = allocate(fleet->placement.endpoint_count, sizeof *described->refusals);
    bool going = set_up_all(fleet, COMMAND_DESCRIBE, transport, error);
    for (int i = 0; i < fleet->placement.endpoint_count; i++)
        if (fleet->workers[i].state == WORKER_DEAD)
            fail(&described->refusals[i], ERROR_UNSUPPORTED, "its device cannot be opened");
    return going;
}

bool fleet_attach(struct fleet *fleet, const struct attach_order *buffers, struct error *error)
{
    fleet->buffers = *buffers;
    return set_up_all(fleet, COMMAND_ATTACH, 0, error);
}

void fleet_free(struct fleet *fleet)
{
    for (int i = 0; i < fleet->transport_count; i++) {
        free(fleet->transports[i].sites);
        free(fleet->transports[i].refusals);
    }
    placement_free(&fleet->placement);
    for (int rank = 0; fleet->surveys && rank < control_rank_count(fleet->control); rank++)
        free(fleet->surveys[rank]);
    free(fleet->surveys);
    free(fleet->workers);
}

/* ---- Repair ---- */

static void order_plainly(struct fleet *fleet, int endpoint, enum command_kind kind)
{
    struct command command = {.envelope.kind = kind, .timeout = DISCONNECT_TIMEOUT};
    command.envelope.bytes = BYTES_THROUGH(&command, timeout);
    fleet_send(fleet, endpoint, &command);
}

void fleet_kill(struct fleet *fleet, const int *endpoints, int count, const struct error *cause)
{
    if (count)
        give_up_if_in_driver(fleet, cause);
    for (int i = 0; i < count && !fleet_is_broken(fleet); i++) {
        fleet->workers[endpoints[i]].state = WORKER_KILLED;
        order_plainly(fleet, endpoints[i], COMMAND_KILL);
    }
    while (fleet_receive(fleet))
        continue;
}

void fleet_disconnect_all(struct fleet *fleet)
{
    for (int i = 0; i < fleet->placement.endpoint_count; i++) {
        if (fleet->workers[i].state == WORKER_READY && fleet->workers[i].peer_count)
            order_plainly(fleet, i, COMMAND_DISCONNECT);
        fleet->workers[i].peer_count = 0;
    }
    while (fleet_receive(fleet))
        continue;
}

void fleet_set_purpose(struct fleet *fleet, enum purpose purpose)
{
    for (int i = 0; i < fleet->transport_count && purpose != fleet->purpose; i++)
        if (fleet->buffers.used[i] && fleet->transports[i].plugin->transport->heeds_purpose)
            fleet_disconnect_all(fleet);
    fleet->purpose = purpose;
}

void fleet_revive(struct fleet *fleet)
{
    bool any_killed = false;
    for (int i = 0; i < fleet->placement.endpoint_count; i++)
        any_killed |= fleet->workers[i].state == WORKER_KILLED;
    if (!any_killed || fleet_is_broken(fleet))
        return;

    /* Peers still map a killed worker's buffers, which keeps its device memory taken. */
    fleet_disconnect_all(fleet);
    set_up(fleet, WORKER_KILLED, COMMAND_OPEN, 0);
    for (int i = 0; i < fleet->transport_count; i++)
        if (fleet->buffers.used[i])
            set_up(fleet, WORKER_KILLED, COMMAND_DESCRIBE, i);
    set_up(fleet, WORKER_KILLED, COMMAND_ATTACH, 0);
    for (int i = 0; i < fleet->placement.endpoint_count; i++)
        if (fleet->workers[i].state == WORKER_KILLED)
            fleet->workers[i].state = WORKER_READY;
}
