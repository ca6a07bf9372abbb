/* Collects groups, keeps one of those with the same members, and stores them. */
#ifndef MESHBW_GROUP_LIST_H
#define MESHBW_GROUP_LIST_H

#include "report/groups.h"
#include "report/why.h"

enum { MAX_GROUP_LEVEL = 32 };

/* Starts zeroed. */
struct group_list {
    uint32_t count;
    struct group *items;
    size_t memberships;
    json_t *by_members; /* a hash of the members, to the group's index */
};

/* Copies the group. If one has its members already, that one's `also` gains its name. */
void group_list_add(struct group_list *list, const struct group *group);
/* Adds to {name: [endpoints]}. Endpoints come in ascending order, and may repeat. */
void group_members_add(json_t *by_name, const char *name, uint32_t endpoint);
/* A group at level 1 for each of those names. */
void group_list_add_named(struct group_list *list, enum group_kind kind, json_t *by_name,
                          uint32_t endpoint_count);
/* Whether endpoints are in so many different groups that distances would be slow to find. */
bool group_list_is_tangled(const struct group_list *list);
void group_list_free(struct group_list *list);

/*
 * {"file", "groups": [{"name", "kind", "level", "members", "also"}]}, where a member is an id or
 * [first, last]. NULL if the list is tangled.
 */
json_t *group_list_store(const struct group_list *list, const char *path, char why[WHY_BYTES]);
/* Adds stored groups, by level. Whatever does not fit the run is left out. */
void group_list_add_json(struct group_list *list, const json_t *stored, uint32_t endpoint_count);

#endif
