#include "report/verdict/parts.h"

#include "report/verdict/tools.h"

struct part *parts_split(const uint32_t *part_of, uint32_t endpoint_count, uint32_t part_count,
                         uint32_t *members)
{
    struct part *parts = allocate(part_count, sizeof *parts);
    for (uint32_t i = 0; i < endpoint_count; i++)
        parts[part_of[i]].member_count++;
    for (uint32_t i = 0; i < part_count; i++) {
        parts[i].members = members;
        members += parts[i].member_count;
        parts[i].member_count = 0;
    }
    for (uint32_t i = 0; i < endpoint_count; i++)
        parts[part_of[i]].members[parts[part_of[i]].member_count++] = i;
    return parts;
}

static const char *host_name(const struct run *run, uint32_t endpoint)
{
    return run->endpoints[endpoint].host ? run->endpoints[endpoint].host : "?";
}

struct parts parts_of(const struct run *run)
{
    uint32_t count = run->endpoint_count;
    struct parts parts = {
        .endpoint_count = count,
        .host_of = allocate(count, sizeof *parts.host_of),
        .host_members = allocate(count, sizeof *parts.host_members),
        .groups = groups_of(run),
        .diagonal = {count, allocate((size_t)count + 1, sizeof(size_t)),
                     allocate(count, sizeof(struct pair))},
    };
    json_t *hosts = json_object();
    for (uint32_t i = 0; i < count; i++) {
        parts.host_of[i] = number_name(hosts, host_name(run, i));
        parts.diagonal.listed[i] = (struct pair){i, i};
        parts.diagonal.first[i + 1] = i + 1;
    }
    parts.host_count = (uint32_t)json_object_size(hosts);
    json_decref(hosts);
    parts.hosts = parts_split(parts.host_of, count, parts.host_count, parts.host_members);
    for (uint32_t i = 0; i < count; i++)
        parts.hosts[parts.host_of[i]].name = host_name(run, i);
    return parts;
}

void parts_free(struct parts *parts)
{
    free(parts->hosts);
    free(parts->host_of);
    free(parts->host_members);
    groups_free(parts->groups);
    pair_set_free(&parts->diagonal);
}

int parts_compare_ids(const void *left, const void *right)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}
