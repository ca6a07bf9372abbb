#include "report/verdict/domains.h"

#include <string.h>

#include "report/criteria.h"
#include "report/verdict/judge.h"

/* A domain is named CLUSTER.CLIQUE. NULL for an endpoint in no cluster. */
static const char *clique_of(const struct run_endpoint *endpoint)
{
    size_t cluster = strlen(text_at(endpoint->about, "cluster"));
    const char *domain = text_at(endpoint->about, "domain");
    return cluster && strlen(domain) > cluster ? domain + cluster + 1 : nullptr;
}

/* {"size", "hosts": {name: number}, "first": its first endpoint} */
static json_t *domain_of(json_t *domains, const struct run *run, uint32_t id)
{
    const char *name = text_at(run->endpoints[id].about, "domain");
    if (!json_object_get(domains, name))
        json_object_set_new_nocheck(domains, name,
                                    json_pack("{si s{} si}", "size", 0, "hosts", "first", (int)id));
    return json_object_get(domains, name);
}

struct domain_split *domains_split(const struct run *run)
{
    json_t *domains = json_object(), *largest_of = json_object();
    for (uint32_t i = 0; i < run->endpoint_count; i++) {
        if (!clique_of(&run->endpoints[i]))
            continue;
        const char *cluster = text_at(run->endpoints[i].about, "cluster");
        json_t *own = domain_of(domains, run, i), *size = json_object_get(own, "size");
        json_integer_set(size, json_integer_value(size) + 1);
        number_name(json_object_get(own, "hosts"), run->endpoints[i].host);
        if (number_at(own, "size") > number_at(json_object_get(largest_of, cluster), "size"))
            json_object_set_nocheck(largest_of, cluster, own);
    }
    struct domain_split *splits = allocate(run->endpoint_count, sizeof *splits);
    for (uint32_t i = 0; i < run->endpoint_count; i++) {
        const struct run_endpoint *endpoint = &run->endpoints[i];
        const json_t *largest = json_object_get(largest_of, text_at(endpoint->about, "cluster"));
        const json_t *own = clique_of(endpoint) ? domain_of(domains, run, i) : largest;
        if (own == largest)
            continue;
        /* A partition that is meant has whole hosts, and parts of like size. */
        splits[i] = (struct domain_split){
            .clique = clique_of(endpoint),
            .largest_clique = clique_of(&run->endpoints[(size_t)number_at(largest, "first")]),
            .largest_size = (size_t)number_at(largest, "size"),
            .stray = 2 * number_at(own, "size") <= number_at(largest, "size") ||
                     json_object_get(json_object_get(largest, "hosts"), endpoint->host),
        };
    }
    json_decref(largest_of);
    json_decref(domains);
    return splits;
}

static void judge_host(struct judge *judge, const struct part *host,
                       const struct domain_split *splits)
{
    uint32_t *strays = allocate(host->member_count, sizeof *strays), count = 0;
    for (uint32_t i = 0; i < host->member_count; i++)
        if (splits[host->members[i]].stray)
            strays[count++] = host->members[i];
    if (count) {
        const struct domain_split *split = &splits[strays[0]];
        struct finding finding = {
            .kind = KIND_FALLBACK,
            .fault = true,
            .cause = finding_cause(count > 1 ? SCOPE_HOST : SCOPE_ENDPOINT, strays, count),
            .detail = format_text("It is in NVLink clique %s, where %zu GPUs of its cluster are in "
                                  "%s. If that is meant, say so with --expect domains=%zu",
                                  split->clique, split->largest_size, split->largest_clique,
                                  inventory_domains(judge)),
        };
        findings_add(&judge->findings, finding);
    }
    free(strays);
}

void judge_domains(struct judge *judge)
{
    if (number_at(criteria_get(judge->run, "expect"), "domains") >=
        (double)inventory_domains(judge))
        return;
    struct domain_split *splits = domains_split(judge->run);
    for (uint32_t i = 0; i < judge->parts.host_count; i++)
        judge_host(judge, &judge->parts.hosts[i], splits);
    free(splits);
}
