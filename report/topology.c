#include "report/topology.h"

#include <stdlib.h>
#include <string.h>

#include "report/alloc.h"
#include "report/cabling.h"
#include "report/topology_tree.h"

struct topology {
    struct cabling *cabling; /* or NULL, and then: */
    struct topology_conf conf;
};

static const char *skip_comments(const char *text)
{
    while (*(text += strspn(text, " \t\r\n")) == '#')
        text += strcspn(text, "\r\n");
    return text;
}

/* It starts with Include, or with KEY= other than a spreadsheet's "sep=", or with nothing. */
static bool is_slurm(const char *first)
{
    if (strcasestr(first, "SwitchName=") || strcasestr(first, "BlockName="))
        return true;
    size_t word = strcspn(first, " \t\r\n=,;\"");
    if (first[word + strspn(first + word, " \t")] == '=')
        return strncasecmp(first, "sep=", 4) != 0;
    return !*first || (word == strlen("Include") && !strncasecmp(first, "Include", word));
}

static bool read_any(struct topology *topology, struct lines *lines, char why[WHY_BYTES])
{
    const char *first = skip_comments(lines_start(lines));
    if (is_slurm(first))
        return topology_conf_read(lines, &topology->conf, why) &&
               topology_tree_link(&topology->conf, why);
    if (strstr(first, "- topology:")) {
        explain(why, "%s is Slurm's topology.yaml; give what 'scontrol show topology' prints",
                lines_path(lines));
        lines_close(lines);
        return false;
    }
    topology->cabling = cabling_read(lines, why);
    return topology->cabling;
}

struct topology *topology_read(const char *path, char why[WHY_BYTES])
{
    struct topology *topology = allocate(1, sizeof *topology);
    struct lines *lines = lines_open(path, why);
    if (lines && read_any(topology, lines, why))
        return topology;
    topology_free(topology);
    return nullptr;
}

void topology_free(struct topology *topology)
{
    if (!topology)
        return;
    cabling_free(topology->cabling);
    topology_conf_free(&topology->conf);
    free(topology);
}

json_t *topology_place(const struct topology *topology, struct run *run, bool nics_known,
                       char why[WHY_BYTES])
{
    return topology->cabling ? cabling_place(topology->cabling, run, nics_known, why)
                             : topology_tree_place(&topology->conf, run, why);
}
