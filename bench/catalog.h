/* The tests. A test is a row of data; one runner serves them all. */
#ifndef MESHBW_CATALOG_H
#define MESHBW_CATALOG_H

#include "transports/plugin.h"

enum { ENGINE_NAME_BYTES = 16 };

enum pattern {
    PATTERN_MESH,   /* every ordered pair, each as if alone */
    PATTERN_DUPLEX, /* every pair, both ways at once */
    PATTERN_EACH,   /* every endpoint, within itself */
};

enum quantity { QUANTITY_WRITE, QUANTITY_READ, QUANTITY_LATENCY };

struct test_kind {
    const char *name;
    enum pattern pattern;
    enum span span;
    enum quantity quantity;
    const char *summary;
    bool host_source, host_destination; /* as in struct flow */
};

struct test {
    const struct test_kind *kind;
    char engine[ENGINE_NAME_BYTES]; /* empty: every engine when asked for, none when run */
};

/* Ends with a row whose name is NULL. */
extern const struct test_kind test_kinds[];

/* Takes our names, with or without an engine, and nvbandwidth's. Engines are not checked. */
bool catalog_find(const char *name, struct test *out);
bool catalog_is_default(const struct test_kind *kind, int endpoint_count);
/* The caller frees it. */
char *catalog_name(const struct test *test);

#endif
