/* The plugins of an install, found from the program's own place so that it can be moved. */
#include "bench/plugin_shelf.h"

#include <dirent.h>
#include <dlfcn.h>
#include <fnmatch.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

static void find_folder(char folder[PATH_MAX])
{
    char program[PATH_MAX] = "";
    if (readlink("/proc/self/exe", program, sizeof program - 1) < 0)
        program[0] = '\0';
    snprintf(folder, PATH_MAX, "%s/" PLUGIN_DIR, dirname(dirname(program)));
}

static int is_plugin(const struct dirent *entry)
{
    return fnmatch("*.so", entry->d_name, FNM_PERIOD) == 0;
}

int plugin_shelf_list(struct plugin_file out[MAX_PLUGINS])
{
    char folder[PATH_MAX];
    find_folder(folder);
    struct dirent **entries = nullptr;
    int found = scandir(folder, &entries, is_plugin, alphasort), count = 0;
    for (int i = 0; i < found; i++) {
        const char *name = entries[i]->d_name;
        if (count < MAX_PLUGINS)
            snprintf(out[count++].name, PLUGIN_NAME_BYTES, "%.*s",
                     (int)(strlen(name) - strlen(".so")), name);
        free(entries[i]);
    }
    free(entries);
    return count;
}

void *plugin_shelf_open(const char *name, struct error *error)
{
    char folder[PATH_MAX], file[PATH_MAX + PLUGIN_NAME_BYTES];
    find_folder(folder);
    snprintf(file, sizeof file, "%s/%s.so", folder, name);
    if (strchr(name, '/') || access(file, F_OK) != 0) {
        fail(error, ERROR_UNSUPPORTED,
             "there is no %s.so in %s; 'meshbw list' names the transports", name, folder);
        return nullptr;
    }
    void *library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        fail(error, ERROR_UNSUPPORTED, "%s", dlerror());
    return library;
}
