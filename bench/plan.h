/* What a run will do: its tests, their paths and the buffers that they need. */
#ifndef MESHBW_PLAN_H
#define MESHBW_PLAN_H

#include "bench/paths.h"

/* Of the host buffers with which a device's failed flow is tried again. */
enum { HOST_TWIN_BYTES = 64 << 10 };

struct plan {
    struct test_list tests; /* each with its engine, and none twice */
    struct paths paths;
    uint64_t capacity[MAX_CLASSES]; /* bytes: the largest message and working set of each class */
    struct attach_order buffers;
    uint32_t *core_of; /* for schedule_rules */
};

/* The plan starts zeroed, but for its classes. Refuses a run that cannot work. Free the plan even
 * after a failure. */
bool plan_build(struct plan *plan, struct fleet *fleet, struct run *run, struct error *error);
/* Adds a test, whose span's paths are built, once for each engine. False if it cannot run here. */
bool plan_add_test(struct plan *plan, const struct fleet *fleet, const struct test *asked,
                   struct error *error);
/* Refuses buffers that the hosts have no room for. */
bool plan_check_memory(const struct plan *plan, const struct fleet *fleet, struct error *error);
/* The rules of a test's first pass. */
struct schedule_rules plan_rules(const struct plan *plan, const struct fleet *fleet,
                                 const struct test *test);
/* 0 for a loaded test, whose turns are drawn later. */
size_t plan_round_count(const struct plan *plan, const struct fleet *fleet,
                        const struct test *test);
/* The index of an engine in a transport's list: 0 if it has no list, -1 if it lacks this one. */
int plan_engine(const struct transport_ops *ops, const char *engine);
/* For --dry-run. */
void plan_print(FILE *out, const struct plan *plan, const struct fleet *fleet,
                const struct run *run);
void plan_free(struct plan *plan);

#endif
