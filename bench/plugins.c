#include "bench/plugins.h"

#include <dirent.h>
#include <dlfcn.h>
#include <fnmatch.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void find_folder(char folder[PATH_MAX])
{
    char program[PATH_MAX] = "";
    if (readlink("/proc/self/exe", program, sizeof program - 1) < 0)
        program[0] = '\0';
    snprintf(folder, PATH_MAX, "%s/" PLUGIN_DIR, dirname(dirname(program)));
}

const struct plugin *plugins_load(const char *name, struct error *error)
{
    char folder[PATH_MAX], file[PATH_MAX + PLUGIN_NAME_BYTES];
    find_folder(folder);
    snprintf(file, sizeof file, "%s/%s.so", folder, name);
    if (strchr(name, '/') || access(file, F_OK) != 0) {
        fail(error, ERROR_UNSUPPORTED,
             "there is no %s.so in %s; 'meshbw list' names the transports", name, folder);
        return NULL;
    }
    void *library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    const struct plugin *plugin = library ? dlsym(library, "meshbw_plugin") : NULL;
    if (!plugin) {
        fail(error, ERROR_UNSUPPORTED, "%s", dlerror());
        return NULL;
    }
    if (plugin->abi != PLUGIN_ABI) {
        fail(error, ERROR_UNSUPPORTED, "%s is for plugin interface %u, not %d; rebuild it", file,
             plugin->abi, PLUGIN_ABI);
        return NULL;
    }
    return plugin;
}

static int is_plugin(const struct dirent *entry)
{
    return fnmatch("*.so", entry->d_name, FNM_PERIOD) == 0;
}

static int priority_of(const struct plugin_file *file)
{
    return file->plugin && file->plugin->transport ? file->plugin->transport->priority : -1;
}

static int by_priority(const void *left, const void *right)
{
    int difference = priority_of(right) - priority_of(left);
    return difference ? difference
                      : strcmp(((const struct plugin_file *)left)->name,
                               ((const struct plugin_file *)right)->name);
}

int plugins_load_all(struct plugin_file out[MAX_PLUGINS])
{
    char folder[PATH_MAX];
    find_folder(folder);
    struct dirent **entries = NULL;
    int found = scandir(folder, &entries, is_plugin, alphasort), count = 0;
    for (int i = 0; i < found; i++) {
        if (count < MAX_PLUGINS) {
            struct plugin_file *file = &out[count++];
            const char *name = entries[i]->d_name;
            snprintf(file->name, sizeof file->name, "%.*s", (int)(strlen(name) - strlen(".so")),
                     name);
            file->plugin = plugins_load(file->name, &file->error);
        }
        free(entries[i]);
    }
    free(entries);
    qsort(out, count, sizeof *out, by_priority);
    return count;
}

int plugins_list_devices(struct device out[MAX_DEVICES], char owner[PLUGIN_NAME_BYTES],
                         struct error *why)
{
    struct plugin_file files[MAX_PLUGINS];
    int file_count = plugins_load_all(files);
    fail(why, ERROR_UNSUPPORTED, "no installed plugin knows an accelerator");
    for (int i = 0, asked = 0; i < file_count; i++) {
        if (!files[i].plugin || !files[i].plugin->memory)
            continue;
        struct error error = {ERROR_UNSUPPORTED, "none is visible"};
        int count = files[i].plugin->memory->list(out, &error);
        if (count > 0) {
            memcpy(owner, files[i].name, PLUGIN_NAME_BYTES);
            return count;
        }
        /* The first plugin's reason stands, unless a later one's hardware is there and fails. */
        if (!asked++ || (why->kind == ERROR_UNSUPPORTED && error.kind != ERROR_UNSUPPORTED))
            *why = error;
    }
    return 0;
}

void plugins_list_ports(const char *nics, struct port_list *out)
{
    struct plugin_file files[MAX_PLUGINS];
    int file_count = plugins_load_all(files);
    out->count = 0;
    for (int i = 0; i < file_count && !out->count; i++) {
        const struct transport_ops *ops = files[i].plugin ? files[i].plugin->transport : NULL;
        if (ops && ops->list_ports)
            ops->list_ports(*nics ? nics : NULL, out);
    }
}
