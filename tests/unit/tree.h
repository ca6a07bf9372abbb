/* A made-up sysfs tree, in a temporary folder that is the working directory meanwhile. */
#ifndef MESHBW_TESTS_UNIT_TREE_H
#define MESHBW_TESTS_UNIT_TREE_H

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/unit/unit.h"

static inline int tree_enter(void **state)
{
    *state = strdup(P_tmpdir "/meshbw-tree-XXXXXX");
    return *state && mkdtemp(*state) ? chdir(*state) : -1;
}

static inline int tree_remove_entry(const char *path, const struct stat *file, int type,
                                    struct FTW *walk)
{
    (void)file, (void)type, (void)walk;
    return remove(path);
}

static inline int tree_leave(void **state)
{
    int status = chdir("/") || nftw(*state, tree_remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    free(*state);
    return status;
}

/* Writes FOLDER/NAME, and makes the folders that it needs. */
static inline void tree_put(const char *folder, const char *name, const char *line)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    for (char *slash = path; (slash = strchr(slash, '/')); *slash++ = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    FILE *file = fopen(path, "we");
    assert_non_null(file);
    fprintf(file, "%s\n", line);
    fclose(file);
}

#define TREE_TEST(name) cmocka_unit_test_setup_teardown(name, tree_enter, tree_leave)

#endif
