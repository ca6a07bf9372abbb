#include "report/topology_conf.h"

#include <stdlib.h>
#include <string.h>

#include "report/alloc.h"
#include "report/hostlist.h"
#include "report/slurm_conf.h"

enum { MAX_PARTS = 32768 };

struct reader {
    struct topology_conf *conf;
    size_t names;      /* in all host lists so far */
    long printed_size; /* of the last aggregate block that scontrol printed */
    int printed_level;
};

static bool read_names(struct reader *reader, const struct statement *statement, const char *key,
                       const char *list, char **out, char why[WHY_BYTES])
{
    char cause[WHY_BYTES];
    if (*out)
        return refuse(statement, why, "%s is given twice; join the lists with a comma", key);
    *out = copy_text(list);
    return hostlist_count(list, &reader->names, cause) || refuse(statement, why, "%s", cause);
}

/* scontrol prints aggregate blocks from the smallest size to the largest. */
static int printed_level(struct reader *reader, const char *size_text)
{
    long size = strtol(size_text, nullptr, 10);
    reader->printed_level += size > reader->printed_size && reader->printed_level < MAX_BLOCK_SIZES;
    reader->printed_size = size;
    return 1 + reader->printed_level;
}

static bool read_settings(struct reader *reader, struct statement *statement,
                          struct topology_part *part, bool aggregate, char why[WHY_BYTES])
{
    bool is_switch = reader->conf->kind == GROUP_SWITCH, read = true;
    while (read && !statement_at_end(statement)) {
        char *key, *value;
        if (!statement_setting(statement, &key, &value, why))
            return false;
        if (!strcasecmp(key, "Nodes"))
            read = read_names(reader, statement, key, value, &part->nodes, why);
        else if (is_switch && !strcasecmp(key, "Switches"))
            read = read_names(reader, statement, key, value, &part->switches, why);
        else if (!is_switch && !strcasecmp(key, "BlockSize"))
            part->level = aggregate ? printed_level(reader, value) : 0;
        else if (strcasecmp(key, is_switch ? "LinkSpeed" : "BlockIndex") != 0 &&
                 strcasecmp(key, "Level") != 0)
            read = refuse(statement, why, "unknown key '%.80s'; a %s has %s", key,
                          group_kind_name(reader->conf->kind),
                          is_switch ? "Nodes, Switches and LinkSpeed" : "Nodes");
    }
    return read;
}

static struct topology_part *add_part(struct topology_conf *conf, const struct statement *statement,
                                      enum group_kind kind, const char *name, char why[WHY_BYTES])
{
    const json_t *earlier = json_object_get(conf->by_name, name);
    if (conf->count && kind != conf->kind)
        return refuse(statement, why, "the file has both switches and blocks; keep one kind"),
               nullptr;
    if (earlier) {
        const struct topology_part *first = &conf->parts[json_integer_value(earlier)];
        return refuse(statement, why, "%s %.80s is already defined (%s, line %zu); rename one",
                      group_kind_name(kind), name, first->path, first->line),
               nullptr;
    }
    if (conf->count == MAX_PARTS)
        return refuse(statement, why, "there are more than %d switches or blocks", MAX_PARTS),
               nullptr;
    conf->kind = kind;
    json_object_set_new_nocheck(conf->by_name, name, json_integer(conf->count));
    struct topology_part *part = &conf->parts[conf->count++];
    *part = (struct topology_part){
        .name = copy_text(name), .path = statement->path, .line = statement->line};
    return part;
}

static bool read_block_sizes(struct topology_conf *conf, struct statement *statement,
                             const char *sizes, char why[WHY_BYTES])
{
    long base = 0, blocks = 0;
    conf->aggregate_count = 0;
    for (char *next = (char *)sizes; *next; next += *next == ',') {
        long size = strtol(next, &next, 10), before = blocks;
        base = base ? base : size;
        blocks = size > 0 && size % base == 0 ? size / base : 0;
        if (blocks <= before || (blocks & (blocks - 1)) || blocks >= 1 << MAX_BLOCK_SIZES ||
            (*next && *next != ','))
            return refuse(statement, why,
                          "BlockSizes=%.80s is wrong; each size is the one before times a power "
                          "of two, as in 18,36,144",
                          sizes);
        if (blocks > 1)
            conf->aggregates[conf->aggregate_count++] = (uint32_t)blocks;
    }
    return statement_at_end(statement) ||
           refuse(statement, why, "'%.80s' follows BlockSizes, whose list has no spaces",
                  statement->next);
}

static bool read_definition(void *data, struct statement *statement, char why[WHY_BYTES])
{
    struct reader *reader = data;
    char *key, *value;
    if (!statement_setting(statement, &key, &value, why))
        return false;
    if (!strcasecmp(key, "BlockSizes"))
        return read_block_sizes(reader->conf, statement, value, why);
    bool is_switch = !strcasecmp(key, "SwitchName"),
         aggregate = !strcasecmp(key, "AggregatedBlock");
    if (!is_switch && !aggregate && strcasecmp(key, "BlockName") != 0)
        return refuse(statement, why,
                      "unknown key '%.80s'; a line of a tree or block topology starts with "
                      "SwitchName, BlockName, BlockSizes or Include",
                      key);
    struct topology_part *part =
        add_part(reader->conf, statement, is_switch ? GROUP_SWITCH : GROUP_BLOCK, value, why);
    return part && read_settings(reader, statement, part, aggregate, why);
}

bool topology_conf_read(struct lines *lines, struct topology_conf *conf, char why[WHY_BYTES])
{
    conf->parts = allocate(MAX_PARTS, sizeof *conf->parts);
    conf->by_name = json_object();
    conf->paths = json_array();
    return slurm_conf_read(lines, conf->paths, read_definition, &(struct reader){.conf = conf},
                           why) &&
           (conf->count || explain_line(why, json_string_value(json_array_get(conf->paths, 0)), 1,
                                        "the file has no SwitchName or BlockName, and no cables"));
}

void topology_conf_free(struct topology_conf *conf)
{
    for (uint32_t i = 0; i < conf->count; i++) {
        free(conf->parts[i].name);
        free(conf->parts[i].nodes);
        free(conf->parts[i].switches);
        free(conf->parts[i].children);
    }
    free(conf->parts);
    json_decref(conf->by_name);
    json_decref(conf->paths);
}
