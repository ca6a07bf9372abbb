/* The way that a cell went, by transport and path, in terms that two runs share. */
#include <string.h>

#include "report/compare/inquiry.h"

bool paths_differ(const struct comparison *comparison, const struct cell *before,
                  const struct cell *after)
{
    uint32_t was = comparison->ways[0][before->label], is = comparison->ways[1][after->label];
    return was && is && was != is;
}

uint32_t *number_ways(const struct run *run, json_t *names)
{
    uint32_t *ways = allocate(run_label_count(run), sizeof *ways);
    for (uint32_t i = 0; i < run_label_count(run) && !run_is_foreign(run); i++) {
        char *name = way_name(run_label_at(run, i));
        ways[i] = *name ? number_name(names, name) + 1 : 0;
        free(name);
    }
    return ways;
}

char *way_name(const struct cell_label *label)
{
    const char *path = strcmp(label->path, label->transport) != 0 ? label->path : "";
    return format_text("%s%s%s", label->transport, *label->transport && *path ? " " : "", path);
}
