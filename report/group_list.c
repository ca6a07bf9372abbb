#include "report/group_list.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "report/alloc.h"
#include "report/json_nest.h"
#include "report/room.h"

enum { ALSO_BYTES = 120, MAX_MEMBERSHIPS = 64 * MAX_ENDPOINTS };

const char *group_kind_name(enum group_kind kind)
{
    static const char *const names[GROUP_KIND_COUNT] = {"switch", "block", "rail", "domain"};
    return names[kind];
}

static void add_other_name(struct group *kept, const struct group *other)
{
    const char *also = kept->also ? kept->also : "";
    size_t length = strlen(also);
    if (length > ALSO_BYTES && !strcmp(also + length - 3, "..."))
        return;
    char *longer = length > ALSO_BYTES ? format_text("%s, ...", also)
                                       : format_text("%s%s%s %s", also, length ? ", " : "",
                                                     group_kind_name(other->kind), other->name);
    free(kept->also);
    kept->also = longer;
}

void group_list_add(struct group_list *list, const struct group *group)
{
    size_t bytes = group->member_count * sizeof *group->members;
    if (!bytes)
        return;
    if (!list->by_members)
        list->by_members = json_object();
    uint64_t hash = 0;
    for (uint32_t i = 0; i < group->member_count; i++)
        hash = (hash + (hash >> 29) + group->members[i] + 1) * 0x9e3779b97f4a7c15;
    char key[24];
    for (;; hash++) {
        snprintf(key, sizeof key, "%" PRIx64, hash);
        const json_t *index = json_object_get(list->by_members, key);
        if (!index)
            break;
        struct group *kept = &list->items[json_integer_value(index)];
        if (kept->member_count == group->member_count &&
            !memcmp(kept->members, group->members, bytes)) {
            add_other_name(kept, group);
            return;
        }
    }
    json_object_set_new(list->by_members, key, json_integer(list->count));
    list->items = grow_by_one(list->items, list->count, sizeof *list->items);
    struct group *added = &list->items[list->count++];
    *added = *group;
    list->memberships += group->member_count;
    added->name = copy_text(group->name);
    added->also = group->also ? copy_text(group->also) : nullptr;
    added->members = memcpy(allocate(1, bytes), group->members, bytes);
}

/* Reads members that ascend and are endpoints, up to the first that is not. */
static uint32_t read_members(const json_t *stored, uint32_t *members, uint32_t endpoint_count)
{
    uint32_t count = 0;
    for (size_t i = 0; i < json_array_size(stored); i++) {
        const json_t *item = json_array_get(stored, i);
        json_int_t first = json_integer_value(json_is_array(item) ? json_array_get(item, 0) : item);
        json_int_t last = json_is_array(item) ? json_integer_value(json_array_get(item, 1)) : first;
        if (first < 0 || last >= endpoint_count || (count && first <= members[count - 1]))
            break;
        for (json_int_t member = first; member <= last; member++)
            members[count++] = (uint32_t)member;
    }
    return count;
}

void group_members_add(json_t *by_name, const char *name, uint32_t endpoint)
{
    json_t *members = array_at(by_name, name);
    const json_t *last = json_array_get(members, json_array_size(members) - 1);
    if (!last || json_integer_value(last) != endpoint)
        json_array_append_new(members, json_integer(endpoint));
}

void group_list_add_named(struct group_list *list, enum group_kind kind, json_t *by_name,
                          uint32_t endpoint_count)
{
    json_t *members;
    struct group group = {
        .kind = kind, .level = 1, .members = allocate(endpoint_count, sizeof *group.members)};
    const char *name;
    json_object_foreach(by_name, name, members)
    {
        group.name = (char *)name;
        group.member_count = read_members(members, group.members, endpoint_count);
        group_list_add(list, &group);
    }
    free(group.members);
}

bool group_list_is_tangled(const struct group_list *list)
{
    return list->memberships > MAX_MEMBERSHIPS;
}

void group_list_free(struct group_list *list)
{
    for (uint32_t i = 0; i < list->count; i++) {
        free(list->items[i].name);
        free(list->items[i].also);
        free(list->items[i].members);
    }
    free(list->items);
    json_decref(list->by_members);
}

static json_t *members_to_json(const struct group *group)
{
    json_t *stored = json_array();
    const uint32_t *members = group->members;
    for (uint32_t first = 0, last = 0; first < group->member_count; first = ++last) {
        while (last + 1 < group->member_count && members[last + 1] == members[last] + 1)
            last++;
        json_array_append_new(
            stored, first == last ? json_integer(members[first])
                                  : json_pack("[ii]", (int)members[first], (int)members[last]));
    }
    return stored;
}

json_t *group_list_store(const struct group_list *list, const char *path, char why[WHY_BYTES])
{
    if (group_list_is_tangled(list)) {
        explain(why,
                "%s: its different groups have more than %d of the run's endpoints in all; leave "
                "out the highest switches",
                path, MAX_MEMBERSHIPS);
        return nullptr;
    }
    json_t *stored = json_array();
    for (uint32_t i = 0; i < list->count; i++) {
        const struct group *group = &list->items[i];
        json_array_append_new(stored,
                              json_pack("{so ss si so so*}", "name", run_text(group->name), "kind",
                                        group_kind_name(group->kind), "level", group->level,
                                        "members", members_to_json(group), "also",
                                        group->also ? run_text(group->also) : nullptr));
    }
    return json_pack("{so so}", "file", run_text(path), "groups", stored);
}

void group_list_add_json(struct group_list *list, const json_t *stored, uint32_t endpoint_count)
{
    uint32_t *members = allocate(endpoint_count, sizeof *members);
    for (int level = 1; level <= MAX_GROUP_LEVEL; level++)
        for (size_t i = 0; i < json_array_size(stored) && !group_list_is_tangled(list); i++) {
            json_t *item = json_array_get(stored, i), *ranges;
            struct group group = {.level = level, .members = members};
            const char *kind;
            if (json_integer_value(json_object_get(item, "level")) != level ||
                json_unpack(item, "{ss ss so s?s}", "name", &group.name, "kind", &kind, "members",
                            &ranges, "also", &group.also))
                continue;
            group.kind = strcmp(kind, group_kind_name(GROUP_BLOCK)) ? GROUP_SWITCH : GROUP_BLOCK;
            group.member_count = read_members(ranges, members, endpoint_count);
            group_list_add(list, &group);
        }
    free(members);
}
