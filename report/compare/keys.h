/* Tables of the keys that a comparison treats apart. */
#ifndef MESHBW_COMPARE_KEYS_H
#define MESHBW_COMPARE_KEYS_H

#include <string.h>

static inline bool is_among(const char *key, const char *const *keys, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!strcmp(key, keys[i]))
            return true;
    return false;
}

/* `table` is an array, not a pointer. */
#define IS_AMONG(key, table) is_among(key, table, sizeof(table) / sizeof *(table))

#endif
