/* The distance matrix, for people and for scripts. */
#ifndef MESHBW_TOPO_SHOW_H
#define MESHBW_TOPO_SHOW_H

#include "bench/topo/machine.h"

/* docs/topo.md has the keys. The caller owns it. */
json_t *show_describe(const struct machine *machine);
/* Prints what show_describe() gave. */
void show_text(FILE *out, const json_t *description);
/* Each text of an array, on a line of its own. */
void show_lines(FILE *out, const char *prefix, const json_t *texts);

#endif
