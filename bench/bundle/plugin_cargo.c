/* The plugins inside a bundle. */
#include "bench/plugin_shelf.h"

#include <dlfcn.h>
#include <pthread.h>

#include "bench/bundle/cargo.h"

static bool is_plugin(const struct cargo *cargo)
{
    return strcmp(cargo->kind, "plugin") == 0;
}

int plugin_shelf_list(struct plugin_file out[MAX_PLUGINS])
{
    struct cargo cargo[MAX_CARGO];
    struct error error;
    int found = cargo_list(cargo, &error), count = 0;
    for (int i = 0; i < found && count < MAX_PLUGINS; i++)
        if (is_plugin(&cargo[i]))
            snprintf(out[count++].name, PLUGIN_NAME_BYTES, "%s", cargo[i].name);
    return count;
}

/* A plugin then finds each by its soname. They come before it in the file. */
static bool load_parts(const struct cargo cargo[], int plugin, struct error *error)
{
    for (const struct cargo *part = cargo; part < cargo + plugin; part++)
        if (strcmp(part->kind, "part") == 0 && strcmp(part->name, cargo[plugin].name) == 0 &&
            !cargo_load(part, RTLD_NOW | RTLD_LOCAL, error))
            return false;
    return true;
}

/* A driver's workers can be threads. */
static void *load_once(const struct cargo cargo[], int index, struct error *error)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static void *libraries[MAX_CARGO];
    pthread_mutex_lock(&lock);
    if (!libraries[index] && load_parts(cargo, index, error))
        libraries[index] = cargo_load(&cargo[index], RTLD_NOW | RTLD_LOCAL, error);
    void *library = libraries[index];
    pthread_mutex_unlock(&lock);
    return library;
}

void *plugin_shelf_open(const char *name, struct error *error)
{
    struct cargo cargo[MAX_CARGO];
    int count = cargo_list(cargo, error);
    for (int i = 0; i < count; i++)
        if (is_plugin(&cargo[i]) && strcmp(cargo[i].name, name) == 0)
            return load_once(cargo, i, error);
    if (count >= 0)
        fail(error, ERROR_UNSUPPORTED,
             "this bundle has no %s plugin; 'meshbw list' names the transports", name);
    return nullptr;
}
