/* How the IPUs of a run are wired: as its cells declare, and as their latencies show. */
#ifndef MESHBW_VERDICT_POD_H
#define MESHBW_VERDICT_POD_H

#include "report/run.h"
#include "transports/ladder.h"

enum shape { SHAPE_UNKNOWN, SHAPE_MESH, SHAPE_TORUS };

/* What a bad cable does to the pairs that are routed over it. */
enum harm { HARM_CORRUPT, HARM_FAILURE, HARM_SLOWNESS };
enum { HARM_COUNT = HARM_SLOWNESS + 1 };

struct pod {
    struct ladder declared, routed;
    enum shape measured;
    /* By the pair's number, a bit for each harm: a finding about a cable accounts for it. */
    uint8_t *excused;
};

/* All that joins two neighbours: IPUs of one rack, or IPU-Machines of two. */
struct cable {
    struct pair ends; /* ascending; of an IPU-Machine, its first IPU */
    unsigned width;   /* IPUs at each end */
    bool is_gateway;
};

/* NULL unless the endpoints are IPUs. */
struct pod *pod_of(const struct run *run);
void pod_free(struct pod *pod);

/* Those that the routes use. The caller frees them. */
struct cable *pod_cables(const struct pod *pod, size_t *count);

/* One of a cable's 2 * width pairs of IPUs. The even ones start at its first end. */
static inline struct pair cable_pair(const struct cable *cable, unsigned index)
{
    struct pair pair = {cable->ends.src + index / 2, cable->ends.dst + index / 2};
    return index % 2 ? pair_reversed(pair) : pair;
}

static inline bool pod_joins_racks(const struct pod *pod, struct pair pair)
{
    return pair.src / pod->routed.size != pair.dst / pod->routed.size;
}

/* Whether it would join the ends of a rail. */
bool pod_closes_loop(const struct pod *pod, struct pair ends);

enum { POD_UNLIKE = UINT8_MAX };
/* Equal for pairs of one path that should perform alike, and less than POD_UNLIKE; or that. */
int pod_likeness(const struct pod *pod, struct pair pair);

#endif
