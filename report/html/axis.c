#include "report/html/axis.h"

#include "report/alloc.h"
#include "report/verdict/parts.h"

struct placed_host {
    const struct part *host;
    const struct group *rack; /* or NULL */
    uint32_t order;           /* its rack's first endpoint, or else its own */
};

static bool holds_whole(const struct group *group, const struct part *host)
{
    for (uint32_t i = 0; i < host->member_count; i++)
        if (!bsearch(&host->members[i], group->members, group->member_count, sizeof *group->members,
                     parts_compare_ids))
            return false;
    return true;
}

static const struct group *rack_of(const struct parts *parts, const struct part *host)
{
    uint32_t count;
    const uint32_t *holding = groups_holding(parts->groups, host->members[0], &count);
    for (uint32_t i = 0; i < count; i++) {
        const struct group *group = &parts->groups->items[holding[i]];
        if (group->kind != GROUP_RAIL && group->level == 1 &&
            group->member_count > host->member_count &&
            group->member_count < parts->endpoint_count && holds_whole(group, host))
            return group;
    }
    return nullptr;
}

static int compare_hosts(const void *left, const void *right)
{
    const struct placed_host *a = left, *b = right;
    int by_rack = parts_compare_ids(&a->order, &b->order);
    return by_rack ? by_rack : parts_compare_ids(a->host->members, b->host->members);
}

static void add_rack(json_t *racks, const struct group *rack, uint32_t first, uint32_t end)
{
    char *name = format_text("%s %s", group_kind_name(rack->kind), rack->name);
    json_array_append_new(
        racks, json_pack("{so si si}", "name", run_text(name), "first", first, "end", end));
    free(name);
}

struct axis axis_of(const struct run *run)
{
    struct parts parts = parts_of(run);
    struct placed_host *hosts = allocate(parts.host_count, sizeof *hosts);
    for (uint32_t i = 0; i < parts.host_count; i++) {
        const struct part *host = &parts.hosts[i];
        const struct group *rack = rack_of(&parts, host);
        hosts[i] = (struct placed_host){host, rack, rack ? rack->members[0] : host->members[0]};
    }
    qsort(hosts, parts.host_count, sizeof *hosts, compare_hosts);

    struct axis axis = {.endpoint_at = allocate(run->endpoint_count, sizeof(uint32_t)),
                        .position_of = allocate(run->endpoint_count, sizeof(uint32_t)),
                        .racks = json_array()};
    for (uint32_t i = 0, position = 0, rack_start = 0; i < parts.host_count; i++) {
        for (uint32_t member = 0; member < hosts[i].host->member_count; member++, position++) {
            axis.endpoint_at[position] = hosts[i].host->members[member];
            axis.position_of[axis.endpoint_at[position]] = position;
        }
        if (i + 1 < parts.host_count && hosts[i + 1].rack == hosts[i].rack)
            continue;
        if (hosts[i].rack)
            add_rack(axis.racks, hosts[i].rack, rack_start, position);
        rack_start = position;
    }
    free(hosts);
    parts_free(&parts);
    return axis;
}

void axis_free(struct axis *axis)
{
    free(axis->endpoint_at);
    free(axis->position_of);
    json_decref(axis->racks);
}
