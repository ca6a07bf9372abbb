/*
 * How far the cells of one cohort moved together: as a fabric, by host and by endpoint. A shift
 * that is lost in one cell's noise stands out in many.
 */
#ifndef MESHBW_COMPARE_SHIFTS_H
#define MESHBW_COMPARE_SHIFTS_H

#include "report/verdict/parts.h"

/* Losses are ln(before / after), negated for latency. This spans the baselines', and 0. */
struct band {
    float low, high;
};

/* One cell that both runs measured on the same path. */
struct delta {
    uint32_t number;   /* in the later run */
    uint16_t src, dst; /* MAX_ENDPOINTS fits */
    float loss;
    float sigma; /* its standard deviation */
    struct band band;
};

struct shift {
    float loss;   /* of its typical cells; NAN if it has none */
    float error;  /* a smaller loss may be chance */
    bool is_even; /* no more of its cells lag behind than noise explains */
    uint32_t cells;
    struct band band;
};

/* The sets of cells that a cell is in, the widest first. */
enum reach { REACH_FABRIC, REACH_HOST_OUT, REACH_OUT, REACH_HOST_IN, REACH_IN, REACH_COUNT };

struct shifts {
    const struct parts *parts;
    struct shift *items;
    size_t count;
};

/* Free `items`. */
struct shifts shifts_new(const struct parts *parts);
/* Sets all but the bands, from a loss or NAN for each delta. */
void shifts_measure(struct shifts *shifts, const struct delta *deltas, const float *losses,
                    size_t count);

static inline size_t shifts_index(const struct shifts *shifts, const struct delta *delta,
                                  enum reach reach)
{
    const struct parts *parts = shifts->parts;
    size_t way = reach >= REACH_HOST_IN, endpoint = way ? delta->dst : delta->src;
    if (reach == REACH_FABRIC)
        return 0;
    if (reach == REACH_OUT || reach == REACH_IN)
        return 1 + 2 * (parts->host_count + endpoint) + way;
    return 1 + 2 * (size_t)parts->host_of[endpoint] + way;
}

/* The standard deviations that noise rarely reaches in any of so many tries. */
double sigmas_for(size_t tries);
/* The standard deviation of the deltas' losses, which real changes hardly raise. */
double scatter_of_cells(const struct delta *deltas, const float *losses, size_t count);

void band_widen(struct band *band, double loss);
/* Whether a loss (sign 1) or gain (-1) lies beyond the baselines by `least` and half their spread.
 */
static inline bool band_is_left(struct band band, double change, int sign, double least)
{
    double beyond = change - (sign > 0 ? band.high : -band.low);
    return beyond > least && 2 * beyond > band.high - band.low;
}

#endif
