/* Comma-separated lists of names, as --nic gives. */
#ifndef MESHBW_NAMES_H
#define MESHBW_NAMES_H

#include <string.h>

static inline bool names_include(const char *names, const char *name)
{
    for (const char *at = names; *name && (at = strstr(at, name)); at++)
        if ((at == names || at[-1] == ',') && strcspn(at, ",") == strlen(name))
            return true;
    return false;
}

#endif
