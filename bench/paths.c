#include "bench/paths.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "report/alloc.h"

struct known_resource {
    struct resource resource;
    uint32_t id;
};

struct builder {
    struct paths *paths;
    struct fleet *fleet;
    struct run *run;
    enum span span;
    size_t resources_used, resources_room;
};

static int compare_resources(const void *left, const void *right)
{
    return memcmp(left, right, sizeof(struct resource));
}

static uint32_t resource_id(const struct builder *builder, const struct resource *resource)
{
    struct paths *paths = builder->paths;
    struct known_resource **found = tfind(resource, &paths->resource_tree, compare_resources);
    if (found)
        return (*found)->id;
    struct known_resource *added = allocate(1, sizeof *added);
    *added = (struct known_resource){*resource, (uint32_t)json_array_size(paths->resources)};
    tsearch(added, &paths->resource_tree, compare_resources);
    json_array_append_new(
        paths->resources,
        json_pack("{so so}", "host", run_text(builder->fleet->placement.hosts[resource->host].name),
                  "name", json_sprintf("%.*s", (int)sizeof resource->name, resource->name)));
    return added->id;
}

static enum path_answer ask(const struct builder *builder, int index, struct pair pair,
                            struct path *path, struct error *why)
{
    const struct fleet_transport *transport = &builder->fleet->transports[index];
    uint32_t refuser = *transport->refusals[pair.src].text ? pair.src : pair.dst;
    const struct error *refusal = &transport->refusals[refuser];
    const struct endpoint *endpoint = &builder->fleet->placement.endpoints[refuser];
    /* Groups in lockstep wait for each other, so none can be left out. */
    if (*refusal->text && builder->fleet->in_lockstep) {
        const struct fleet_worker *worker = &builder->fleet->workers[refuser];
        *why = worker->state == WORKER_DEAD ? worker->cause : *refusal;
        return PATH_REFUSED;
    }
    if (*refusal->text && transport->plugin->memory && endpoint->device.kind == MEMORY_HOST) {
        struct error lack;
        fail(&lack, ERROR_UNSUPPORTED,
             "%s needs a GPU or other device (%s); --transport ucx or mpi measures host memory",
             transport->plugin->name, endpoint->survey->no_devices.text);
        fleet_locate(builder->fleet, (int)refuser, &lack, why);
        return PATH_NONE;
    }
    if (*refusal->text) {
        fleet_locate(builder->fleet, (int)refuser, refusal, why);
        return refusal->kind == ERROR_UNSUPPORTED ? PATH_NONE : PATH_WITHHELD;
    }
    if (builder->span == SPAN_MEMORY && !transport->plugin->transport->processor_engines) {
        fail(why, ERROR_UNSUPPORTED, "%s runs no kernels", transport->plugin->name);
        return PATH_NONE;
    }
    if (span_has_team(builder->span) && !transport->plugin->transport->multicast) {
        fail(why, ERROR_UNSUPPORTED, "%s has no multicast", transport->plugin->name);
        return PATH_NONE;
    }
    *path = (struct path){0};
    return transport->plugin->transport->path(
        &transport->sites[pair.src], &transport->sites[pair.dst], builder->span, path, why);
}

/* Asks the transports in turn. Later ones are opened only when a pair needs them. */
static bool find_path(struct builder *builder, struct pair pair, struct path *path,
                      struct path_class *class, struct error *error)
{
    struct fleet *fleet = builder->fleet;
    for (int i = 0; i < fleet->transport_count; i++) {
        if (!fleet_describe(fleet, i, error))
            return false;
        struct error why;
        enum path_answer answer = ask(builder, i, pair, path, &why);
        if (answer == PATH_FOUND) {
            class->transport = i;
            return true;
        }
        if (answer == PATH_REFUSED) {
            fleet_locate(fleet, (int)pair.src, &why, error);
            return false;
        }
        if (answer != PATH_NONE && !builder->paths->noted[i]) {
            builder->paths->noted[i] = true;
            run_note(builder->run, "%s is not used for every pair that it could join: %s",
                     fleet->transports[i].plugin->name, why.text);
        }
        if (class->offered != NO_TRANSPORT)
            continue;
        if (answer == PATH_WITHHELD)
            class->offered = i;
        if (answer != PATH_NONE || !*class->why.text || builder->span == SPAN_PEERS)
            class->why = why;
    }
    if (*fleet->unloaded.text && builder->span == SPAN_PEERS && class->offered == NO_TRANSPORT)
        class->why = fleet->unloaded;
    *path = (struct path){.class_name = "none"};
    class->transport = NO_TRANSPORT;
    return true;
}

static int find_class(const struct paths *paths, const struct path_class *class)
{
    for (int i = 0; i < paths->class_count; i++) {
        const struct path_class *known = &paths->classes[i];
        if (known->span == class->span && known->transport == class->transport &&
            known->offered == class->offered && known->through_host == class->through_host &&
            known->cached == class->cached && known->optional == class->optional &&
            known->uses_device == class->uses_device && strcmp(known->name, class->name) == 0)
            return i;
    }
    return -1;
}

static bool classify(struct builder *builder, struct pair pair, bool add, struct path *path,
                     int *index, struct error *error)
{
    struct path_class class = {.span = builder->span, .offered = NO_TRANSPORT};
    if (!find_path(builder, pair, path, &class, error))
        return false;
    const struct endpoint *endpoints = builder->fleet->placement.endpoints;
    class.name = path->class_name;
    class.through_host = path->through_host;
    class.cached = path->cached;
    class.optional = path->optional;
    class.named_engines = path->named_engines;
    class.uses_device = class.transport != NO_TRANSPORT && !path->through_host &&
                        (endpoints[pair.src].device.kind != MEMORY_HOST ||
                         endpoints[pair.dst].device.kind != MEMORY_HOST);
    class.has_host_twin = class.uses_device && !class.cached &&
                          !builder->fleet->transports[class.transport].plugin->memory;
    struct paths *paths = builder->paths;
    *index = find_class(paths, &class);
    if (*index >= 0 || !add)
        return true;
    if (paths->class_count == MAX_CLASSES)
        return fail(error, ERROR_FAILED, "there are more than %d classes of path", MAX_CLASSES);
    *index = paths->class_count++;
    paths->classes[*index] = class;
    return true;
}

bool paths_classify(struct paths *paths, struct fleet *fleet, struct run *run, struct pair pair,
                    bool add, int *out, struct error *error)
{
    struct builder builder = {.paths = paths, .fleet = fleet, .run = run, .span = SPAN_PEERS};
    struct path path;
    return classify(&builder, pair, add, &path, out, error);
}

static bool add_pair(struct builder *builder, struct pair pair, struct error *error)
{
    struct path path;
    int index;
    if (!classify(builder, pair, true, &path, &index, error))
        return false;
    builder->paths->classes[index].pair_count++;

    struct path_map *map = &builder->paths->maps[builder->span];
    map->class_of[path_index(map, pair)] = (int8_t)index;
    if (map->step_of)
        map->step_of[path_index(map, pair)] = path.step;
    if (builder->resources_used + MAX_PATH_RESOURCES > builder->resources_room) {
        builder->resources_room = 2 * builder->resources_room + MAX_PATH_RESOURCES;
        map->resource_ids =
            reallocate(map->resource_ids, builder->resources_room, sizeof *map->resource_ids);
    }
    for (int i = 0; i < path.resource_count; i++)
        map->resource_ids[builder->resources_used++] = resource_id(builder, &path.resources[i]);
    return true;
}

bool paths_build(struct paths *paths, enum span span, struct fleet *fleet, struct run *run,
                 struct error *error)
{
    struct path_map *map = &paths->maps[span];
    if (map->class_of)
        return true;
    if (!paths->resources)
        paths->resources = json_array();
    uint32_t count = map->endpoint_count = fleet->placement.endpoint_count;
    map->within_endpoint = span != SPAN_PEERS;
    map->listed = run->pairs.listed && !map->within_endpoint ? &run->pairs : nullptr;
    size_t entries = map->within_endpoint ? count : pair_set_size(&run->pairs);
    map->class_of = allocate(entries, sizeof *map->class_of);
    map->first_resource = allocate(entries + 1, sizeof *map->first_resource);
    if (fleet->in_lockstep)
        map->step_of = allocate(entries, sizeof *map->step_of);

    struct builder builder = {.paths = paths, .fleet = fleet, .run = run, .span = span};
    for (size_t i = 0; i < entries; i++) {
        struct pair pair = map->within_endpoint ? (struct pair){(uint32_t)i, (uint32_t)i}
                                                : pair_set_at(&run->pairs, i);
        if (!map->within_endpoint && pair.src == pair.dst)
            map->class_of[i] = -1;
        else if (!add_pair(&builder, pair, error))
            return false;
        map->first_resource[i + 1] = (uint32_t)builder.resources_used;
    }
    map->resource_count = (uint32_t)json_array_size(paths->resources);
    return true;
}

static json_t *class_json(const struct fleet *fleet, const struct path_class *class)
{
    json_t *entry = json_pack("{ss ss}", "transport", fleet_transport_name(fleet, class->transport),
                              "class", class->name);
    if (class->offered != NO_TRANSPORT)
        json_object_update_new(entry, json_pack("{ss so}", "offered",
                                                fleet_transport_name(fleet, class->offered), "why",
                                                run_text(class->why.text)));
    if (class->optional)
        json_object_set_new(entry, "optional", json_true());
    return entry;
}

void paths_hand_over(struct paths *paths, const struct fleet *fleet, struct run *run)
{
    json_array_clear(run->paths.classes);
    for (int i = 0; i < paths->class_count; i++)
        json_array_append_new(run->paths.classes, class_json(fleet, &paths->classes[i]));
    json_array_clear(run->paths.resources);
    json_array_extend(run->paths.resources, paths->resources);
    free(run->paths.class_of);
    free(run->paths.first_resource);
    free(run->paths.resource_ids);
    struct path_map *map = &paths->maps[SPAN_PEERS];
    run->paths.class_of = map->class_of;
    run->paths.first_resource = map->first_resource;
    run->paths.resource_ids = map->resource_ids;
}

void paths_add_pairs(struct paths *paths, struct fleet *fleet, struct run *run,
                     const struct pair *pairs, size_t count)
{
    run_add_pairs(run, pairs, count);
    free(paths->maps[SPAN_PEERS].step_of);
    paths->maps[SPAN_PEERS] = (struct path_map){0};
    for (int i = 0; i < paths->class_count; i++)
        if (paths->classes[i].span == SPAN_PEERS)
            paths->classes[i].pair_count = 0;
    /* Paths are pure, and each of these was found before. */
    struct error unused;
    paths_build(paths, SPAN_PEERS, fleet, run, &unused);
    paths_hand_over(paths, fleet, run);
}

void paths_free(struct paths *paths)
{
    for (struct path_map *map = paths->maps + SPAN_PEERS + 1; map < paths->maps + SPAN_COUNT;
         map++) {
        free(map->class_of);
        free(map->first_resource);
        free(map->resource_ids);
    }
    for (int span = 0; span < SPAN_COUNT; span++)
        free(paths->maps[span].step_of);
    tdestroy(paths->resource_tree, free);
    json_decref(paths->resources);
}
