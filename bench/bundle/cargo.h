/*
 * The shared objects that scripts/bundle appends to the loader. They are loaded from memory, so a
 * node needs no folder that is both writable and executable.
 */
#ifndef MESHBW_BUNDLE_CARGO_H
#define MESHBW_BUNDLE_CARGO_H

#include <sys/types.h>

#include "transports/plugin.h"

enum { MAX_CARGO = 64 };

struct cargo {
    char kind[16];       /* "library", "program", "plugin", or "part": a plugin's own library */
    char name[64];       /* a part has its plugin's */
    off_t offset, bytes; /* in the running program's file */
};

/* In the order that they were appended. Returns how many, or -1. */
int cargo_list(struct cargo out[MAX_CARGO], struct error *error);
/* dlopen(), with these flags. Each call that succeeds loads another copy. */
void *cargo_load(const struct cargo *cargo, int flags, struct error *error);

#endif
