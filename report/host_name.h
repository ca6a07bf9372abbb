/* The spellings of one host's name. */
#ifndef MESHBW_HOST_NAME_H
#define MESHBW_HOST_NAME_H

#include <ctype.h>
#include <string.h>

#include "report/alloc.h"

/* In lower case, to look a name up by. The caller frees it. */
static inline char *fold_name(const char *name)
{
    char *folded = copy_text(name);
    for (char *next = folded; *next; next++)
        *next = (char)tolower((unsigned char)*next);
    return folded;
}

/* Without its domain. An IPv4 address has none. */
static inline size_t short_host_length(const char *name)
{
    bool is_address = !name[strspn(name, "0123456789.")];
    return is_address ? strlen(name) : strcspn(name, ".");
}

#endif
