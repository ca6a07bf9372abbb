#include "bench/plugins.h"

#include <dlfcn.h>
#include <stdlib.h>

#include "bench/plugin_check.h"
#include "bench/plugin_shelf.h"

static const struct plugin *load(const char *name, bool *left_out, struct error *error)
{
    *left_out = false;
    void *library = plugin_shelf_open(name, error);
    if (!library)
        return nullptr;
    const struct plugin *plugin = dlsym(library, "meshbw_plugin");
    typeof(meshbw_left_out) *explain_lack = dlsym(library, "meshbw_left_out");
    *left_out = explain_lack;
    if (explain_lack)
        explain_lack(error);
    else if (!plugin)
        fail(error, ERROR_UNSUPPORTED, "%s.so is no plugin: it does not export meshbw_plugin",
             name);
    else if (plugin->abi != PLUGIN_ABI)
        fail(error, ERROR_UNSUPPORTED, "%s.so is for plugin interface %u, not %d; rebuild it", name,
             plugin->abi, PLUGIN_ABI);
    else if (plugin_check(plugin, name, error))
        return plugin;
    return nullptr;
}

const struct plugin *plugins_load(const char *name, struct error *error)
{
    return load(name, &(bool){}, error);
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
    int count = plugin_shelf_list(out);
    for (struct plugin_file *file = out; file < out + count; file++)
        file->plugin = load(file->name, &file->left_out, &file->error);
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
        if (plugin_is_missed(&files[i]))
            *why = files[i].error;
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
        const struct transport_ops *ops = files[i].plugin ? files[i].plugin->transport : nullptr;
        if (ops && ops->list_ports)
            ops->list_ports(*nics ? nics : nullptr, out);
    }
}
