/* What a verdict rests on, and which hosts it clears or condemns. */
#include <string.h>

#include "report/verdict/judge.h"

enum standing { UNMEASURED, GOOD, AVOIDED, DRAINED };

static bool has_status(const struct judge *judge, bool within_endpoint, size_t number,
                       bool (*counts)(enum cell_status))
{
    for (uint32_t t = 0; t < judge->run->test_count; t++)
        if (judge->run->tests[t]->within_endpoint == within_endpoint &&
            counts(judge->run->tests[t]->cells[number].status))
            return true;
    return false;
}

static bool is_ok(enum cell_status status)
{
    return status == CELL_OK;
}

static bool was_tried(enum cell_status status)
{
    return status == CELL_OK || cell_status_is_fault(status);
}

static uint8_t *find_measured(const struct judge *judge)
{
    uint8_t *standings = allocate(judge->parts.host_count, 1);
    const uint32_t *host_of = judge->parts.host_of;
    for (int within = 0; within < 2; within++)
        for (struct pair_walk at = {.set = judge_pairs(judge, within)}; pair_walk_next(&at);) {
            uint8_t *src = &standings[host_of[at.pair.src]],
                    *dst = &standings[host_of[at.pair.dst]];
            if ((!*src || !*dst) && has_status(judge, within, at.number, is_ok))
                *src = *dst = GOOD;
        }
    return standings;
}

/* Congestion and an impossible figure say nothing against a host. */
static bool counts_against_hosts(const struct finding *finding)
{
    return finding->fault && !finding->absorbed && finding->kind != KIND_CONGESTION &&
           finding->kind != KIND_IMPOSSIBLE;
}

static void demote_parts(const struct judge *judge, uint8_t *standings)
{
    const struct findings *all = &judge->findings;
    for (const struct finding *one = all->items; one < all->items + all->count; one++) {
        const struct cause *cause = &one->cause;
        if (!counts_against_hosts(one) || cause->scope == SCOPE_LINK)
            continue;
        uint8_t standing = scope_is_own(cause->scope) && !cause->ambiguous ? DRAINED : AVOIDED;
        uint32_t count = cause->scope == SCOPE_FABRIC ? cause->avoid_count : cause->member_count;
        for (uint32_t i = 0; i < count; i++) {
            uint8_t *own = &standings[judge->parts.host_of[cause->members[i]]];
            *own = standing > *own ? standing : *own;
        }
    }
}

/* The hosts of a bad link, if both still count as good. */
static bool joins_good_hosts(const struct judge *judge, const uint8_t *standings,
                             const struct finding *finding, uint32_t hosts[2])
{
    if (!counts_against_hosts(finding) || finding->cause.scope != SCOPE_LINK)
        return false;
    for (int end = 0; end < 2; end++)
        hosts[end] = judge->parts.host_of[finding->cause.members[end]];
    return standings[hosts[0]] == GOOD && standings[hosts[1]] == GOOD;
}

/* Of a bad link's two hosts, the one with more bad links goes. */
static void avoid_links(const struct judge *judge, uint8_t *standings)
{
    const struct findings *all = &judge->findings;
    uint32_t *links = allocate(judge->parts.host_count, sizeof *links), hosts[2];
    for (size_t i = 0; i < all->count; i++)
        if (joins_good_hosts(judge, standings, &all->items[i], hosts)) {
            links[hosts[0]]++;
            links[hosts[1]]++;
        }
    for (size_t i = 0; i < all->count; i++)
        if (joins_good_hosts(judge, standings, &all->items[i], hosts))
            standings[hosts[links[hosts[1]] >= links[hosts[0]]]] = AVOIDED;
    free(links);
}

json_t *judge_host_lists(const struct judge *judge)
{
    uint8_t *standings = find_measured(judge);
    demote_parts(judge, standings);
    avoid_links(judge, standings);
    json_t *good = json_array(), *drain = json_array();
    for (uint32_t i = 0; i < judge->parts.host_count; i++)
        if (standings[i] == GOOD || standings[i] == DRAINED)
            json_array_append_new(standings[i] == GOOD ? good : drain,
                                  run_text(judge->parts.hosts[i].name));
    free(standings);
    return json_pack("{so so}", "good", good, "drain", drain);
}

static json_t *paths_taken(const struct judge *judge)
{
    json_t *seen = json_object(), *paths = json_array();
    for (size_t i = 0; i < json_array_size(judge->classes); i++) {
        const json_t *class = json_array_get(judge->classes, i);
        const char *transport = text_at(class, "transport"), *path = text_at(class, "path");
        path = strcmp(path, transport) != 0 ? path : "";
        char *name = format_text("%s%s%s", transport, *transport && *path ? " " : "", path);
        if (*name && number_name(seen, name) == json_array_size(paths))
            json_array_append_new(paths, run_text(name));
        free(name);
    }
    json_decref(seen);
    return paths;
}

json_t *judge_coverage(struct judge *judge)
{
    const struct run *run = judge->run;
    json_t *tests = json_array();
    for (uint32_t t = 0; t < run->test_count; t++)
        json_array_append_new(tests, run_text(run->tests[t]->name));
    json_int_t measured = 0, endpoints = run->endpoint_count;
    for (size_t i = 0, count = pair_set_size(&run->pairs); i < count; i++)
        measured += has_status(judge, false, i, was_tried);
    json_t *pod = judge->pod ? judge_pod_coverage(judge) : nullptr;
    return json_pack("{sb si sI sI sI so so sI sI sO sO so*}", "complete", run->complete, "hosts",
                     (int)judge->parts.host_count, "endpoints", endpoints, "devices",
                     (json_int_t)inventory_devices(judge), "domains",
                     (json_int_t)inventory_domains(judge), "tests", tests, "paths",
                     paths_taken(judge), "pairs_measured", measured, "pairs",
                     endpoints * (endpoints - 1), "classes", judge->classes, "not_judged",
                     judge->not_judged, "pod", pod);
}
