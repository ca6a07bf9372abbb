/* Loading the plugins, and asking them what this host has. */
#ifndef MESHBW_PLUGINS_H
#define MESHBW_PLUGINS_H

#include "transports/plugin.h"

enum { MAX_PLUGINS = 16, PLUGIN_NAME_BYTES = 32 };

struct plugin_file {
    char name[PLUGIN_NAME_BYTES];
    const struct plugin *plugin; /* NULL when it did not load */
    bool left_out;               /* of the build, as `error` says */
    struct error error;
};

/* Tries every plugin, and orders them by priority. Nothing is ever unloaded. */
int plugins_load_all(struct plugin_file out[MAX_PLUGINS]);
const struct plugin *plugins_load(const char *name, struct error *error);

/*
 * The devices of the first plugin that has any, and its name. With none, `why` says why, and is
 * ERROR_UNSUPPORTED unless something is broken.
 */
int plugins_list_devices(struct device out[MAX_DEVICES], char owner[PLUGIN_NAME_BYTES],
                         struct error *why);

/* Whether this host has devices that the plugin would have measured, had it been built. */
static inline bool plugin_is_missed(const struct plugin_file *file)
{
    return file->left_out && file->error.kind != ERROR_UNSUPPORTED;
}

/* The ports of the first plugin that has any. `nics` is --nic, or empty. */
void plugins_list_ports(const char *nics, struct port_list *out);

static inline bool plugin_needs_mpi(const struct plugin *plugin)
{
    return plugin->transport && plugin->transport->before_mpi;
}

#endif
