#include "transports/ipulink/group.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

/* A worker that was just killed takes a moment to let go. Microseconds, and how often. */
enum { ATTACH_PAUSE = 250000, ATTACH_TRIES = 12 };
/* Long beside the sync that starts and ends a copy, yet quick to fill and check from the host. */
enum { DEFAULT_BYTES = 8 << 20 };

/* The loop closes only around a whole domain. */
struct ladder group_ladder(const struct group *group)
{
    const struct device_facts *facts = &group->facts;
    return (struct ladder){.size = facts->ipu_count,
                           .racks = group->total / facts->ipu_count,
                           .torus = facts->torus && facts->ipu_count == facts->domain_size};
}

bool group_fail(const struct poplar_failure *failure, struct error *error)
{
    bool waited = strcasestr(failure->text, "timed out") || strcasestr(failure->text, "timeout");
    return fail(error, waited ? ERROR_UNREACHABLE : ERROR_FAILED, "%s", failure->text);
}

static bool refuse_version(const char *difference, struct error *error)
{
    return fail(error, ERROR_FAILED,
                "this Poplar is not the version that meshbw was built with; enable that SDK, or "
                "build anew (%.60s)",
                difference);
}

/* Poplar's classes change between releases, even where its symbols do not. */
static bool check_version(const struct poplar_calls *poplar, struct error *error)
{
    char difference[64];
    snprintf(difference, sizeof difference, "%.28s, not %.28s", poplar->version(),
             poplar->built_with);
    return !strcmp(poplar->version(), poplar->built_with) || refuse_version(difference, error);
}

static bool load_poplar(struct group *group, struct error *error)
{
    void *library = dlopen(POPLAR_CALLS_LIBRARY, RTLD_NOW | RTLD_LOCAL);
    group->poplar = library ? dlsym(library, POPLAR_CALLS_SYMBOL) : nullptr;
    if (group->poplar)
        return check_version(group->poplar, error);
    const char *cause = dlerror();
    /* A host that is set up for a Pod must not be measured as if it had no devices. */
    enum error_kind lack = getenv("IPUOF_VIPU_API_PARTITION_ID") || getenv("IPUOF_CONFIG_PATH")
                               ? ERROR_FAILED
                               : ERROR_UNSUPPORTED;
    if (!strncmp(cause, POPLAR_CALLS_LIBRARY ":", strlen(POPLAR_CALLS_LIBRARY ":")))
        fail(error, lack,
             "meshbw was built without the Poplar SDK; source its enable.sh, and build anew");
    else if (strstr(cause, "undefined symbol"))
        refuse_version(strstr(cause, "undefined symbol"), error);
    else
        fail(error, lack, "Poplar did not load; source the SDK's enable.sh (%s)", cause);
    return false;
}

/* What poprun tells each instance. 0 without it. */
static unsigned popdist_number(const char *name)
{
    const char *text = getenv(name);
    return text ? (unsigned)strtoul(text, nullptr, 10) : 0;
}

static bool find_group(struct group *group, struct error *error)
{
    if (!load_poplar(group, error))
        return false;
    unsigned each = popdist_number("POPDIST_NUM_IPUS_PER_REPLICA");
    unsigned wanted = each * popdist_number("POPDIST_NUM_LOCAL_REPLICAS");
    struct poplar_failure failure;
    if (!group->poplar->find(wanted, &group->facts, &failure))
        return fail(error, ERROR_FAILED, "%s", failure.text);
    if (!group->facts.ipu_count && wanted)
        return fail(error, ERROR_FAILED,
                    "poprun asks for %u IPUs here, and Poplar has no such device; see gc-info -l",
                    wanted);
    if (!group->facts.ipu_count)
        return fail(error, ERROR_UNSUPPORTED,
                    "Poplar sees no IPU; set IPUOF_VIPU_API_PARTITION_ID, and see gc-info -l");
    if (group->facts.ipu_count > MAX_DEVICES)
        return fail(error, ERROR_FAILED, "one process takes at most %d IPUs; start it with poprun",
                    MAX_DEVICES);
    group->first = each * popdist_number("POPDIST_REPLICA_INDEX_OFFSET");
    group->total =
        wanted ? each * popdist_number("POPDIST_NUM_TOTAL_REPLICAS") : group->facts.ipu_count;
    return true;
}

static int list_ipus(struct device out[MAX_DEVICES], struct error *error)
{
    struct group group = {0};
    if (!find_group(&group, error))
        return -1;
    const char *partition = getenv("IPUOF_VIPU_API_PARTITION_ID");
    for (unsigned i = 0; i < group.facts.ipu_count; i++) {
        struct device *device = &out[i];
        *device = (struct device){
            .kind = MEMORY_IPU,
            .ordinal = (int)(group.first + i),
            .memory_bytes = (uint64_t)group.facts.tiles * group.facts.bytes_per_tile,
            .default_buffer_bytes = DEFAULT_BYTES,
            .in_lockstep = true,
        };
        snprintf(device->name, sizeof device->name, "ipu%d", device->ordinal);
        snprintf(device->uuid, sizeof device->uuid, "%.36s/%s", partition ? partition : "local",
                 device->name);
        snprintf(device->model, sizeof device->model, "Graphcore %s", group.facts.architecture);
        snprintf(device->driver, sizeof device->driver, "Poplar %.*s",
                 (int)strcspn(group.poplar->built_with, " "), group.poplar->built_with);
    }
    return (int)group.facts.ipu_count;
}

static bool attach_group(struct group *group, struct error *error)
{
    struct poplar_failure failure;
    for (int tries = 0; tries < ATTACH_TRIES; tries++) {
        if (!group->poplar->attach(group->facts.id, &group->device, &group->facts, &failure))
            return fail(error, ERROR_FAILED, "%s", failure.text);
        if (group->device)
            return true;
        usleep(ATTACH_PAUSE);
    }
    return fail(error, ERROR_UNSUPPORTED,
                "another process is using one of the %u IPUs of Poplar's device %u; gc-monitor "
                "names it. Wait for it to end",
                group->facts.ipu_count, group->facts.id);
}

static void *open_group(const struct device *device, struct error *error)
{
    (void)device;
    struct group *group = calloc(1, sizeof *group);
    if (group ? find_group(group, error) && attach_group(group, error)
              : fail(error, ERROR_FAILED, "out of memory"))
        return group;
    free(group);
    return nullptr;
}

static void close_group(void *memory)
{
    struct group *group = memory;
    group->poplar->detach(group->device);
    free(group);
}

const struct memory_ops group_memory = {
    .list = list_ipus, .open = open_group, .close = close_group};
