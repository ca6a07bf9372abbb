/* The tests. A test is a row of data; one runner serves them all. */
#ifndef MESHBW_CATALOG_H
#define MESHBW_CATALOG_H

#include "transports/plugin.h"

enum { ENGINE_NAME_BYTES = 16 };

enum pattern {
    PATTERN_MESH,   /* every ordered pair, each as if alone */
    PATTERN_DUPLEX, /* every pair, both ways at once */
    PATTERN_EACH,   /* every endpoint, within itself */
    PATTERN_SUITE,  /* stands for several tests */

    /* The loaded ones, which docs/patterns.md describes. First those within endpoints. */
    PATTERN_ALL_EACH,
    PATTERN_EACH_IN_TURN, /* one endpoint of each host at a time */
    PATTERN_FAN_IN,
    PATTERN_FAN_OUT,
    PATTERN_ALL_TO_ALL,
    PATTERN_BISECT,
    PATTERN_BISECT_RANDOM,
    PATTERN_RING,
    PATTERN_RING_RANDOM,
    PATTERN_PERMUTATION,
    PATTERN_INCAST,
    PATTERN_RACK_TO_RACK,
    PATTERN_DEVICE_TO_RACK,
    PATTERN_FILE,
    PATTERN_PROBES, /* random pairs, during a random bisection */
};

static inline bool pattern_is_loaded(enum pattern pattern)
{
    return pattern >= PATTERN_ALL_EACH;
}

/* Of a latency under load. The catalog has a row for each, in this order. */
enum statistic { STATISTIC_MEDIAN, STATISTIC_P99, STATISTIC_MAXIMUM };
enum { STATISTIC_COUNT = STATISTIC_MAXIMUM + 1 };

enum quantity { QUANTITY_WRITE, QUANTITY_READ, QUANTITY_LATENCY };

struct test_kind {
    const char *name;
    enum pattern pattern;
    enum span span;
    enum quantity quantity;
    const char *summary;
    bool host_source, host_destination; /* as in struct flow */
    bool named_only;                    /* never among the default tests */
    const char *load; /* the kind of flow that runs beside its own, and has no cell; or NULL */
    enum statistic statistic;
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
/* NULL if it has none. */
const struct test_kind *catalog_load_of(const struct test_kind *kind);
/* Its cells come from the measurement of an earlier row. */
static inline bool catalog_is_tail(const struct test_kind *kind)
{
    return kind->statistic != STATISTIC_MEDIAN;
}
/* The caller frees it. */
char *catalog_name(const struct test *test);

#endif
