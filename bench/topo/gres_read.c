#include <ctype.h>
#include <stdlib.h>

#include "bench/topo/gres.h"
#include "report/alloc.h"
#include "report/hostlist.h"
#include "report/slurm_conf.h"

/* The first three are Slurm's own. */
enum { MAX_FILES = 1024, MAX_CORE = 65535, MAX_LINK_COUNT = 1023, MAX_ENTRIES = 4 * MAX_FILES };

enum key {
    KEY_NODE_NAME,
    KEY_AUTODETECT,
    KEY_NAME,
    KEY_TYPE,
    KEY_FILE,
    KEY_MULTIPLE_FILES,
    KEY_CORES,
    KEY_CPUS,
    KEY_LINKS,
    KEY_COUNT,
    KEY_FLAGS,
    KEYS,
};

static const struct {
    const char *name;
    enum key key;
} keys[] = {
    {"NodeName", KEY_NODE_NAME}, {"AutoDetect", KEY_AUTODETECT},
    {"Name", KEY_NAME},          {"Type", KEY_TYPE},
    {"File", KEY_FILE},          {"Files", KEY_FILE},
    {"Cores", KEY_CORES},        {"CPUs", KEY_CPUS},
    {"Links", KEY_LINKS},        {"Link", KEY_LINKS},
    {"Count", KEY_COUNT},        {"MultipleFiles", KEY_MULTIPLE_FILES},
    {"Flags", KEY_FLAGS},
};

struct reader {
    const char *host;
    struct gres_file *file;
    size_t node_names; /* in all lists so far */
    bool node_matches, has_own_autodetect;
    struct gres_entry entry; /* of the line being read, but for its file */
};

static bool read_values(struct statement *statement, const char *values[KEYS], char why[WHY_BYTES])
{
    while (!statement_at_end(statement)) {
        char *name, *value;
        if (!statement_setting(statement, &name, &value, why))
            return false;
        size_t i = 0, count = sizeof keys / sizeof *keys;
        while (i < count && strcasecmp(keys[i].name, name) != 0)
            i++;
        if (i == count)
            return refuse(statement, why,
                          "unknown key '%.80s'; gres.conf has NodeName, AutoDetect, Name, Type, "
                          "File, MultipleFiles, Cores, CPUs, Links, Count and Flags",
                          name);
        if (values[keys[i].key])
            return refuse(statement, why, "%s is given twice", name);
        values[keys[i].key] = value;
    }
    return values[KEY_NAME] || values[KEY_AUTODETECT] ||
           refuse(statement, why, "the line has neither Name= nor AutoDetect=");
}

static void match_node(const char *name, void *data)
{
    struct reader *reader = data;
    size_t length = strlen(name);
    reader->node_matches |= strncmp(name, reader->host, length) == 0 &&
                            (reader->host[length] == '\0' || reader->host[length] == '.');
}

static bool read_nodes(struct reader *reader, const struct statement *statement, const char *list,
                       char why[WHY_BYTES])
{
    char cause[WHY_BYTES];
    reader->node_matches = !list;
    if (!list)
        return true;
    if (!hostlist_count(list, &reader->node_names, cause))
        return refuse(statement, why, "%s", cause);
    if (!*reader->host)
        return refuse(statement, why,
                      "the line has a NodeName=, and the XML has no HostName to match it with; "
                      "export the machine whole, or check a copy with only this node's lines, "
                      "less their NodeName=");
    hostlist_visit(list, match_node, reader);
    reader->file->has_other_nodes |= !reader->node_matches;
    return true;
}

/* A node's own setting wins over the one for all, wherever that stands. */
static bool read_autodetect(struct reader *reader, const struct statement *statement,
                            const char *const values[KEYS], char why[WHY_BYTES])
{
    static const struct {
        const char *name;
        enum autodetect finds;
    } kinds[] = {
        {"nvml", AUTODETECT_NVML}, {"full", AUTODETECT_NVML}, {"nvidia", AUTODETECT_NVIDIA},
        {"off", AUTODETECT_OFF},   {"rsmi", AUTODETECT_OFF},  {"oneapi", AUTODETECT_OFF},
        {"nrt", AUTODETECT_OFF},
    };
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        if (strcasecmp(kinds[i].name, values[KEY_AUTODETECT]) != 0)
            continue;
        bool own = values[KEY_NODE_NAME] && reader->node_matches;
        if (own || (!values[KEY_NODE_NAME] && !reader->has_own_autodetect))
            reader->file->autodetect = kinds[i].finds;
        reader->has_own_autodetect |= own;
        return true;
    }
    return refuse(statement, why,
                  "AutoDetect=%.80s is none of nvml, nvidia, rsmi, oneapi, nrt, full and off",
                  values[KEY_AUTODETECT]);
}

/* hwloc's reader takes open ranges and hexadecimal, and allocates up to any number. */
static bool parse_cores(const char *text, hwloc_bitmap_t cores)
{
    text += *text == '[';
    for (char *end;; text = end + 1) {
        if (!isdigit((unsigned char)*text))
            return false;
        long first = strtol(text, &end, 10), last = first;
        if (end[0] == '-' && isdigit((unsigned char)end[1]))
            last = strtol(end + 1, &end, 10);
        if (first > last || last > MAX_CORE)
            return false;
        hwloc_bitmap_set_range(cores, first, (int)last);
        if (*end != ',')
            return !end[*end == ']'];
    }
}

static bool parse_links(const char *text, struct gres_entry *entry)
{
    int own_places = 0;
    for (char *end; entry->link_count < MAX_DEVICES; text = end + 1) {
        long links = strtol(text, &end, 10);
        if (end == text || links < -1 || links > MAX_LINK_COUNT)
            return false;
        own_places += links == -1;
        entry->links[entry->link_count++] = (int)links;
        if (*end != ',')
            return !*end && own_places == 1;
    }
    return false;
}

static bool read_entry(const struct statement *statement, const char *const values[KEYS],
                       struct gres_entry *entry, size_t *file_count, char why[WHY_BYTES])
{
    const char *cores = values[values[KEY_CORES] ? KEY_CORES : KEY_CPUS],
               *count = values[KEY_COUNT];
    const char *files = values[values[KEY_FILE] ? KEY_FILE : KEY_MULTIPLE_FILES];
    char cause[WHY_BYTES], *end;
    entry->cores_key = values[KEY_CORES] ? "Cores" : cores ? "CPUs" : nullptr;
    if (cores && !parse_cores(cores, entry->cores))
        return refuse(statement, why, "%s=%.80s is not a list like 0-17,36, of numbers up to %d",
                      entry->cores_key, cores, MAX_CORE);
    if (values[KEY_LINKS] && !parse_links(values[KEY_LINKS], entry))
        return refuse(statement, why,
                      "Links=%.80s is not a list of up to %d counts with one -1, like 2,-1,0",
                      values[KEY_LINKS], MAX_DEVICES);
    if (values[KEY_FILE] && values[KEY_MULTIPLE_FILES])
        return refuse(statement, why, "a line has File= or MultipleFiles=, and not both");
    if (files && !hostlist_count(files, file_count, cause))
        return refuse(statement, why, "%s", cause);
    if (*file_count > MAX_FILES)
        return refuse(statement, why, "the line has more files than Slurm's limit of %d",
                      MAX_FILES);
    if (entry->whole_gpu && entry->link_count && *file_count > 1)
        return refuse(statement, why, "a line with Links= has one file; give each GPU a line");
    if (entry->whole_gpu && files && count && (strtoul(count, &end, 10) != *file_count || *end))
        return refuse(statement, why, "Count=%.80s is not the number of files, %zu", count,
                      *file_count);
    return true;
}

static void add_entry(const char *name, void *data)
{
    struct reader *reader = data;
    struct gres_file *file = reader->file;
    /* A MIG instance lists these beside its GPU's file. */
    if (!reader->entry.whole_gpu && strstr(name, "/nvidia-caps/"))
        return;
    struct gres_entry *entry = &file->entries[file->count++];
    *entry = reader->entry;
    entry->file = copy_text(name);
    entry->type = entry->type ? copy_text(entry->type) : nullptr;
    entry->cores = allocated(hwloc_bitmap_dup(entry->cores));
}

static bool read_line(void *data, struct statement *statement, char why[WHY_BYTES])
{
    struct reader *reader = data;
    const char *values[KEYS] = {0};
    if (!read_values(statement, values, why) ||
        !read_nodes(reader, statement, values[KEY_NODE_NAME], why) ||
        (values[KEY_AUTODETECT] && !read_autodetect(reader, statement, values, why)))
        return false;
    const char *name = values[KEY_NAME] ? values[KEY_NAME] : "";
    bool is_gpu = strcasecmp(name, "gpu") == 0;
    if (!reader->node_matches ||
        (!is_gpu && strcasecmp(name, "mps") != 0 && strcasecmp(name, "shard") != 0))
        return true;

    reader->entry = (struct gres_entry){.path = statement->path,
                                        .line = statement->line,
                                        .type = (char *)values[KEY_TYPE],
                                        .lists_gpu = is_gpu,
                                        .whole_gpu = is_gpu && !values[KEY_MULTIPLE_FILES],
                                        .cores = allocated(hwloc_bitmap_alloc())};
    size_t files = 0;
    bool read = read_entry(statement, values, &reader->entry, &files, why) &&
                (reader->file->count + files <= MAX_ENTRIES ||
                 refuse(statement, why, "this node has more than %d files", MAX_ENTRIES));
    if (read && files)
        hostlist_visit(values[values[KEY_FILE] ? KEY_FILE : KEY_MULTIPLE_FILES], add_entry, reader);
    hwloc_bitmap_free(reader->entry.cores);
    return read;
}

bool gres_read(const char *path, const char *host, struct gres_file *out, char why[WHY_BYTES])
{
    *out = (struct gres_file){.paths = allocated(json_array()),
                              .entries = allocate(MAX_ENTRIES, sizeof *out->entries)};
    struct lines *lines = lines_open(path, why);
    struct reader reader = {.host = host, .file = out};
    return lines && slurm_conf_read(lines, out->paths, read_line, &reader, why);
}

void gres_free(struct gres_file *file)
{
    for (struct gres_entry *entry = file->entries; entry < file->entries + file->count; entry++) {
        free(entry->file);
        free(entry->type);
        hwloc_bitmap_free(entry->cores);
    }
    free(file->entries);
    json_decref(file->paths);
}
