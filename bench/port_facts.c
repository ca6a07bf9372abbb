#include "bench/port_facts.h"

#include "report/alloc.h"
#include "report/json_fields.h"
#include "report/phrases.h"
#include "transports/names.h"

/* A device's name is content with one of its ports. */
static bool is_named(const struct port_list *list, const struct port_plan *plan, int index,
                     const char *nics)
{
    const char *name = list->ports[index].name;
    bool device_is_used = false;
    for (int i = 0; i < plan->count; i++)
        device_is_used |=
            plan->uses[i].rail >= 0 && !strncmp(list->ports[i].name, name, strcspn(name, ":") + 1);
    /* The list has only what --nic allows. */
    return nics && (!device_is_used || names_include(nics, name));
}

void port_facts_add_down(const struct placement *placement, const char *nics, struct run *run)
{
    bool *done = allocate(placement->host_count, sizeof *done);
    for (int id = 0; id < placement->endpoint_count; id++) {
        const struct endpoint *endpoint = &placement->endpoints[id];
        const struct port_list *list = &placement->hosts[endpoint->host].survey->host.ports;
        const struct port_plan *plan = &endpoint->device.port_plan;
        json_t *down = allocated(json_array());
        for (int i = 0; i < plan->count && !done[endpoint->host]; i++)
            if (plan->uses[i].rail < 0)
                json_array_append_new(down,
                                      json_pack("{so sb}", "nic", run_text(list->ports[i].name),
                                                "named", is_named(list, plan, i, nics)));
        if (json_array_size(down))
            json_object_set(run->endpoints[id].about, "down_ports", down);
        json_decref(down);
        done[endpoint->host] = true;
    }
    free(done);
}

/* "5 or 7", or NULL if no endpoint has the fact. */
static char *list_values(const struct run *run, const char *key)
{
    enum { MOST_VALUES = 4 };
    json_t *seen = allocated(json_object());
    char *text = nullptr;
    for (uint32_t i = 0; i < run->endpoint_count; i++) {
        const json_t *fact = json_object_get(run->endpoints[i].about, key);
        if (!fact)
            continue;
        char *value = json_is_string(fact) ? copy_text(json_string_value(fact))
                                           : format_text("%g", json_number_value(fact));
        size_t known = json_object_size(seen);
        if (number_name(seen, value) == known && known <= MOST_VALUES)
            append_text(&text, " or ", "%s", known < MOST_VALUES ? value : "others");
        free(value);
    }
    json_decref(seen);
    return text;
}

void port_facts_note_settings(const struct run *present, struct run *run)
{
    static const struct {
        const char *key, *name;
    } settings[] = {
        {"traffic_class", "traffic class"},
        {"service_level", "service level"},
        {"gid_index", "GID index"},
        {"gid_type", "GID type"},
        {"mtu", "MTU"},
        {"pkey_index", "partition key index"},
        {"queue_pairs", "queue pairs"},
    };
    char *text = nullptr;
    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++) {
        char *values = list_values(present, settings[i].key);
        if (values)
            append_text(&text, ", ", "%s %s", settings[i].name, values);
        free(values);
    }
    if (text)
        run_note(run, "the RDMA ports use %s", text);
    free(text);
}
