#include "bench/catalog.h"

#include <string.h>

#include "report/alloc.h"
#include "report/nvbandwidth/tests.h"

const struct test_kind test_kinds[] = {
    {"mesh_write", PATTERN_MESH, SPAN_PEERS, QUANTITY_WRITE,
     .summary = "every pair; the sender pushes"},
    {"mesh_read", PATTERN_MESH, SPAN_PEERS, QUANTITY_READ,
     .summary = "every pair; the receiver pulls"},
    {"mesh_latency", PATTERN_MESH, SPAN_PEERS, QUANTITY_LATENCY,
     .summary = "every pair; half a ping-pong, or one dependent load"},
    {"duplex_write", PATTERN_DUPLEX, SPAN_PEERS, QUANTITY_WRITE,
     .summary = "each way of a pair while both ends push"},
    {"duplex_read", PATTERN_DUPLEX, SPAN_PEERS, QUANTITY_READ,
     .summary = "each way of a pair while both ends pull"},
    {"host_to_device", PATTERN_EACH, SPAN_HOST_TO_DEVICE, QUANTITY_READ,
     .summary = "each device reads pinned host memory"},
    {"device_to_host", PATTERN_EACH, SPAN_DEVICE_TO_HOST, QUANTITY_WRITE,
     .summary = "each device writes pinned host memory"},
    {"local_copy", PATTERN_EACH, SPAN_LOCAL, QUANTITY_WRITE,
     .summary = "each device copies within its memory; bytes count once"},
    {"host_latency", PATTERN_EACH, SPAN_HOST_TO_DEVICE, QUANTITY_LATENCY,
     .summary = "one dependent load from pinned host memory"},
    {0},
};

/* What follows `prefix` in `name`, or NULL. */
static const char *after(const char *name, const char *prefix)
{
    size_t length = strlen(prefix);
    return strncmp(name, prefix, length) == 0 ? name + length : NULL;
}

static bool find_ours(const char *name, struct test *out)
{
    for (const struct test_kind *kind = test_kinds; kind->name; kind++) {
        const char *rest = after(name, kind->name);
        if (!rest)
            continue;
        bool names_engine = rest[0] == '_' && rest[1] && !strchr(rest + 1, '_') &&
                            strlen(rest) <= ENGINE_NAME_BYTES && kind->quantity != QUANTITY_LATENCY;
        if (*rest && !names_engine)
            continue;
        *out = (struct test){.kind = kind};
        snprintf(out->engine, sizeof out->engine, "%s", names_engine ? rest + 1 : "");
        return true;
    }
    return false;
}

static bool find_theirs(const char *name, struct test *out)
{
    struct nvbandwidth_test theirs;
    return nvbandwidth_test_find(name, NVBANDWIDTH_NEWEST, &theirs) &&
           find_ours(theirs.measured_by, out);
}

bool catalog_find(const char *name, struct test *out)
{
    if (find_ours(name, out) || find_theirs(name, out))
        return true;
    /* Without its engine, one of nvbandwidth's names stands for every engine, as ours do. */
    char with_engine[NVBANDWIDTH_NAME_BYTES];
    snprintf(with_engine, sizeof with_engine, "%s_sm", name);
    if (!find_theirs(with_engine, out))
        return false;
    out->engine[0] = '\0';
    return true;
}

bool catalog_is_default(const struct test_kind *kind, int endpoint_count)
{
    return kind->pattern == (endpoint_count > 1 ? PATTERN_MESH : PATTERN_EACH);
}

char *catalog_name(const struct test *test)
{
    return format_text("%s%s%s", test->kind->name, *test->engine ? "_" : "", test->engine);
}
