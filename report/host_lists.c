#include "report/host_lists.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "report/alloc.h"
#include "report/host_name.h"
#include "report/json_fields.h"
#include "report/json_nest.h"
#include "report/phrases.h"

struct list_kind {
    const char *key, *file;
    bool for_slurm;
};

static const struct list_kind good = {"good", GOOD_FILE, false};
static const struct list_kind drain = {"drain", DRAIN_FILE, true};

/* "ALL" is every node to scontrol, and "localhost" is whichever host reads it. */
static bool is_safe(const char *name)
{
    for (const char *next = name; *next; next++)
        if (!isalnum((unsigned char)*next) && (next == name || !strchr("._-", *next)))
            return false;
    return *name && strcasecmp(name, "ALL") != 0 && strcasecmp(name, "localhost") != 0 &&
           strncasecmp(name, "localhost.", strlen("localhost.")) != 0;
}

/* Slurm knows a host by its name without the domain. The caller frees it. */
static char *name_in_list(const struct run_endpoint *endpoint, const struct list_kind *kind)
{
    char *name = copy_text(text_or(endpoint->about, "hostname", endpoint->host));
    if (kind->for_slurm && is_safe(name))
        name[short_host_length(name)] = '\0';
    return name;
}

/*
 * For each host whose name can be used, {"name", "ranks": a set}. The keys are as the verdict
 * spells them.
 */
static json_t *usable_hosts(const struct run *run, const struct list_kind *kind)
{
    json_t *hosts = json_object(), *bearers = json_object();
    for (uint32_t i = 0; i < run->endpoint_count; i++) {
        const struct run_endpoint *endpoint = &run->endpoints[i];
        json_t *key = run_text(endpoint->host), *host = object_at(hosts, json_string_value(key));
        char *name = name_in_list(endpoint, kind);
        char *rank = format_text("%.0f", number_at(endpoint->about, "rank"));
        json_object_set_new(object_at(host, "ranks"), rank, json_true());
        if (is_safe(name))
            json_object_set_new(host, "name", json_string(name));
        char *folded = fold_name(name);
        json_object_set(object_at(bearers, folded), json_string_value(key), host);
        free(folded);
        free(rank);
        free(name);
        json_decref(key);
    }
    const char *name = nullptr, *key = nullptr;
    json_t *sharers = nullptr, *host = nullptr;
    json_object_foreach(bearers, name, sharers) json_object_foreach(
        sharers, key, host) if (json_object_size(sharers) > 1 || !json_object_get(host, "name"))
        json_object_del(hosts, key);
    json_decref(bearers);
    return hosts;
}

/* Writes to `out`, unless it is NULL. Returns the hosts that are left out, as a new array. */
static json_t *write_list(FILE *out, const struct run *run, const struct list_kind *kind)
{
    json_t *listed = json_object_get(json_object_get(run->verdict, "hosts"), kind->key);
    json_t *hosts = usable_hosts(run, kind), *omitted = json_array();
    for (size_t i = 0; i < json_array_size(listed); i++) {
        json_t *host = json_object_get(hosts, json_string_value(json_array_get(listed, i)));
        const char *name = json_string_value(json_object_get(host, "name"));
        if (!name)
            json_array_append(omitted, json_array_get(listed, i));
        else if (out && kind->for_slurm)
            fprintf(out, "%s\n", name);
        else if (out)
            fprintf(out, "%s slots=%zu\n", name, json_object_size(json_object_get(host, "ranks")));
    }
    json_decref(hosts);
    return omitted;
}

void host_lists_write_good(FILE *out, const struct run *run)
{
    json_decref(write_list(out, run, &good));
}

void host_lists_write_drain(FILE *out, const struct run *run)
{
    json_decref(write_list(out, run, &drain));
}

static void note_omissions(struct run *run, const struct list_kind *kind)
{
    json_t *omitted = write_list(nullptr, run, kind);
    size_t count = json_array_size(omitted);
    if (count)
        run_note(run,
                 "%s leaves out %zu host%s whose name is shared, or not safe in a command, such as "
                 "'%s'; verdict.hosts.%s in run.json has them all",
                 kind->file, count, plural_of(count), json_string_value(json_array_get(omitted, 0)),
                 kind->key);
    json_decref(omitted);
}

void host_lists_note_omissions(struct run *run)
{
    note_omissions(run, &good);
    note_omissions(run, &drain);
}
