/* Reading the kernel's one-line files. */
#ifndef MESHBW_SYSFS_H
#define MESHBW_SYSFS_H

#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The first line of FOLDER/NAME. False, and empty, if it cannot be read. */
static inline bool sysfs_text(const char *folder, const char *name, char *out, int size)
{
    char path[PATH_MAX];
    FILE *file = nullptr;
    if (snprintf(path, sizeof path, "%s/%s", folder, name) < (int)sizeof path)
        file = fopen(path, "re");
    bool read = file && fgets(out, size, file);
    out[read ? strcspn(out, "\n") : 0] = '\0';
    if (file)
        fclose(file);
    return read;
}

/* The number that starts the file, as in "16.0 GT/s PCIe"; -1 if there is none. */
static inline double sysfs_number(const char *folder, const char *name)
{
    char text[64], *end;
    sysfs_text(folder, name, text, sizeof text);
    double number = strtod(text, &end);
    return end == text ? -1 : number;
}

static inline bool sysfs_has(const char *folder, const char *name)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return access(path, F_OK) == 0;
}

/* The caller frees the result with globfree(). */
static inline glob_t sysfs_find(const char *folder, const char *pattern)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, pattern);
    glob_t found = {0};
    glob(path, 0, nullptr, &found);
    return found;
}

#endif
