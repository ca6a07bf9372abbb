/* Choosing each pair's transport, and sorting the paths into classes. */
#ifndef MESHBW_PATHS_H
#define MESHBW_PATHS_H

#include "bench/fleet.h"
#include "bench/schedule.h"

enum { SPAN_COUNT = SPAN_DEVICE_TO_HOST + 1, NO_TRANSPORT = -1 };

struct path_class {
    enum span span;
    int transport; /* index into the fleet's, or NO_TRANSPORT for pairs that nothing joins */
    const char *name;
    bool through_host, cached;
    bool uses_device; /* the transport moves device memory */
    size_t pair_count;
    struct error why_none; /* with NO_TRANSPORT */
};

struct paths {
    struct path_map maps[SPAN_COUNT]; /* those that were built have class_of */
    int class_count;
    struct path_class classes[MAX_CLASSES];
    json_t *resources;   /* array, by id */
    void *resource_tree; /* for tsearch() */
};

/* Builds a span's map, unless that was done. What a user should know becomes a note of the run. */
bool paths_build(struct paths *paths, enum span span, struct fleet *fleet, struct run *run,
                 struct error *error);
/* Called once. The run then owns the arrays of the map between peers, which stays usable. */
void paths_hand_over(struct paths *paths, const struct fleet *fleet, struct run *run);
/* Frees all that was not handed over. */
void paths_free(struct paths *paths);

#endif
