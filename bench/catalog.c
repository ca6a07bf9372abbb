#include "bench/catalog.h"

#include <string.h>

#include "report/alloc.h"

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

/* nvbandwidth's names. Its multinode tests are these with a prefix. An engine may follow. */
static const struct {
    const char *theirs, *ours;
} aliases[] = {
    {"device_to_device_memcpy_write", "mesh_write"},
    {"device_to_device_memcpy_read", "mesh_read"},
    {"device_to_device_latency_sm", "mesh_latency"},
    {"device_to_device_bidirectional_memcpy_write", "duplex_write"},
    {"device_to_device_bidirectional_memcpy_read", "duplex_read"},
    {"host_to_device_memcpy", "host_to_device"},
    {"device_to_host_memcpy", "device_to_host"},
    {"device_local_copy", "local_copy_ce"},
    {"host_device_latency_sm", "host_latency"},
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

bool catalog_find(const char *name, struct test *out)
{
    const char *multinode = after(name, "multinode_");
    for (size_t i = 0; i < sizeof aliases / sizeof *aliases; i++) {
        const char *rest = after(multinode ? multinode : name, aliases[i].theirs);
        if (rest) {
            char ours[128];
            snprintf(ours, sizeof ours, "%s%s", aliases[i].ours, rest);
            return find_ours(ours, out);
        }
    }
    return find_ours(name, out);
}

bool catalog_is_default(const struct test_kind *kind, int endpoint_count)
{
    return kind->pattern == (endpoint_count > 1 ? PATTERN_MESH : PATTERN_EACH);
}

char *catalog_name(const struct test *test)
{
    return format_text("%s%s%s", test->kind->name, *test->engine ? "_" : "", test->engine);
}
