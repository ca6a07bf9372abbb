/* Graphcore IPUs, by Poplar. See docs/ipulink.md. */
#include <stdlib.h>

#include "transports/ipulink/steps.h"
#include "transports/ipulink/trial.h"

static_assert(sizeof(struct ladder) <= CARD_BYTES, "the card is the ladder, as it is declared");

static bool is_power_of_two(unsigned number)
{
    return number && !(number & (number - 1));
}

static bool check_launch(const struct group *group, struct error *error)
{
    unsigned size = group->facts.ipu_count;
    if (group->total == size)
        return true;
    if (size != group->facts.domain_size)
        return fail(error, ERROR_FAILED,
                    "this instance has %u IPUs of an IPU-Link domain of %u; give poprun one "
                    "instance for each domain",
                    size, group->facts.domain_size);
    return (group->total % size == 0 && is_power_of_two(group->total / size) &&
            group->total <= MAX_EXCHANGE_FLOWS) ||
           fail(error, ERROR_FAILED,
                "the job has %u IPUs; give poprun 1, 2, 4, ... whole domains of %u, and at most %d "
                "IPUs",
                group->total, size, MAX_EXCHANGE_FLOWS);
}

static void *transport_open(const struct transport_setup *setup, struct card *out,
                            struct error *error)
{
    const struct group *group = setup->memory;
    if (!group) {
        fail(error, ERROR_UNSUPPORTED, "the endpoint is not an IPU");
        return nullptr;
    }
    if (!check_launch(group, error))
        return nullptr;
    if (setup->place.endpoint_count && (unsigned)setup->place.endpoint_count != group->total) {
        fail(error, ERROR_FAILED,
             "Poplar joins %u IPUs here, and the job has %d endpoints; start one Pod alone, or "
             "several racks with poprun, with IPUs on every host",
             group->total, setup->place.endpoint_count);
        return nullptr;
    }
    struct library *library = calloc(1, sizeof *library);
    if (!library) {
        fail(error, ERROR_FAILED, "out of memory");
        return nullptr;
    }
    const char *declared = setup->layout.ipu_topology;
    library->group = group;
    library->most_steps = group->facts.ipu_count;
    library->ladder = group_ladder(group);
    if (*declared)
        library->ladder.torus = !strcmp(declared, "torus");
    library->ladder.switched = !strcmp(setup->layout.gw_topology, "switched");
    memcpy(out->data, &library->ladder, sizeof library->ladder);
    return library;
}

static void transport_inspect(void *transport, struct inspection *out)
{
    const struct library *library = transport;
    const struct group *group = library->group;
    const struct device_facts *facts = &group->facts;
    inspection_add(out, "poplar_device", FACT_NUMBER, facts->id, nullptr);
    inspection_add(out, "poplar_topology", FACT_TEXT, 0,
                   group_ladder(group).torus ? "torus" : "mesh");
    inspection_add(out, "ipu_topology", FACT_TEXT, 0, library->ladder.torus ? "torus" : "mesh");
    inspection_add(out, "gw_topology", FACT_TEXT, 0,
                   library->ladder.switched ? "switched" : "looped");
    inspection_add(out, "tile_mhz", FACT_NUMBER, facts->clock / 1e6, nullptr);
}

static enum path_answer find_path(const struct site *src, const struct site *dst, enum span span,
                                  struct path *out, struct error *why)
{
    if (src->id != src->device.ordinal || dst->id != dst->device.ordinal) {
        fail(why, ERROR_FAILED, "the ranks are not in the order of their IPUs; start with poprun");
        return PATH_REFUSED;
    }
    if (span != SPAN_PEERS) {
        out->class_name = span == SPAN_LOCAL ? "local" : "host-link";
        return PATH_FOUND;
    }
    struct ladder ladder;
    memcpy(&ladder, src->card.data, sizeof ladder);
    out->hops = ladder_hops(&ladder, src->id, dst->id);
    out->step = (uint16_t)step_of(&ladder, src->id, dst->id);
    out->whole_step = step_crosses(&ladder, out->step);
    out->class_name = out->whole_step ? PATH_GW_LINK : PATH_IPU_LINK;
    return PATH_FOUND;
}

static void transport_close(void *transport)
{
    library_free(transport);
    free(transport);
}

static const struct lockstep_ops lockstep = {
    .needs_compiling = library_needs_compiling,
    .compile = library_compile,
    .load = library_load,
    .run = trial_run,
};

static const struct transport_ops ipulink_transport = {
    .priority = 70,
    .latency = OPERATION_PINGPONG,
    .device_clock = true,
    .lockstep = &lockstep,
    .open = transport_open,
    .inspect = transport_inspect,
    .path = find_path,
    .close = transport_close,
};

const struct plugin meshbw_plugin = {
    .abi = PLUGIN_ABI,
    .name = "ipulink",
    .summary = "Graphcore IPUs; IPU-Links within a rack, GW-Links between racks, host copies",
    .memory = &group_memory,
    .transport = &ipulink_transport,
};
