#include "bench/doctor/sample.h"

#include "bench/doctor/chart.h"
#include "bench/paths.h"

struct sampler_of_paths {
    struct fleet *fleet;
    struct run *run;
    struct paths paths;
    json_t *numbers; /* of the run's classes */
};

static json_t *class_for(struct sampler_of_paths *sampler, const char *transport, const char *why)
{
    json_t *classes = sampler->run->paths.classes;
    char *key = format_text("%s %s", transport, why);
    uint32_t number = number_name(sampler->numbers, key);
    free(key);
    if (number == json_array_size(classes))
        json_array_append_new(classes, json_pack("{ss so s[]}", "transport", transport, "why",
                                                 run_text(why), "ends"));
    return json_array_get(classes, number);
}

/* A busy device was opened as host memory, which must not bring in a network that no run uses. */
static bool is_misleading(const struct sampler_of_paths *sampler, struct pair pair)
{
    const struct run_endpoint *src = &sampler->run->endpoints[pair.src];
    const struct run_endpoint *dst = &sampler->run->endpoints[pair.dst];
    const char *domain = text_at(src->about, "domain");
    return (*text_at(src->about, "busy") || *text_at(dst->about, "busy")) &&
           !sampler->fleet->options->transport &&
           (!strcmp(src->host, dst->host) ||
            (*domain && !strcmp(domain, text_at(dst->about, "domain"))));
}

static void ask(struct sampler_of_paths *sampler, struct pair pair)
{
    struct fleet *fleet = sampler->fleet;
    struct error error;
    if (pair.src == pair.dst || is_misleading(sampler, pair) ||
        fleet_has_lost(fleet, pair, &error) || fleet_is_broken(fleet))
        return;
    /* A class keeps the reason of its first pair alone. */
    sampler->paths.class_count = 0;
    int index;
    bool refused =
        !paths_classify(&sampler->paths, fleet, sampler->run, pair, true, &index, &error);
    const struct path_class *class = sampler->paths.classes;
    int transport = refused ? NO_TRANSPORT : class->transport;
    const char *why = refused ? error.text : class->why.text;
    if (transport != NO_TRANSPORT) {
        fleet->buffers.used[transport] = true;
        why = class->offered == NO_TRANSPORT ? "" : why;
    }
    if (*why)
        why = chart_unlocated(sampler->run, pair.dst, chart_unlocated(sampler->run, pair.src, why));
    json_t *entry = class_for(sampler, fleet_transport_name(fleet, transport), why);
    if (refused)
        json_object_set(entry, "refused", json_true());
    if (!*why)
        return;
    json_array_append_new(json_object_get(entry, "ends"), json_integer(pair.src));
    json_array_append_new(json_object_get(entry, "ends"), json_integer(pair.dst));
}

void sample_paths(struct fleet *fleet, struct run *run)
{
    const struct placement *placement = &fleet->placement;
    struct sampler_of_paths sampler = {fleet, run, .numbers = allocated(json_object())};
    uint32_t count = run->endpoint_count, per_host = count / placement->host_count;
    for (uint32_t id = 0; id < count; id++) {
        /* Its own rail on the next host, and then ever further away. */
        ask(&sampler, (struct pair){id, (id + per_host) % count});
        for (uint32_t offset = 1; offset < count; offset *= 2)
            ask(&sampler, (struct pair){id, (id + offset) % count});
    }
    json_decref(sampler.numbers);
    paths_free(&sampler.paths);
}
