/* The folder in which the runner describes the cluster. It wrote it, so a bad file is a bug. */
#ifndef MESHBW_DOUBLE_DESCRIPTION_H
#define MESHBW_DOUBLE_DESCRIPTION_H

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { WORD_BYTES = 64 };

static inline const char *world_folder(void)
{
    const char *folder = getenv("MESHBW_DOUBLE_WORLD");
    return folder ? folder : "";
}

/* NULL outside the runner. `host` becomes that of this process. */
static inline FILE *open_description(const char *name, int *host)
{
    const char *text = getenv("MESHBW_DOUBLE_HOST");
    if (!text || !*world_folder())
        return nullptr;
    *host = (int)strtol(text, nullptr, 10);
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", world_folder(), name);
    return fopen(path, "re");
}

static inline void read_word(FILE *file, char out[WORD_BYTES])
{
    if (fscanf(file, "%63s", out) != 1)
        abort();
}

static inline double number(FILE *file)
{
    char word[WORD_BYTES];
    read_word(file, word);
    return strtod(word, nullptr);
}

/* Memory that every process of the cluster has. It starts zeroed, or as the runner wrote it. */
static inline void *map_shared(const char *name, size_t bytes)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", world_folder(), name);
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0)
        return nullptr;
    void *shared = MAP_FAILED;
    if (ftruncate(fd, (off_t)bytes) == 0)
        shared = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    return shared == MAP_FAILED ? nullptr : shared;
}

#endif
