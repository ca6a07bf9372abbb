/* Choosing each pair's transport, and sorting the paths into classes. */
#ifndef MESHBW_PATHS_H
#define MESHBW_PATHS_H

#include "bench/fleet.h"
#include "bench/schedule.h"

enum { SPAN_COUNT = SPAN_DEVICE_TO_HOST + 1 };

struct path_class {
    enum span span;
    int transport; /* index into the fleet's, or NO_TRANSPORT for pairs that nothing joins */
    const char *name;
    int offered; /* a better transport that the hardware offers, or NO_TRANSPORT */
    bool through_host, cached, optional;
    unsigned named_engines;
    bool uses_device;   /* the transport moves device memory */
    bool has_host_twin; /* and could move host memory the same way, to show what is broken */
    size_t pair_count;
    struct error why; /* there is no transport, or not the one offered */
};

struct paths {
    struct path_map maps[SPAN_COUNT]; /* those that were built have class_of */
    int class_count;
    struct path_class classes[MAX_CLASSES];
    bool noted[MAX_PLUGINS]; /* the user knows why the transport leaves some pairs */
    json_t *resources;       /* array, by id */
    void *resource_tree;     /* for tsearch() */
};

/* Builds a span's map, unless that was done. What a user should know becomes a note of the run. */
bool paths_build(struct paths *paths, enum span span, struct fleet *fleet, struct run *run,
                 struct error *error);
/* The class that a pair has, or would have. -1 for one that is new, unless `add`. */
bool paths_classify(struct paths *paths, struct fleet *fleet, struct run *run, struct pair pair,
                    bool add, int *out, struct error *error);
/* Gives the run the classes, and the arrays of the map between peers, which stays usable. */
void paths_hand_over(struct paths *paths, const struct fleet *fleet, struct run *run);
/* Adds pairs of known classes to a run with listed pairs, after the hand-over. */
void paths_add_pairs(struct paths *paths, struct fleet *fleet, struct run *run,
                     const struct pair *pairs, size_t count);
/* Frees all that was not handed over. */
void paths_free(struct paths *paths);

#endif
