#include "report/groups.h"

#include <stdlib.h>

#include "report/alloc.h"
#include "report/criteria.h"
#include "report/group_list.h"

struct group_index {
    struct group_list list;
    uint32_t distance_groups; /* the switches and blocks, which come first */
    uint32_t *host_of;
    size_t *first; /* endpoint e is in the groups holding[first[e]] up to the next's */
    uint32_t *holding;
    json_t *ports; /* an array by endpoint, of strings and nulls */
};

static json_t *facts_named(const struct run *run, const char *name)
{
    json_t *facts = json_array();
    for (uint32_t i = 0; i < run->endpoint_count; i++) {
        json_t *fact = json_object_get(run->endpoints[i].about, name);
        json_array_append(facts, json_string_length(fact) ? fact : json_null());
    }
    return facts;
}

static void add_named(struct group_list *list, enum group_kind kind, const json_t *names,
                      uint32_t endpoint_count)
{
    json_t *by_name = json_object();
    for (uint32_t i = 0; i < endpoint_count; i++)
        if (json_is_string(json_array_get(names, i)))
            group_members_add(by_name, json_string_value(json_array_get(names, i)), i);
    group_list_add_named(list, kind, by_name, endpoint_count);
    json_decref(by_name);
}

static uint32_t *number_hosts(const struct run *run)
{
    uint32_t *host_of = allocate(run->endpoint_count, sizeof *host_of);
    json_t *numbers = json_object();
    for (uint32_t i = 0; i < run->endpoint_count; i++) {
        const char *host = run->endpoints[i].host;
        const json_t *known = json_object_get(numbers, host);
        host_of[i] = known ? (uint32_t)json_integer_value(known) : i;
        if (!known && host)
            json_object_set_new_nocheck(numbers, host, json_integer(i));
    }
    json_decref(numbers);
    return host_of;
}

static void index_members(struct group_index *index, uint32_t endpoint_count)
{
    const struct group_list *list = &index->list;
    size_t *first = index->first = allocate((size_t)endpoint_count + 1, sizeof *first);
    for (uint32_t g = 0; g < list->count; g++)
        for (uint32_t i = 0; i < list->items[g].member_count; i++)
            first[list->items[g].members[i]]++;
    for (uint32_t i = 0; i < endpoint_count; i++)
        first[i + 1] += first[i];
    index->holding = allocate(first[endpoint_count], sizeof *index->holding);
    for (uint32_t g = list->count; g-- > 0;)
        for (uint32_t i = 0; i < list->items[g].member_count; i++)
            index->holding[--first[list->items[g].members[i]]] = g;
}

struct groups *groups_of(const struct run *run)
{
    const json_t *topology = criteria_get(run, "topology");
    struct group_index *index = allocate(1, sizeof *index);
    struct group_list *list = &index->list;
    group_list_add_json(list, json_object_get(topology, "groups"), run->endpoint_count);
    index->distance_groups = list->count;
    int levels = list->count ? list->items[list->count - 1].level : 0;

    index->ports = json_incref(json_object_get(topology, "ports"));
    json_t *cabled = json_incref(json_object_get(topology, "rails"));
    json_t *rails = cabled ? cabled : facts_named(run, "rail");
    add_named(list, GROUP_RAIL, rails, run->endpoint_count);
    json_decref(rails);
    json_t *domains = facts_named(run, "domain");
    add_named(list, GROUP_DOMAIN, domains, run->endpoint_count);
    json_decref(domains);

    index->host_of = number_hosts(run);
    index_members(index, run->endpoint_count);
    struct groups *groups = allocate(1, sizeof *groups);
    *groups = (struct groups){list->count, list->items, levels, index};
    return groups;
}

void groups_free(struct groups *groups)
{
    if (!groups)
        return;
    struct group_index *index = groups->index;
    group_list_free(&index->list);
    free(index->host_of);
    free(index->first);
    free(index->holding);
    json_decref(index->ports);
    free(index);
    free(groups);
}

const uint32_t *groups_holding(const struct groups *groups, uint32_t endpoint, uint32_t *count)
{
    const struct group_index *index = groups->index;
    *count = (uint32_t)(index->first[endpoint + 1] - index->first[endpoint]);
    return index->holding + index->first[endpoint];
}

int groups_distance(const struct groups *groups, uint32_t a, uint32_t b)
{
    const struct group_index *index = groups->index;
    if (index->host_of[a] == index->host_of[b])
        return 0;
    for (size_t i = index->first[a], j = index->first[b];
         i < index->first[a + 1] && j < index->first[b + 1];) {
        uint32_t of_a = index->holding[i], of_b = index->holding[j];
        if (of_a == of_b && of_a < index->distance_groups)
            return groups->items[of_a].level;
        i += of_a <= of_b;
        j += of_b <= of_a;
    }
    return groups->levels + 1;
}

const char *groups_port(const struct groups *groups, uint32_t endpoint)
{
    return json_string_value(json_array_get(groups->index->ports, endpoint));
}
