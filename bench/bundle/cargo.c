#include "bench/bundle/cargo.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

/* After each object comes a line of this length: "meshbw-cargo KIND NAME BYTES", and spaces. */
enum { LABEL_BYTES = 128 };

static int open_bundle(struct error *error)
{
    int bundle = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
    if (bundle < 0)
        fail(error, ERROR_UNSUPPORTED,
             "cannot read its own file, /proc/self/exe (%m); it needs /proc, and read permission");
    return bundle;
}

static bool read_label(int bundle, off_t end, struct cargo *out)
{
    char label[LABEL_BYTES + 1] = "", bytes[16];
    if (pread(bundle, label, LABEL_BYTES, end - LABEL_BYTES) != LABEL_BYTES ||
        sscanf(label, "meshbw-cargo %15s %63s %15[0-9]", out->kind, out->name, bytes) != 3)
        return false;
    out->bytes = strtol(bytes, nullptr, 10);
    out->offset = end - LABEL_BYTES - out->bytes;
    return out->offset > 0;
}

int cargo_list(struct cargo out[MAX_CARGO], struct error *error)
{
    int bundle = open_bundle(error), first = MAX_CARGO;
    if (bundle < 0)
        return -1;
    for (off_t end = lseek(bundle, 0, SEEK_END); first && read_label(bundle, end, &out[first - 1]);)
        end = out[--first].offset;
    close(bundle);
    memmove(out, out + first, (MAX_CARGO - first) * sizeof *out);
    return MAX_CARGO - first;
}

/* Returns a descriptor, or -1. */
static int copy_to_memory(const struct cargo *cargo, struct error *error)
{
    int bundle = open_bundle(error);
    if (bundle < 0)
        return -1;
    int copy = memfd_create(cargo->name, MFD_CLOEXEC);
    off_t next = cargo->offset, end = next + cargo->bytes;
    while (copy >= 0 && next < end && sendfile(copy, bundle, &next, end - next) > 0)
        continue;
    if (next < end) {
        fail(error, ERROR_UNSUPPORTED,
             "cannot copy %s into memory (%m); that needs memfd_create, and a 'ulimit -f' of %ld "
             "KiB",
             cargo->name, (long)(cargo->bytes / 1024 + 1));
        if (copy >= 0)
            close(copy);
        copy = -1;
    }
    close(bundle);
    return copy;
}

/*
 * dlopen() takes a path that it has seen before for the same object, and descriptors are used
 * again. So each object spells its offset into the path, as "./" and ".//" for its bits.
 */
static void name_descriptor(int descriptor, off_t offset, char *path)
{
    path = stpcpy(path, "/proc/self/fd/");
    for (; offset; offset /= 2)
        path = stpcpy(path, offset % 2 ? ".//" : "./");
    sprintf(path, "%d", descriptor);
}

void *cargo_load(const struct cargo *cargo, int flags, struct error *error)
{
    int copy = copy_to_memory(cargo, error);
    if (copy < 0)
        return nullptr;
    char path[256];
    name_descriptor(copy, cargo->offset, path);
    void *library = dlopen(path, flags);
    close(copy);
    if (library)
        return library;

    const char *why = dlerror(), *place = strstr(why, path);
    if (place)
        fail(error, ERROR_UNSUPPORTED, "%.*s%s%s", (int)(place - why), why, cargo->name,
             place + strlen(path));
    else
        fail(error, ERROR_UNSUPPORTED, "%s", why);
    return nullptr;
}
