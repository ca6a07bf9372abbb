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

    /* What only some devices can do; see docs/nvlink.md. */
    {"local_read", PATTERN_EACH, SPAN_MEMORY, QUANTITY_READ, .named_only = true,
     .summary = "each device only loads its memory"},
    {"local_write", PATTERN_EACH, SPAN_MEMORY, QUANTITY_WRITE, .named_only = true,
     .summary = "each device only stores to its memory"},
    {"multicast_write", PATTERN_EACH, SPAN_MULTICAST, QUANTITY_WRITE, .named_only = true,
     .summary = "each device in turn stores to all; bytes count once"},
    {"multicast_reduce", PATTERN_EACH, SPAN_REDUCTION, QUANTITY_WRITE, .named_only = true,
     .summary = "each device in turn adds to all"},
    {"multicast_read", PATTERN_EACH, SPAN_REDUCTION, QUANTITY_READ, .named_only = true,
     .summary = "each device in turn loads the sum of all"},
    {"multicast_all_write", PATTERN_ALL_EACH, SPAN_MULTICAST, QUANTITY_WRITE,
     .summary = "all devices store to all at once"},
    {"multicast_all_reduce", PATTERN_ALL_EACH, SPAN_REDUCTION, QUANTITY_WRITE,
     .summary = "all devices add to all at once"},
    {"multicast_all_read", PATTERN_ALL_EACH, SPAN_REDUCTION, QUANTITY_READ,
     .summary = "all devices load the sum of all at once"},
    {"egm_write", PATTERN_MESH, SPAN_PEERS, QUANTITY_WRITE, .named_only = true, .host_source = true,
     .host_destination = true, .summary = "mesh_write, from host memory to host memory"},
    {"egm_read", PATTERN_MESH, SPAN_PEERS, QUANTITY_READ, .named_only = true, .host_source = true,
     .host_destination = true, .summary = "mesh_read, from host memory to host memory"},
    {"egm_to_device_write", PATTERN_MESH, SPAN_PEERS, QUANTITY_WRITE, .named_only = true,
     .host_source = true, .summary = "mesh_write, from host memory to a device"},
    {"egm_to_device_read", PATTERN_MESH, SPAN_PEERS, QUANTITY_READ, .named_only = true,
     .host_source = true, .summary = "mesh_read, from host memory to a device"},

    /* Under load. */
    {"all_to_one_write", PATTERN_FAN_IN, SPAN_PEERS, QUANTITY_WRITE,
     .summary = "all push to each endpoint in turn"},
    {"all_to_one_read", PATTERN_FAN_OUT, SPAN_PEERS, QUANTITY_READ,
     .summary = "all pull from each endpoint in turn"},
    {"one_to_all_write", PATTERN_FAN_OUT, SPAN_PEERS, QUANTITY_WRITE,
     .summary = "each endpoint in turn pushes to all"},
    {"one_to_all_read", PATTERN_FAN_IN, SPAN_PEERS, QUANTITY_READ,
     .summary = "each endpoint in turn pulls from all"},
    {"all_to_all_write", PATTERN_ALL_TO_ALL, SPAN_PEERS, QUANTITY_WRITE,
     .summary = "every pair at once; senders push"},
    {"all_to_all_read", PATTERN_ALL_TO_ALL, SPAN_PEERS, QUANTITY_READ,
     .summary = "every pair at once; receivers pull"},
    {"bisect_write", PATTERN_BISECT, SPAN_PEERS, QUANTITY_WRITE,
     .summary = "each to the one N/2 further; senders push"},
    {"bisect_read", PATTERN_BISECT, SPAN_PEERS, QUANTITY_READ,
     .summary = "each to the one N/2 further; receivers pull"},
    {"bisect_random_write", PATTERN_BISECT_RANDOM, SPAN_PEERS, QUANTITY_WRITE,
     .summary = "random pairs, both ways; senders push"},
    {"bisect_random_read", PATTERN_BISECT_RANDOM, SPAN_PEERS, QUANTITY_READ,
     .summary = "random pairs, both ways; receivers pull"},
    {"ring_write", PATTERN_RING, SPAN_PEERS, QUANTITY_WRITE,
     .summary = "each to the next; senders push"},
    {"ring_read", PATTERN_RING, SPAN_PEERS, QUANTITY_READ,
     .summary = "each to the next; receivers pull"},
    {"ring_random_write", PATTERN_RING_RANDOM, SPAN_PEERS, QUANTITY_WRITE,
     .summary = "rings in random order; senders push"},
    {"ring_random_read", PATTERN_RING_RANDOM, SPAN_PEERS, QUANTITY_READ,
     .summary = "rings in random order; receivers pull"},
    {"permutation_write", PATTERN_PERMUTATION, SPAN_PEERS, QUANTITY_WRITE,
     .summary = "each to a random other; senders push"},
    {"permutation_read", PATTERN_PERMUTATION, SPAN_PEERS, QUANTITY_READ,
     .summary = "each to a random other; receivers pull"},
    {"incast_write", PATTERN_INCAST, SPAN_PEERS, QUANTITY_WRITE,
     .summary = "random groups of up to 8 to one; senders push"},
    {"incast_read", PATTERN_INCAST, SPAN_PEERS, QUANTITY_READ,
     .summary = "random groups of up to 8 to one; receivers pull"},
    {"rack_to_rack_write", PATTERN_RACK_TO_RACK, SPAN_PEERS, QUANTITY_WRITE,
     .summary = "each pair of racks in turn; senders push"},
    {"rack_to_rack_read", PATTERN_RACK_TO_RACK, SPAN_PEERS, QUANTITY_READ,
     .summary = "each pair of racks in turn; receivers pull"},
    {"device_to_rack_write", PATTERN_DEVICE_TO_RACK, SPAN_PEERS, QUANTITY_WRITE,
     .summary = "each endpoint to each other rack; senders push"},
    {"device_to_rack_read", PATTERN_DEVICE_TO_RACK, SPAN_PEERS, QUANTITY_READ,
     .summary = "each endpoint to each other rack; receivers pull"},
    {"flows_write", PATTERN_FILE, SPAN_PEERS, QUANTITY_WRITE,
     .summary = "the flows of --flows; senders push"},
    {"flows_read", PATTERN_FILE, SPAN_PEERS, QUANTITY_READ,
     .summary = "the flows of --flows; receivers pull"},
    {"loaded_latency", PATTERN_PROBES, SPAN_PEERS, QUANTITY_LATENCY,
     .summary = "median latency of random pairs, during a random bisection",
     .load = "bisect_random_write"},
    {"loaded_latency_p99", PATTERN_PROBES, SPAN_PEERS, QUANTITY_LATENCY,
     .summary = "its 99th percentile", .statistic = STATISTIC_P99},
    {"loaded_latency_max", PATTERN_PROBES, SPAN_PEERS, QUANTITY_LATENCY, .summary = "its maximum",
     .statistic = STATISTIC_MAXIMUM},
    {"host_to_all", PATTERN_ALL_EACH, SPAN_HOST_TO_DEVICE, QUANTITY_READ,
     .summary = "all devices read pinned host memory at once"},
    {"all_to_host", PATTERN_ALL_EACH, SPAN_DEVICE_TO_HOST, QUANTITY_WRITE,
     .summary = "all devices write pinned host memory at once"},
    {"duplex_host_to_all", PATTERN_ALL_EACH, SPAN_HOST_TO_DEVICE, QUANTITY_READ,
     .summary = "host_to_all, while all write too", .load = "device_to_host"},
    {"duplex_all_to_host", PATTERN_ALL_EACH, SPAN_DEVICE_TO_HOST, QUANTITY_WRITE,
     .summary = "all_to_host, while all read too", .load = "host_to_device"},
    {"duplex_host_to_device", PATTERN_EACH_IN_TURN, SPAN_HOST_TO_DEVICE, QUANTITY_READ,
     .summary = "host_to_device, while the device writes too", .load = "device_to_host"},
    {"duplex_device_to_host", PATTERN_EACH_IN_TURN, SPAN_DEVICE_TO_HOST, QUANTITY_WRITE,
     .summary = "device_to_host, while the device reads too", .load = "host_to_device"},

    {"acceptance", PATTERN_SUITE, SPAN_PEERS, QUANTITY_WRITE,
     .summary = "the default tests, duplex, random bisection, incast and loaded latency"},
    {0},
};

/* What follows `prefix` in `name`, or NULL. */
static const char *after(const char *name, const char *prefix)
{
    size_t length = strlen(prefix);
    return strncmp(name, prefix, length) == 0 ? name + length : nullptr;
}

static bool find_ours(const char *name, struct test *out)
{
    for (const struct test_kind *kind = test_kinds; kind->name; kind++) {
        const char *rest = after(name, kind->name);
        if (!rest)
            continue;
        bool names_engine =
            rest[0] == '_' && rest[1] && !strchr(rest + 1, '_') &&
            strlen(rest) <= ENGINE_NAME_BYTES &&
            (kind->quantity != QUANTITY_LATENCY || !pattern_is_loaded(kind->pattern));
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
    return !kind->named_only && kind->pattern == (endpoint_count > 1 ? PATTERN_MESH : PATTERN_EACH);
}

const struct test_kind *catalog_load_of(const struct test_kind *kind)
{
    struct test load = {0};
    return kind->load && find_ours(kind->load, &load) ? load.kind : nullptr;
}

char *catalog_name(const struct test *test)
{
    return format_text("%s%s%s", test->kind->name, *test->engine ? "_" : "", test->engine);
}
