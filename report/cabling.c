#include "report/cabling.h"

#include <stdlib.h>
#include <string.h>

#include "report/alloc.h"
#include "report/group_list.h"
#include "report/host_match.h"
#include "report/hostlist.h"
#include "report/json_nest.h"
#include "report/table.h"

enum { MAX_CABLES = 1 << 19 };
enum { HOST, DEVICE, RAIL, SWITCH, PORT, COLUMN_COUNT, LINE = COLUMN_COUNT };

static const struct table_column columns[COLUMN_COUNT] = {
    [HOST] = {"host|hostname|node", true},
    [DEVICE] = {"device|nic", false},
    [RAIL] = {"rail", false},
    [SWITCH] = {"switch|switch name", false},
    [PORT] = {"port|switch port", false},
};

/* A cable is an array: the text of each column, and then its line. Keys are in lower case. */
struct cabling {
    char *path;
    json_t *hosts;     /* {host: {device: cable}}; the device "" stands for the whole host */
    json_t *plugged;   /* {"switch\nport": cable} */
    json_t *spellings; /* {name: as first written}, which all cables share */
};

static const char *text_of(const json_t *cable, size_t column)
{
    const char *text = json_string_value(json_array_get(cable, column));
    return text ? text : "";
}

static int line_of(const json_t *cable)
{
    return (int)json_integer_value(json_array_get(cable, LINE));
}

/* An adapter's name alone means its first port. */
static char *device_key(const char *device)
{
    char *key = fold_name(device), *colon = strrchr(key, ':');
    if (colon && colon != key && !strcmp(colon, ":1"))
        *colon = '\0';
    return key;
}

/* ---- Reading ---- */

static json_t *shared_text(const struct cabling *cabling, const char *text)
{
    char *key = fold_name(text);
    if (!json_object_get(cabling->spellings, key))
        json_object_set_new_nocheck(cabling->spellings, key, run_text(text));
    json_t *shared = json_object_get(cabling->spellings, key);
    free(key);
    return shared;
}

static bool same_in(const json_t *a, const json_t *b, size_t column)
{
    return json_array_get(a, column) == json_array_get(b, column);
}

static bool add_to_host(const struct cabling *cabling, const struct table *table, json_t *cable,
                        char why[WHY_BYTES])
{
    char *host = fold_name(table_text(table, HOST)),
         *device = device_key(table_text(table, DEVICE));
    json_t *devices = object_at(cabling->hosts, host);
    const json_t *earlier = json_object_get(devices, device);
    if (!earlier)
        json_object_set_nocheck(devices, device, cable);
    free(host);
    free(device);
    return !earlier ||
           (same_in(earlier, cable, RAIL) && same_in(earlier, cable, SWITCH) &&
            same_in(earlier, cable, PORT)) ||
           table_fail(table, why, "%s%s%s has another cable on line %d; give each device one row",
                      text_of(cable, HOST), *text_of(cable, DEVICE) ? " " : "",
                      text_of(cable, DEVICE), line_of(earlier));
}

/* A host's devices may share a port, as two GPUs do behind one NIC. */
static bool add_to_switch(const struct cabling *cabling, const struct table *table, json_t *cable,
                          char why[WHY_BYTES])
{
    char *key = format_text("%s\n%s", text_of(cable, SWITCH), text_of(cable, PORT));
    const json_t *earlier = json_object_get(cabling->plugged, key);
    if (!earlier)
        json_object_set(cabling->plugged, key, cable);
    free(key);
    return !earlier || same_in(earlier, cable, HOST) ||
           table_fail(table, why, "switch %s port %s already has %s, on line %d; correct one row",
                      text_of(cable, SWITCH), text_of(cable, PORT), text_of(earlier, HOST),
                      line_of(earlier));
}

static bool read_cable(const struct cabling *cabling, const struct table *table,
                       char why[WHY_BYTES])
{
    for (size_t column = 0; column < COLUMN_COUNT; column++)
        if (strlen(table_text(table, column)) > MAX_NAME_BYTES)
            return table_fail(table, why, "a name is longer than %d bytes", MAX_NAME_BYTES);
    bool has_port = *table_text(table, PORT);
    if (!*table_text(table, HOST))
        return table_fail(table, why, "the row has no host; repeat it in every row");
    if (!*table_text(table, SWITCH) && (table_has(table, SWITCH) || has_port))
        return table_fail(table, why, "the row has no switch; name it, or remove the row");
    if (!*table_text(table, SWITCH) && !*table_text(table, RAIL))
        return table_fail(table, why, "the row has neither a switch nor a rail");
    json_t *cable = json_array();
    for (size_t column = 0; column < COLUMN_COUNT; column++)
        json_array_append(cable, shared_text(cabling, table_text(table, column)));
    json_array_append_new(cable, json_integer((json_int_t)table_line(table)));
    bool added = add_to_host(cabling, table, cable, why) &&
                 (!has_port || add_to_switch(cabling, table, cable, why));
    json_decref(cable);
    return added;
}

static bool read_cables(const struct cabling *cabling, struct table *table, char why[WHY_BYTES])
{
    enum read_step step;
    size_t count = 0;
    while ((step = table_next(table, why)) == READ_MORE) {
        if (count++ == MAX_CABLES)
            return table_fail(table, why, "there are more than %d cables", MAX_CABLES);
        if (!read_cable(cabling, table, why))
            return false;
    }
    return step == READ_END &&
           (count || table_fail(table, why, "there is no row below the header"));
}

struct cabling *cabling_read(struct lines *lines, char why[WHY_BYTES])
{
    const struct table_format format = {columns, COLUMN_COUNT, .typed_by_hand = true};
    struct table *table = table_start(lines, &format, why);
    if (!table)
        return NULL;
    struct cabling *cabling = allocate(1, sizeof *cabling);
    *cabling =
        (struct cabling){copy_text(table_path(table)), json_object(), json_object(), json_object()};
    bool read = read_cables(cabling, table, why);
    table_close(table);
    if (read)
        return cabling;
    cabling_free(cabling);
    return NULL;
}

void cabling_free(struct cabling *cabling)
{
    if (!cabling)
        return;
    free(cabling->path);
    json_decref(cabling->hosts);
    json_decref(cabling->plugged);
    json_decref(cabling->spellings);
    free(cabling);
}

/* ---- Placing a run's endpoints ---- */

static const char *nic_of(const struct run_endpoint *endpoint)
{
    return json_string_value(json_object_get(endpoint->about, "nic"));
}

/* The NIC comes first, since it is what the run really used. */
static const json_t *find_cable(const json_t *devices, const struct run_endpoint *endpoint)
{
    const char *names[] = {nic_of(endpoint), endpoint->device, ""};
    const json_t *cable = NULL;
    for (size_t i = 0; !cable && i < sizeof names / sizeof *names; i++) {
        char *key = names[i] ? device_key(names[i]) : NULL;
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
        char *key = json_string_length(nic) ? device_key(json_string_value(nic)) : NULL;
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
    json_t *devices, *placed = NULL;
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
