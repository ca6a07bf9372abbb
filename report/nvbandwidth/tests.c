#include "report/nvbandwidth/tests.h"

#include <stdio.h>
#include <string.h>

enum { WITH_HOST = 1, DUPLEX = 2, LATENCY = 4, NO_ENGINE = 8, SUMS_IN = 16, SUMS_OUT = 32 };

/* A name is a stem, with "multinode_" before it or not, and an engine after it. */
static const struct family {
    const char *stem, *ours;
    enum nvbandwidth_layout layout;
    unsigned traits;
} families[] = {
    {"device_to_device_memcpy_write", "mesh_write", LAYOUT_ROW_SENDS, 0},
    {"device_to_device_memcpy_read", "mesh_read", LAYOUT_ROW_RECEIVES, 0},
    {"device_to_device_latency", "mesh_latency", LAYOUT_ROW_RECEIVES, LATENCY},
    {"device_to_device_latency_counted", nullptr, LAYOUT_ROW_SENDS, LATENCY | NO_ENGINE},
    {"device_to_device_bidirectional_memcpy_write", "duplex_write", LAYOUT_ROW_SENDS, DUPLEX},
    {"device_to_device_bidirectional_memcpy_read", "duplex_read", LAYOUT_ROW_RECEIVES, DUPLEX},

    {"host_to_device_memcpy", "host_to_device", LAYOUT_BY_DEVICE, WITH_HOST},
    {"device_to_host_memcpy", "device_to_host", LAYOUT_BY_DEVICE, WITH_HOST},
    {"host_device_latency", "host_latency", LAYOUT_BY_DEVICE, WITH_HOST | LATENCY},
    {"host_to_device_bidirectional_memcpy", "duplex_host_to_device", LAYOUT_BY_DEVICE, WITH_HOST},
    {"device_to_host_bidirectional_memcpy", "duplex_device_to_host", LAYOUT_BY_DEVICE, WITH_HOST},
    {"all_to_host_memcpy", "all_to_host", LAYOUT_BY_DEVICE, WITH_HOST},
    {"host_to_all_memcpy", "host_to_all", LAYOUT_BY_DEVICE, WITH_HOST},
    {"all_to_host_bidirectional_memcpy", "duplex_all_to_host", LAYOUT_BY_DEVICE, WITH_HOST},
    {"host_to_all_bidirectional_memcpy", "duplex_host_to_all", LAYOUT_BY_DEVICE, WITH_HOST},

    {"device_local_copy", "local_copy", LAYOUT_BY_DEVICE, 0},
    {"device_local_read", "local_read", LAYOUT_BY_DEVICE, 0},
    {"device_local_write", "local_write", LAYOUT_BY_DEVICE, 0},

    {"all_to_one_write", "all_to_one_write", LAYOUT_BY_DEVICE, SUMS_IN},
    {"all_to_one_read", "all_to_one_read", LAYOUT_BY_DEVICE, SUMS_OUT},
    {"one_to_all_write", "one_to_all_write", LAYOUT_BY_DEVICE, SUMS_OUT},
    {"one_to_all_read", "one_to_all_read", LAYOUT_BY_DEVICE, SUMS_IN},
    {"device_to_device_all_to_one_write", "all_to_one_write", LAYOUT_BY_DEVICE, SUMS_IN},
    {"device_to_device_all_from_one_read", "all_to_one_read", LAYOUT_BY_DEVICE, SUMS_OUT},
    {"device_to_device_broadcast_one_to_all", "multicast_write", LAYOUT_BY_DEVICE, 0},
    {"device_to_device_broadcast_all_to_all", "multicast_all_write", LAYOUT_ONE_FIGURE,
     SUMS_IN | SUMS_OUT},
    {"multicast_fabric_put", "multicast_write", LAYOUT_ONE_FIGURE, 0},
    {"multicast_reduce", "multicast_read", LAYOUT_ONE_FIGURE, NO_ENGINE},
    {"bisect_write", "bisect_write", LAYOUT_BISECTION, 0},
    {0},
};

/* NULL unless `name` is of this family. */
static const char *engine_in(const char *name, const struct family *family)
{
    size_t length = strlen(family->stem);
    if (strncmp(name, family->stem, length) != 0)
        return nullptr;
    const char *rest = name + length;
    if (!strcmp(name, "device_local_copy"))
        return "ce";
    if (family->traits & NO_ENGINE)
        return *rest ? nullptr : "sm";
    return !strcmp(rest, "_ce") || !strcmp(rest, "_sm") || !strcmp(rest, "_tma") ? rest + 1
                                                                                 : nullptr;
}

static void describe_duplex(int release, struct nvbandwidth_test *test)
{
    bool by_ce = !strcmp(test->engine, "ce");
    test->has_three = release >= 6;
    test->is_sum = !test->has_three && !by_ce;
    if (release >= 11 && !test->multinode)
        return;
    /* These give a write test's first square the same way round as a read test's. */
    if (release >= 10 || !strcmp(test->engine, "tma") ||
        (release >= 6 && by_ce && !test->multinode))
        test->layout = LAYOUT_ROW_RECEIVES;
}

bool nvbandwidth_test_find(const char *name, int release, struct nvbandwidth_test *out)
{
    bool multinode = !strncmp(name, "multinode_", strlen("multinode_"));
    name += multinode ? strlen("multinode_") : 0;
    const struct family *family = families;
    while (family->stem && !engine_in(name, family))
        family++;
    if (!family->stem)
        return false;
    *out = (struct nvbandwidth_test){
        .layout = family->layout,
        .sums_in = family->traits & SUMS_IN,
        .sums_out = family->traits & SUMS_OUT,
        .unit = family->traits & LATENCY ? UNIT_MICROSECONDS : UNIT_GBPS,
        .multinode = multinode,
        .with_host = family->traits & WITH_HOST,
        .counts_twice = release >= 11 && !strcmp(family->stem, "device_local_copy"),
    };
    snprintf(out->engine, sizeof out->engine, "%s", engine_in(name, family));
    if (family->traits & DUPLEX)
        describe_duplex(release, out);
    if (!family->ours || out->is_sum)
        return true;
    /* meshbw's latency is an SM's, unless it names an engine. */
    if (out->unit == UNIT_GBPS || strcmp(out->engine, "sm") != 0)
        snprintf(out->measured_by, sizeof out->measured_by, "%s_%s", family->ours, out->engine);
    else
        snprintf(out->measured_by, sizeof out->measured_by, "%s", family->ours);
    if (!out->sums_in && !out->sums_out && out->layout != LAYOUT_ONE_FIGURE)
        memcpy(out->ours, out->measured_by, sizeof out->ours);
    return true;
}

struct pair nvbandwidth_pair(enum nvbandwidth_layout layout, uint32_t count, uint32_t row,
                             uint32_t column)
{
    switch (layout) {
    case LAYOUT_ROW_SENDS:
        return (struct pair){row, column};
    case LAYOUT_ROW_RECEIVES:
        return (struct pair){column, row};
    case LAYOUT_BISECTION:
        return (struct pair){(row + count / 2) % count, row};
    default:
        return (struct pair){column, column};
    }
}
