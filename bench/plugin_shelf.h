/*
 * Where the plugins' files lie. A program links one of two: plugin_folder.c, for an install, or
 * bundle/plugin_cargo.c.
 */
#ifndef MESHBW_PLUGIN_SHELF_H
#define MESHBW_PLUGIN_SHELF_H

#include "bench/plugins.h"

/* Fills in only the names, and returns how many there are. */
int plugin_shelf_list(struct plugin_file out[MAX_PLUGINS]);
/* A handle for dlsym(), the same each time. */
void *plugin_shelf_open(const char *name, struct error *error);

#endif
