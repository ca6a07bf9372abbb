/* Finds the cable of each of a run's endpoints. */
#include <stdlib.h>

#include "report/alloc.h"
#include "report/cabling.h"
#include "report/cabling_state.h"
#include "report/group_list.h"
#include "report/host_match.h"

static const char *nic_of(const struct run_endpoint *endpoint)
{
    return json_string_value(json_object_get(endpoint->about, "nic"));
}

/* The NIC comes first, since it is what the run really used. */
static const json_t *find_cable(const json_t *devices, const struct run_endpoint *endpoint)
{
    const char *names[] = {nic_of(endpoint), endpoint->device, ""};
    const json_t *cable = nullptr;
    for (size_t i = 0; !cable && i < sizeof names / sizeof *names; i++) {
        char *key = names[i] ? device_key(names[i]) : nullptr;
        cable = json_object_get(devices, key);
        free(key);
    }
    return cable;
}

/* Whether the run cannot tell which of the host's cables its endpoints use. */
static bool is_unplaced(const struct run *run, const json_t *devices, const json_t *endpoints)
{
    for (size_t i = 0; i < json_array_size(endpoints); i++) {
        const struct run_endpoint *endpoint =
            &run->endpoints[json_integer_value(json_array_get(endpoints, i))];
        if (nic_of(endpoint) || find_cable(devices, endpoint))
            return false;
    }
    return true;
}

struct placer {
    const struct cabling *cabling;
    struct run *run;
    bool nics_known;
    json_t *switches;      /* {name: endpoints} */
    json_t *ports, *rails; /* by endpoint */
    bool any_port, any_rail;
    json_t *down_ports; /* by endpoint, those of its `down_ports` that have a cable */
    bool any_down;
};

static void place_down_ports(struct placer *placer, const json_t *devices, const json_t *ports)
{
    json_t *cabled = json_array();
    for (size_t i = 0; i < json_array_size(ports); i++) {
        json_t *nic = json_object_get(json_array_get(ports, i), "nic");
        char *key = json_string_length(nic) ? device_key(json_string_value(nic)) : nullptr;
        if (json_object_get(devices, key))
            json_array_append(cabled, nic);
        free(key);
    }
    placer->any_down |= json_array_size(cabled) > 0;
    json_array_append_new(placer->down_ports, cabled);
}

static void join_switch(const struct placer *placer, const json_t *cable, uint32_t endpoint)
{
    if (*text_of(cable, SWITCH))
        group_members_add(placer->switches, text_of(cable, SWITCH), endpoint);
}

static bool place_endpoint(struct placer *placer, uint32_t id, json_t *devices, bool unplaced,
                           char why[WHY_BYTES])
{
    const struct run_endpoint *endpoint = &placer->run->endpoints[id];
    const json_t *cable = find_cable(devices, endpoint);
    if (!cable && !unplaced && placer->nics_known)
        return explain(why, "%s has no row for %s %s%s%s; add one", placer->cabling->path,
                       endpoint->host, endpoint->device, nic_of(endpoint) ? ", or its NIC " : "",
                       nic_of(endpoint) ? nic_of(endpoint) : "");
    place_down_ports(placer, devices, json_object_get(endpoint->about, "down_ports"));
    const char *port = text_of(cable, PORT), *device;
    placer->any_port |= *port != '\0';
    placer->any_rail |= *text_of(cable, RAIL) != '\0';
    json_array_append_new(placer->ports,
                          *port ? json_sprintf("switch %s port %s", text_of(cable, SWITCH), port)
                                : json_null());
    json_array_append(placer->rails,
                      *text_of(cable, RAIL) ? json_array_get(cable, RAIL) : json_null());
    if (cable)
        join_switch(placer, cable, id);
    else
        json_object_foreach(devices, device, cable) join_switch(placer, cable, id);
    return true;
}

static bool place_endpoints(struct placer *placer, const struct host_match *match,
                            char why[WHY_BYTES])
{
    struct run *run = placer->run;
    struct place {
        json_t *devices;
        bool unplaced;
    } *places = allocate(run->endpoint_count, sizeof *places);
    const char *host;
    json_t *devices;
    json_object_foreach(placer->cabling->hosts, host, devices)
    {
        const json_t *endpoints = host_match_endpoints(match, host);
        struct place place = {devices, endpoints && is_unplaced(run, devices, endpoints)};
        for (size_t i = 0; i < json_array_size(endpoints); i++)
            places[json_integer_value(json_array_get(endpoints, i))] = place;
        if (place.unplaced && placer->nics_known)
            run_note(run, "the cabling file names other devices than this run's endpoints, so "
                          "those count as on all of their host's switches, and no port is named");
    }
    bool placed = true;
    for (uint32_t i = 0; placed && i < run->endpoint_count; i++)
        placed = place_endpoint(placer, i, places[i].devices, places[i].unplaced, why);
    free(places);
    return placed;
}

json_t *cabling_place(const struct cabling *cabling, struct run *run, bool nics_known,
                      char why[WHY_BYTES])
{
    struct host_match *match = host_match_new(run);
    const char *host;
    json_t *devices, *placed = nullptr;
    json_object_foreach(cabling->hosts, host, devices) host_match_offer(host, match);
    struct placer placer = {cabling,      run,   nics_known, json_object(), json_array(),
                            json_array(), false, false,      json_array(),  false};
    struct group_list groups = {0};
    if (host_match_settle(match, cabling->path, why) && place_endpoints(&placer, match, why)) {
        group_list_add_named(&groups, GROUP_SWITCH, placer.switches, run->endpoint_count);
        placed = group_list_store(&groups, cabling->path, why);
    }
    if (placed && placer.any_port)
        json_object_set(placed, "ports", placer.ports);
    if (placed && placer.any_rail)
        json_object_set(placed, "rails", placer.rails);
    if (placed && placer.any_down)
        json_object_set(placed, "down_ports", placer.down_ports);
    group_list_free(&groups);
    json_decref(placer.down_ports);
    json_decref(placer.switches);
    json_decref(placer.ports);
    json_decref(placer.rails);
    host_match_free(match);
    return placed;
}
