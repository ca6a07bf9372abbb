/* nvbandwidth's tests: meshbw's name for each, and which way the data in its matrix moves. */
#ifndef MESHBW_NVBANDWIDTH_TESTS_H
#define MESHBW_NVBANDWIDTH_TESTS_H

#include "report/run.h"

/* A release is N for v0.N, and v1.0 follows v0.11. */
enum { NVBANDWIDTH_NEWEST = 12, NVBANDWIDTH_NAME_BYTES = 96 };

/* From the source of each release. The arrows in its titles often point the other way. */
enum nvbandwidth_layout {
    LAYOUT_ROW_SENDS,    /* a square */
    LAYOUT_ROW_RECEIVES, /* a square */
    LAYOUT_BY_DEVICE,    /* one row, with a column for each GPU */
    LAYOUT_BISECTION,    /* one column; row i, labelled "i->j", is the data from j to i */
    LAYOUT_ONE_FIGURE,   /* for all the GPUs together */
};

struct nvbandwidth_test {
    /* The meshbw test with the same cells, engine included. Empty if there is none. */
    char ours[NVBANDWIDTH_NAME_BYTES];
    /* The meshbw test whose cells give its figures, even if it has more. Empty if none does. */
    char measured_by[NVBANDWIDTH_NAME_BYTES];
    /* A figure adds up the flows into its GPU, or out of it; with both, those of every GPU. */
    bool sums_in, sums_out;
    char engine[4]; /* "ce", "sm" or "tma" */
    enum nvbandwidth_layout layout;
    enum unit unit; /* nvbandwidth prints a latency in nanoseconds */
    bool multinode; /* its ids are ranks, not one host's devices */
    bool with_host; /* between a GPU and host memory */
    /* Three squares: one laid out as `layout` says, the way back of each cell, and their sum. */
    bool has_three;
    bool is_sum;       /* one square, of the sum of both ways */
    bool counts_twice; /* each byte, as read and as written */
};

/* False for a name that no release has. */
bool nvbandwidth_test_find(const char *name, int release, struct nvbandwidth_test *out);
/* The way that a cell's data moves, among `count` GPUs. Within one, src and dst are equal. */
struct pair nvbandwidth_pair(enum nvbandwidth_layout layout, uint32_t count, uint32_t row,
                             uint32_t column);

#endif
