/* Seeded, made-up runs with planted faults, for the verdict's tests and its benchmark. */
#ifndef MESHBW_TESTS_REPORT_MADE_UP_H
#define MESHBW_TESTS_REPORT_MADE_UP_H

#include "report/run.h"

/* Endpoints from `first` to `last`. */
struct range {
    uint32_t first, last;
};
#define ONLY(endpoint) ((struct range){endpoint, endpoint})
#define ANY ((struct range){0, UINT32_MAX})

/* Cells from `src` to `dst` run at this share of the rate, or get this status. */
struct plant {
    struct range src, dst;
    double factor;
    enum cell_status status;
    bool both_ways;
};

enum { MOST_PLANTS = 8 };

struct made_up {
    uint32_t endpoints;
    uint32_t per_host; /* 0 is 1 */
    uint32_t partners; /* 0 for a full mesh; else about so many, at random */
    bool product;      /* factors multiply, as on the CUDA double; else the least one holds */
    bool write_only;   /* else mesh_read and mesh_latency too */
    uint64_t seed;
    double scatter;     /* of a cell; 0 is 0.5% */
    double row_scatter; /* between healthy endpoints */
    double hiccups;     /* the share of cells that a busy core slows, by up to 15% */
    const char *path;   /* NULL is "nvlink" */
    struct plant plants[MOST_PLANTS];
};

/* Healthy cells are 400 GB/s and 1 us. */
struct run *made_up_run(const struct made_up *cluster);
/* From 0 up to 1. */
double made_up_random(uint64_t *state);
/*
 * Judges the run, and lists its findings of one severity in alphabetical order, as in
 * "slow endpoint tx 3; unreachable host both 4-7". The text lasts until the next call.
 */
const char *made_up_findings(struct run *run, const char *severity);
/* The same list, of any verdict. */
const char *made_up_list(const json_t *verdict, const char *severity);

#endif
