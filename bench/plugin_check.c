#include "bench/plugin_check.h"

#include <limits.h>

#include "bench/catalog.h"

/* An engine is a bit of an unsigned. */
enum { MAX_ENGINES = sizeof(unsigned) * CHAR_BIT };

/* For a chain that gives the first call that a table lacks. */
#define LACKS(ops, call) !(ops)->call ? #call

/* Devices in lockstep have no buffers, connections or batches, and so need fewer calls. */
/* clang-format off */
static const char *missing_memory_call(const struct memory_ops *ops, bool in_lockstep)
{
    return LACKS(ops, list) : LACKS(ops, open) : LACKS(ops, close) : in_lockstep ? nullptr :
           LACKS(ops, alloc) : LACKS(ops, fill) : LACKS(ops, check) : LACKS(ops, copy) : nullptr;
}

static const char *missing_transport_call(const struct transport_ops *ops)
{
    return LACKS(ops, open) : LACKS(ops, path) : LACKS(ops, close) :
           ops->lockstep ? (LACKS(ops->lockstep, needs_compiling) : LACKS(ops->lockstep, compile) :
                            LACKS(ops->lockstep, load) : LACKS(ops->lockstep, run) : nullptr) :
           LACKS(ops, attach) : LACKS(ops, connect) : LACKS(ops, disconnect) : LACKS(ops, begin) :
           LACKS(ops, post) : LACKS(ops, poll) : LACKS(ops, end) : nullptr;
}
/* clang-format on */

static bool check_transport(const struct transport_ops *ops, const char *name, struct error *error)
{
    const char *missing = missing_transport_call(ops);
    if (missing)
        return fail(error, ERROR_UNSUPPORTED, "%s.so: its transport has no %s()", name, missing);
    if (!ops->lockstep && (!ops->depth || ops->depth > MAX_BATCHES ||
                           ops->duplex_depth > MAX_BATCHES || !ops->max_batch))
        return fail(error, ERROR_UNSUPPORTED,
                    "%s.so: depth must be from 1 to %d, duplex_depth no more, and max_batch at "
                    "least 1",
                    name, MAX_BATCHES);
    for (int i = 0; ops->engines && ops->engines[i]; i++) {
        const char *engine = ops->engines[i];
        if (i == MAX_ENGINES || !*engine || strlen(engine) >= ENGINE_NAME_BYTES ||
            strchr(engine, '_'))
            return fail(error, ERROR_UNSUPPORTED,
                        "%s.so: it may have %d engines, each named by 1 to %d characters with no _",
                        name, MAX_ENGINES, ENGINE_NAME_BYTES - 1);
    }
    return true;
}

bool plugin_check(const struct plugin *plugin, const char *name, struct error *error)
{
    /* Workers find it again by this name. */
    if (!plugin->name || strcmp(plugin->name, name) != 0 || !plugin->summary)
        return fail(error, ERROR_UNSUPPORTED, "%s.so must have the name '%s', and a summary", name,
                    name);
    bool in_lockstep = plugin->transport && plugin->transport->lockstep;
    const char *missing =
        plugin->memory ? missing_memory_call(plugin->memory, in_lockstep) : nullptr;
    if (missing)
        return fail(error, ERROR_UNSUPPORTED, "%s.so: its memory has no %s()", name, missing);
    return !plugin->transport || check_transport(plugin->transport, name, error);
}
