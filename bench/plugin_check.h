/* Whether a plugin's tables keep to transports/plugin.h, before the core relies on them. */
#ifndef MESHBW_PLUGIN_CHECK_H
#define MESHBW_PLUGIN_CHECK_H

#include "transports/plugin.h"

/* `name` is its file's, without ".so". The plugin has this build's interface. */
bool plugin_check(const struct plugin *plugin, const char *name, struct error *error);

#endif
