#include "report/nvbandwidth/gpus.h"

#include <string.h>

#include "report/alloc.h"
#include "report/json_fields.h"
#include "report/room.h"

/* All of a GPU's NVLinks, one way, at their raw rate. The first name in the model's counts. */
static const struct {
    const char *name;
    int links;
    double rate; /* GB/s */
} nvlinks[] = {
    {"B300", 18, 53.125},  {"B200", 18, 53.125}, {"H200", 18, 26.5625}, {"H100", 18, 26.5625},
    {"H800", 18, 26.5625}, {"A100", 12, 25},     {"A800", 12, 25},      {"V100", 6, 25.78125},
};

/* A name does not say how many links are wired, so it gives a limit and no floor. */
static void rate(json_t *about, const char *model)
{
    static const char *const paths[] = {"nvlink", "mnnvl"};
    for (size_t i = 0; i < sizeof nvlinks / sizeof *nvlinks; i++) {
        if (!strstr(model, nvlinks[i].name))
            continue;
        json_t *ratings = json_array();
        for (size_t p = 0; p < sizeof paths / sizeof *paths; p++)
            json_array_append_new(ratings,
                                  json_pack("{ss sf so}", "path", paths[p], "limit",
                                            nvlinks[i].links * nvlinks[i].rate, "basis",
                                            json_sprintf("at most %d NVLinks of %g GB/s",
                                                         nvlinks[i].links, nvlinks[i].rate)));
        json_object_set_new(about, "ratings", ratings);
        return;
    }
}

/* False if the endpoint is known to have another. */
static bool set_fact(json_t *about, const char *key, const char *fact)
{
    json_t *text = run_text(fact);
    bool agrees = !*fact || !*text_at(about, key) || json_equal(text, json_object_get(about, key));
    if (*fact)
        json_object_set(about, key, text);
    json_decref(text);
    return agrees;
}

/* NO_GPU sets `why`. */
static uint32_t find_or_add(struct gpus *gpus, const char *key, const char *host,
                            const char *device)
{
    struct run *run = gpus->log->run;
    uint32_t id = number_name(gpus->ids, key);
    if (id >= MAX_MESH_ENDPOINTS) {
        explain(gpus->log->why, "%.300s names over %d GPUs; split it", gpus->log->path,
                MAX_MESH_ENDPOINTS);
        return NO_GPU;
    }
    if (id == run->endpoint_count) {
        run->endpoints = with_room(run->endpoints, &gpus->room, id, sizeof *run->endpoints);
        run->endpoints[id] =
            (struct run_endpoint){copy_text(host), copy_text(device), json_object()};
        run->pairs.endpoint_count = ++run->endpoint_count;
    }
    return id;
}

static uint32_t find_gpu(struct gpus *gpus, const struct log_launch *launch,
                         const struct log_gpu *gpu, uint32_t sharers)
{
    const char *host = *gpu->host ? gpu->host : launch->host;
    char device[16], key[LOG_TEXT_BYTES + 32];
    snprintf(device, sizeof device, "gpu%u", gpu->device);
    snprintf(key, sizeof key, "%s %u %s", device, sharers, host);
    uint32_t id = find_or_add(gpus, key, *host ? host : "unnamed", device);
    if (id == NO_GPU)
        return id;
    json_t *about = gpus->log->run->endpoints[id].about;
    set_fact(about, "hostname", host);
    set_fact(about, "driver", launch->driver);
    rate(about, gpu->model);
    if (set_fact(about, "model", gpu->model) && set_fact(about, "pci", gpu->pci))
        return id;
    explain(
        gpus->log->why,
        "%.300s holds runs in which %s%s%s is not the same GPU; give each run a file of its own",
        gpus->log->path, host, *host ? " " : "", device);
    return NO_GPU;
}

static uint32_t find_rank(struct gpus *gpus, const struct log_launch *launch, uint32_t rank)
{
    const struct log_gpu *gpu = &launch->gpus[rank];
    uint32_t sharers = 0;
    for (const struct log_gpu *other = launch->gpus; other < gpu; other++)
        sharers += other->device == gpu->device && !strcmp(other->host, gpu->host);
    return find_gpu(gpus, launch, gpu, sharers);
}

/* Before v0.11, JSON lists the GPUs of the first rank's host, wherever the ranks ran. */
static uint32_t find_unlisted_rank(struct gpus *gpus, const struct log_launch *launch,
                                   uint32_t rank)
{
    char name[16];
    snprintf(name, sizeof name, "rank%u", rank);
    log_note(gpus->log, "the log does not say where its ranks ran, so each counts as a host");
    uint32_t id = find_or_add(gpus, name, name, "gpu");
    if (id != NO_GPU && launch->gpu_count)
        rate(gpus->log->run->endpoints[id].about, launch->gpus[0].model);
    return id;
}

/* Under MPI, a test of one host runs on all the devices of the first rank's. */
static bool find_first_hosts(struct gpus *gpus, const struct log_launch *launch, uint32_t device,
                             uint32_t *out)
{
    struct log_gpu unranked = launch->gpus[0];
    bool is_only_host = true;
    for (uint32_t rank = 0; rank < launch->gpu_count; rank++) {
        bool is_here = !strcmp(launch->gpus[rank].host, unranked.host);
        if (is_here && launch->gpus[rank].device == device)
            return (*out = find_gpu(gpus, launch, &launch->gpus[rank], 0)) != NO_GPU;
        is_only_host &= is_here;
    }
    unranked.device = device;
    *unranked.pci = '\0';
    *out = is_only_host ? find_gpu(gpus, launch, &unranked, 0) : NO_GPU;
    if (!is_only_host)
        log_note(gpus->log, "the cells of GPUs that had no rank are left out");
    return !is_only_host || *out != NO_GPU;
}

static bool find(struct gpus *gpus, const struct log_launch *launch, bool multinode,
                 uint32_t number, uint32_t *out)
{
    if (launch->by_rank && !multinode)
        return find_first_hosts(gpus, launch, number, out);
    if (multinode)
        *out = launch->by_rank ? find_rank(gpus, launch, number)
                               : find_unlisted_rank(gpus, launch, number);
    else
        *out = find_gpu(
            gpus, launch,
            launch->gpu_count ? &launch->gpus[number] : &(struct log_gpu){.device = number}, 0);
    return *out != NO_GPU;
}

size_t gpus_listed(const struct log_launch *launch, bool multinode)
{
    return launch->by_rank == multinode ? launch->gpu_count : 0;
}

uint32_t *gpus_find(struct gpus *gpus, const struct log_launch *launch, bool multinode,
                    uint32_t count)
{
    uint32_t *ids = allocate(count, sizeof *ids);
    for (uint32_t i = 0; i < count; i++)
        if (!find(gpus, launch, multinode, i, &ids[i])) {
            free(ids);
            return nullptr;
        }
    return ids;
}

static uint32_t find_reporter(struct gpus *gpus, const struct log_launch *launch,
                              const json_t *error)
{
    uint32_t rank = (uint32_t)number_at(error, "rank");
    if (launch->by_rank && rank < launch->gpu_count)
        return find_rank(gpus, launch, rank);
    char name[16];
    snprintf(name, sizeof name, "rank%u", rank);
    return find_or_add(gpus, name, text_at(error, "host"), name);
}

bool gpus_place_errors(struct gpus *gpus)
{
    for (size_t i = 0; i < json_array_size(gpus->log->errors); i++) {
        json_t *error = json_array_get(gpus->log->errors, i);
        const struct log_launch *launch = gpus->log->launches[(size_t)number_at(error, "launch")];
        json_object_del(error, "launch");
        if (!json_object_get(error, "rank"))
            continue;
        uint32_t id = find_reporter(gpus, launch, error);
        if (id == NO_GPU)
            return false;
        json_object_set_new(error, "endpoint", json_integer(id));
    }
    /* A run has an endpoint, even where the program failed before it found a GPU. */
    return gpus->log->run->endpoint_count || find_or_add(gpus, "", "unnamed", "") != NO_GPU;
}
