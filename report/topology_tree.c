#include "report/topology_tree.h"

#include <stdlib.h>

#include "report/alloc.h"
#include "report/group_list.h"
#include "report/host_match.h"
#include "report/hostlist.h"

enum { BEING_LEVELLED = -1 };

/* ---- Children and levels ---- */

struct linker {
    const struct topology_conf *conf;
    struct topology_part *part;
    char unknown[MAX_NAME_BYTES + 1];
};

static void add_child(const char *name, void *data)
{
    struct linker *linker = data;
    const json_t *index = json_object_get(linker->conf->by_name, name);
    if (index)
        linker->part->children[linker->part->child_count++] = (uint32_t)json_integer_value(index);
    else if (!*linker->unknown)
        snprintf(linker->unknown, sizeof linker->unknown, "%s", name);
}

static bool find_children(const struct topology_conf *conf, struct topology_part *part,
                          char why[WHY_BYTES])
{
    size_t count = 0;
    if (!hostlist_count(part->switches, &count, why))
        return false;
    part->children = allocate(count, sizeof *part->children);
    struct linker linker = {.conf = conf, .part = part};
    hostlist_visit(part->switches, add_child, &linker);
    return !*linker.unknown ||
           explain_line(why, part->path, part->line,
                        "switch %.80s has the child %s, which no SwitchName defines; check its "
                        "spelling, case and zero padding",
                        part->name, linker.unknown);
}

// NOLINTNEXTLINE(misc-no-recursion): up to MAX_GROUP_LEVEL
static bool find_level(const struct topology_conf *conf, struct topology_part *part, int depth,
                       char why[WHY_BYTES])
{
    if (part->level)
        return true;
    int level = 1;
    part->level = BEING_LEVELLED;
    for (uint32_t i = 0; i < part->child_count; i++) {
        struct topology_part *child = &conf->parts[part->children[i]];
        if (child->level == BEING_LEVELLED)
            return explain_line(why, part->path, part->line,
                                "switch %.80s has the child %.80s, which closes a cycle; Switches "
                                "lists only those below a switch",
                                part->name, child->name);
        if (depth < MAX_GROUP_LEVEL && !find_level(conf, child, depth + 1, why))
            return false;
        if (depth == MAX_GROUP_LEVEL || child->level == MAX_GROUP_LEVEL)
            return explain_line(why, part->path, part->line,
                                "switch %.80s is in a cycle, or a tree of more than %d levels",
                                part->name, MAX_GROUP_LEVEL);
        level = child->level >= level ? child->level + 1 : level;
    }
    part->level = level;
    return true;
}

bool topology_tree_link(struct topology_conf *conf, char why[WHY_BYTES])
{
    for (uint32_t i = 0; i < conf->count; i++)
        if (conf->parts[i].switches && !find_children(conf, &conf->parts[i], why))
            return false;
    for (uint32_t i = 0; i < conf->count; i++)
        if (!find_level(conf, &conf->parts[i], 1, why))
            return false;
    return true;
}

/* ---- Members ---- */

/* A set of endpoints is `words` words, with a bit for each. */
struct placer {
    const struct topology_conf *conf;
    struct host_match *hosts;
    size_t words;
    uint64_t *sets; /* one for each part, and a spare */
    uint64_t *filling;
    uint32_t *members;
    struct group_list groups;
};

static void add_host(const char *name, void *data)
{
    struct placer *placer = data;
    const json_t *endpoints = host_match_endpoints(placer->hosts, name);
    for (size_t i = 0; i < json_array_size(endpoints); i++) {
        json_int_t endpoint = json_integer_value(json_array_get(endpoints, i));
        placer->filling[endpoint / 64] |= UINT64_C(1) << endpoint % 64;
    }
}

static void add_part(struct placer *placer, uint32_t part)
{
    const uint64_t *set = placer->sets + part * placer->words;
    for (size_t i = 0, words = placer->words; i < words; i++)
        placer->filling[i] |= set[i];
}

static void keep_group(struct placer *placer, char *name, int level)
{
    struct group group = {
        .name = name, .kind = placer->conf->kind, .level = level, .members = placer->members};
    for (size_t i = 0; i < placer->words; i++)
        for (uint64_t bits = placer->filling[i]; bits; bits &= bits - 1)
            group.members[group.member_count++] =
                (uint32_t)(64 * i) + (uint32_t)__builtin_ctzll(bits);
    group_list_add(&placer->groups, &group);
}

static void place_part(struct placer *placer, uint32_t index)
{
    const struct topology_part *part = &placer->conf->parts[index];
    placer->filling = placer->sets + index * placer->words;
    if (part->nodes)
        hostlist_visit(part->nodes, add_host, placer);
    for (uint32_t i = 0; i < part->child_count; i++)
        add_part(placer, part->children[i]);
    keep_group(placer, part->name, part->level);
}

/* Slurm joins blocks in the file's order, and leaves the last aggregate short. */
static void place_aggregates(struct placer *placer, uint32_t blocks, int level)
{
    const struct topology_conf *conf = placer->conf;
    placer->filling = placer->sets + conf->count * placer->words;
    for (uint32_t first = 0; first + 1 < conf->count; first += blocks) {
        uint32_t end = first + blocks < conf->count ? first + blocks : conf->count;
        for (size_t i = 0; i < placer->words; i++)
            placer->filling[i] = 0;
        for (uint32_t i = first; i < end; i++)
            add_part(placer, i);
        char *name = format_text("%s..%s", conf->parts[first].name, conf->parts[end - 1].name);
        keep_group(placer, name, level);
        free(name);
    }
}

static void place_all(struct placer *placer)
{
    const struct topology_conf *conf = placer->conf;
    for (int level = 1; level <= MAX_GROUP_LEVEL; level++)
        for (uint32_t i = 0; i < conf->count && !group_list_is_tangled(&placer->groups); i++)
            if (conf->parts[i].level == level)
                place_part(placer, i);
    for (uint32_t i = 0; conf->kind == GROUP_BLOCK && i < conf->aggregate_count; i++)
        place_aggregates(placer, conf->aggregates[i], (int)i + 2);
}

json_t *topology_tree_place(const struct topology_conf *conf, const struct run *run,
                            char why[WHY_BYTES])
{
    const char *path = json_string_value(json_array_get(conf->paths, 0));
    struct placer placer = {
        .conf = conf, .hosts = host_match_new(run), .words = (run->endpoint_count + 63) / 64};
    for (uint32_t i = 0; i < conf->count; i++)
        if (conf->parts[i].nodes)
            hostlist_visit(conf->parts[i].nodes, host_match_offer, placer.hosts);
    json_t *placed = nullptr;
    if (host_match_settle(placer.hosts, path, why)) {
        placer.sets = allocate((conf->count + 1) * placer.words, sizeof *placer.sets);
        placer.members = allocate(run->endpoint_count, sizeof *placer.members);
        place_all(&placer);
        placed = group_list_store(&placer.groups, path, why);
    }
    group_list_free(&placer.groups);
    free(placer.sets);
    free(placer.members);
    host_match_free(placer.hosts);
    return placed;
}
