#include "bench/placement.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "bench/rails.h"
#include "report/alloc.h"
#include "report/pairs.h"

/* The ranks of one host, and its devices counted by UUID. */
struct deal {
    int rank_count, *ranks;
    int device_count;
    const struct device *devices[MAX_DEVICES];
    int holders[MAX_DEVICES];
    uint64_t *hands; /* by rank: bit d is set if it was dealt devices[d], or port d */
    const struct port_plan *port_plan;
    bool of_ports;
};

static const struct device *find_device(const struct survey *survey, const char *uuid)
{
    for (int i = 0; i < survey->device_count; i++)
        if (strcmp(survey->devices[i].uuid, uuid) == 0)
            return &survey->devices[i];
    return nullptr;
}

/* Every tray of a rack may have the same name, so the name alone does not identify a host. */
static int find_or_add_host(struct placement *placement, const struct survey *survey)
{
    const struct host_facts *facts = &survey->host;
    int machine = placement->machine_count, namesakes = 0;
    for (int i = 0; i < placement->host_count; i++) {
        const struct host_facts *known = &placement->hosts[i].survey->host;
        bool same_name = strcmp(known->name, facts->name) == 0;
        namesakes += same_name;
        if (strcmp(known->boot_id, facts->boot_id) != 0)
            continue;
        if (same_name && known->network == facts->network)
            return i;
        machine = placement->hosts[i].machine;
    }
    if (machine == placement->machine_count)
        placement->machines[placement->machine_count++].memory_bytes = facts->memory_bytes;
    placement->hosts[placement->host_count] = (struct host){
        .name =
            namesakes ? format_text("%s#%d", facts->name, namesakes + 1) : copy_text(facts->name),
        .machine = machine,
        .survey = survey,
    };
    return placement->host_count++;
}

static int by_name(const void *left, const void *right)
{
    return strverscmp((*(const struct device *const *)left)->name,
                      (*(const struct device *const *)right)->name);
}

static bool gather_devices(struct deal *deal, struct survey *const surveys[])
{
    for (int i = 0; i < deal->rank_count; i++) {
        const struct survey *survey = surveys[deal->ranks[i]];
        for (const struct device *device = survey->devices;
             device < survey->devices + survey->device_count; device++) {
            int known = 0;
            while (known < deal->device_count &&
                   strcmp(deal->devices[known]->uuid, device->uuid) != 0)
                known++;
            if (known == MAX_DEVICES)
                return false;
            if (known == deal->device_count)
                deal->devices[deal->device_count++] = device;
        }
    }
    qsort(deal->devices, deal->device_count, sizeof(const struct device *), by_name);
    return true;
}

static void give(struct deal *deal, int rank, int device)
{
    deal->hands[rank] |= UINT64_C(1) << device;
    deal->holders[device]++;
}

/* Of the ranks that see a device, the one with the fewest so far, then with the least choice. */
static int neediest_rank(const struct deal *deal, struct survey *const surveys[], int device)
{
    int best = -1, best_score = 0;
    for (int i = 0; i < deal->rank_count; i++) {
        int rank = deal->ranks[i];
        int score = __builtin_popcountll(deal->hands[rank]) * (MAX_DEVICES + 1) +
                    surveys[rank]->device_count;
        if (find_device(surveys[rank], deal->devices[device]->uuid) &&
            (best < 0 || score < best_score))
            best = rank, best_score = score;
    }
    return best;
}

static int least_shared_device(const struct deal *deal, const struct survey *survey)
{
    int best = -1;
    for (int i = 0; i < deal->device_count; i++)
        if (find_device(survey, deal->devices[i]->uuid) &&
            (best < 0 || deal->holders[i] < deal->holders[best]))
            best = i;
    return best;
}

/* A group cannot be split, so the first rank that sees it has it all, and others are spare. */
static void deal_groups(struct deal *deal, struct survey *const surveys[])
{
    for (int device = 0; device < deal->device_count; device++) {
        const int *rank = deal->ranks;
        while (!find_device(surveys[*rank], deal->devices[device]->uuid))
            rank++;
        give(deal, *rank, device);
    }
}

/* `most_devices` is the count of the job's fullest host. */
static bool deal_host(struct deal *deal, struct survey *const surveys[], const struct host *host,
                      int most_devices, bool share_devices, struct error *error)
{
    bool all_see_all = true;
    for (int i = 0; i < deal->rank_count; i++)
        all_see_all &= surveys[deal->ranks[i]]->device_count == deal->device_count;
    for (int device = 0; device < deal->device_count; device++)
        give(deal,
             all_see_all ? deal->ranks[device * deal->rank_count / deal->device_count]
                         : neediest_rank(deal, surveys, device),
             device);

    for (int i = 0; i < deal->rank_count && deal->device_count; i++) {
        int rank = deal->ranks[i];
        if (deal->hands[rank])
            continue;
        int device = least_shared_device(deal, surveys[rank]);
        /* The launch suits a full host, so this one has lost a device, and the verdict says so. */
        if ((device < 0 || !share_devices) && deal->rank_count <= most_devices &&
            deal->device_count < most_devices)
            continue;
        if (device < 0)
            return fail(error, ERROR_FAILED,
                        "rank %d on %s sees no device (%s), though others there do; start fewer "
                        "ranks, or let every rank see the devices",
                        rank, host->name, surveys[rank]->no_devices.text);
        if (!share_devices)
            return fail(error, ERROR_FAILED,
                        "%s has %d ranks but %d visible device%s; start at most one rank for each "
                        "device, or pass --share-devices",
                        host->name, deal->rank_count, deal->device_count,
                        deal->device_count == 1 ? "" : "s");
        give(deal, rank, device);
    }
    return true;
}

/* On a host with no device and several ports, each port is an endpoint. Spare ranks get none. */
static void deal_ports(struct deal *deal, const struct survey *survey, bool only_host)
{
    int ports[MAX_RDMA_PORTS], count = 0;
    for (int i = 0; i < deal->port_plan->count; i++)
        if (deal->port_plan->uses[i].rail >= 0)
            ports[count++] = i;
    /* Many ranks on a lone host were started to measure its memory. */
    deal->of_ports = count > 1 && !deal->device_count &&
                     survey->no_devices.kind == ERROR_UNSUPPORTED &&
                     !(only_host && deal->rank_count > count);
    for (int i = 0; i < count && deal->of_ports; i++)
        give(deal, deal->ranks[i * deal->rank_count / count], ports[i]);
}

static struct device port_as_device(const struct port_list *list, int index)
{
    const struct rdma_port *port = &list->ports[index];
    struct device device = {.kind = MEMORY_HOST, .ordinal = index, .is_port = true};
    memcpy(device.name, port->name, sizeof port->name);
    memcpy(device.pci, port->pci, sizeof port->pci);
    if (port->guid)
        snprintf(device.uuid, sizeof device.uuid, "%016" PRIx64 "%s", port->guid,
                 strchrnul(port->name, ':'));
    return device;
}

static void add_endpoints(struct placement *placement, const struct deal *deal,
                          struct survey *const surveys[], int host)
{
    for (int i = 0; i < deal->rank_count; i++) {
        struct endpoint endpoint = {
            .rank = deal->ranks[i],
            .host = host,
            .machine = placement->hosts[host].machine,
            .device.ordinal = i,
            .survey = surveys[deal->ranks[i]],
        };
        uint64_t hand = deal->hands[endpoint.rank];
        if (!hand && (deal->of_ports || deal->device_count))
            continue;
        do {
            if (deal->of_ports)
                endpoint.device = port_as_device(&placement->hosts[host].survey->host.ports,
                                                 __builtin_ctzll(hand));
            else if (hand) /* The rank's own record, since ordinals differ between ranks. */
                endpoint.device =
                    *find_device(endpoint.survey, deal->devices[__builtin_ctzll(hand)]->uuid);
            else
                snprintf(endpoint.device.name, sizeof endpoint.device.name, "mem%d", i);
            endpoint.device.port_plan = *deal->port_plan;
            placement->endpoints[placement->endpoint_count++] = endpoint;
            placement->machines[endpoint.machine].endpoint_count++;
            endpoint.slot++;
        } while (hand &= hand - 1);
    }
}

static bool deal_hosts(struct placement *placement, struct deal deals[],
                       struct survey *const surveys[], bool share_devices, struct error *error)
{
    int most_devices = 0;
    for (int i = 0; i < placement->host_count; i++) {
        if (!gather_devices(&deals[i], surveys))
            return fail(error, ERROR_FAILED, "%s has more than %d devices; show fewer to the job",
                        placement->hosts[i].name, MAX_DEVICES);
        if (!host_owns(&placement->hosts[i].survey->host, deals[i].devices, deals[i].device_count,
                       error))
            return false;
        placement->hosts[i].device_count = deals[i].device_count;
        most_devices = MAX(most_devices, deals[i].device_count);
    }
    for (int i = 0; i < placement->host_count; i++) {
        const struct host *host = &placement->hosts[i];
        if (deals[i].device_count && deals[i].devices[0]->in_lockstep)
            deal_groups(&deals[i], surveys);
        else if (!deal_host(&deals[i], surveys, host, most_devices, share_devices, error))
            return false;
        deal_ports(&deals[i], host->survey, placement->host_count == 1);
        add_endpoints(placement, &deals[i], surveys, i);
    }
    return true;
}

/* One for each host; the caller frees them. */
static struct port_plan *plan_ports(const struct placement *placement)
{
    const struct port_list **lists =
        allocate(placement->host_count, sizeof(const struct port_list *));
    for (int i = 0; i < placement->host_count; i++)
        lists[i] = &placement->hosts[i].survey->host.ports;
    struct port_plan *plans = allocate(placement->host_count, sizeof *plans);
    rails_plan(lists, placement->host_count, plans);
    free(lists);
    return plans;
}

static int by_rank(const void *left, const void *right)
{
    const struct endpoint *a = left, *b = right;
    return a->rank != b->rank ? a->rank - b->rank : a->slot - b->slot;
}

static void count_cores(struct placement *placement)
{
    cpu_set_t *cpus = allocate(placement->machine_count, sizeof *cpus);
    for (int i = 0; i < placement->endpoint_count; i++) {
        const struct endpoint *endpoint = &placement->endpoints[i];
        cpu_set_t *machine_cpus = &cpus[endpoint->machine];
        CPU_OR(machine_cpus, machine_cpus, &endpoint->survey->host.cpus);
        placement->machines[endpoint->machine].cores = CPU_COUNT(machine_cpus);
    }
    free(cpus);
}

/* Two containers of one machine can be given the same device. */
static bool refuse_twins(const struct placement *placement, struct error *error)
{
    const struct endpoint *end = placement->endpoints + placement->endpoint_count;
    for (const struct endpoint *a = placement->endpoints; a < end; a++)
        for (const struct endpoint *b = a + 1; b < end && *a->device.uuid && !a->device.is_port;
             b++)
            if (a->machine == b->machine && strcmp(a->device.uuid, b->device.uuid) == 0)
                return fail(error, ERROR_FAILED,
                            "%s and %s both have %s; give it to one, or pass --share-devices",
                            placement->hosts[a->host].name, placement->hosts[b->host].name,
                            a->device.uuid);
    return true;
}

bool placement_build(struct survey *const surveys[], int rank_count, bool share_devices,
                     struct placement *out, struct error *error)
{
    *out = (struct placement){
        .machines = allocate(rank_count, sizeof *out->machines),
        .hosts = allocate(rank_count, sizeof *out->hosts),
    };
    int *host_of = allocate(rank_count, sizeof *host_of);
    int *ranks = allocate(rank_count, sizeof *ranks);
    uint64_t *hands = allocate(rank_count, sizeof *hands);
    size_t most_endpoints = rank_count;
    for (int rank = 0; rank < rank_count; rank++) {
        host_of[rank] = find_or_add_host(out, surveys[rank]);
        most_endpoints += surveys[rank]->device_count;
    }
    for (int host = 0; host < out->host_count; host++)
        most_endpoints += out->hosts[host].survey->host.ports.count;
    struct port_plan *port_plans = plan_ports(out);
    out->endpoints = allocate(most_endpoints, sizeof *out->endpoints);

    struct deal *deals = allocate(out->host_count, sizeof *deals);
    for (int host = 0, listed = 0; host < out->host_count; host++) {
        deals[host] =
            (struct deal){.ranks = ranks + listed, .hands = hands, .port_plan = &port_plans[host]};
        for (int rank = 0; rank < rank_count; rank++)
            if (host_of[rank] == host)
                deals[host].ranks[deals[host].rank_count++] = rank;
        listed += deals[host].rank_count;
    }
    bool dealt = deal_hosts(out, deals, surveys, share_devices, error);
    free(deals);
    free(port_plans);
    free(hands);
    free(ranks);
    free(host_of);
    if (!dealt)
        return false;
    if (out->endpoint_count > MAX_ENDPOINTS)
        return fail(error, ERROR_FAILED,
                    "the job has %d endpoints, and a run takes at most %d; measure it in parts",
                    out->endpoint_count, MAX_ENDPOINTS);
    qsort(out->endpoints, out->endpoint_count, sizeof *out->endpoints, by_rank);
    count_cores(out);
    return share_devices || refuse_twins(out, error);
}

void placement_free(struct placement *placement)
{
    for (int i = 0; i < placement->host_count; i++)
        free(placement->hosts[i].name);
    free(placement->endpoints);
    free(placement->hosts);
    free(placement->machines);
}
