/* Which GPUs and pairs nvbandwidth would measure, and how it would number them. */
#ifndef MESHBW_NVBANDWIDTH_GPUS_H
#define MESHBW_NVBANDWIDTH_GPUS_H

#include "bench/fleet.h"
#include "bench/nvbandwidth/arguments.h"
#include "report/nvbandwidth/tests.h"

/* The GPU that one rank, or one column of a single process, stands for. */
struct seat {
    const struct survey *survey;
    int index; /* among its devices */
};

struct gpus {
    bool multinode; /* one for each rank; else all that rank 0 sees, in CUDA's order */
    uint32_t count;
    struct seat *seats;
    uint32_t *endpoints; /* by nvbandwidth's number, once placed */
    long pair_count;     /* of a square's cells, or EVERY_PAIR */
    bool has_pair;
    uint32_t pair[2]; /* the only two with cells in a square */
};

/* From the fleet's surveys. Free `out` even after a failure. */
bool gpus_seat(const struct fleet *fleet, const struct arguments *arguments, bool multinode,
               struct gpus *out, struct error *error);
/* Makes them the fleet's only endpoints. The seats are then out of date. */
bool gpus_place(struct gpus *gpus, struct fleet *fleet, struct error *error);
/* Whether a square has this cell. */
bool gpus_choose(const struct gpus *gpus, uint32_t row, uint32_t column);
/* Keeps the run to the chosen cells and their ways back, unless that is all or none of them. */
void gpus_list_pairs(const struct gpus *gpus, struct run *run);
/* "NVIDIA GB200 (00000008:01:00)", safe to print. The caller frees it. */
char *seat_model(struct seat seat);
void gpus_free(struct gpus *gpus);

static inline struct pair gpus_endpoints(const struct gpus *gpus, struct pair numbers)
{
    return (struct pair){gpus->endpoints[numbers.src], gpus->endpoints[numbers.dst]};
}

static inline bool gpus_is_square(enum nvbandwidth_layout layout)
{
    return layout == LAYOUT_ROW_SENDS || layout == LAYOUT_ROW_RECEIVES;
}

#endif
