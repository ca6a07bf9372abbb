/* One test's cells as a page holds them: a shade for each, and figures for as many as fit. */
#ifndef MESHBW_HTML_MAP_H
#define MESHBW_HTML_MAP_H

#include "report/html/axis.h"
#include "report/html/shades.h"

/* A cell beside what it is held to: its like, or the same cell of an earlier run. */
struct reading {
    enum look look;
    float reference; /* 0 where there is none */
    float loss;      /* as for shade_of() */
    float plotted;   /* in the histogram; only for a usual, better or worse cell */
    uint8_t cohort;
};

struct map_source {
    const struct run *run;
    const struct run_test *test;
    const struct axis *axis;
    /* Called for cells that are not absent. */
    struct reading (*read)(const struct map_source *source, size_t index, struct pair pair);
    const void *context;
};

/* The fewest endpoints along a tile's side with which the shades of all tests fit in `bytes`. */
uint32_t map_choose_pool(const struct run *run, size_t bytes);
/* About what this test's shades take. */
size_t map_shade_bytes(const struct run *run, const struct run_test *test, uint32_t pool);
/*
 * A tile is `pool` by `pool` cells, and shows the worst. Beside the shades, it spends about
 * `spare_bytes`. page/cells.js reads the result.
 */
json_t *map_json(const struct map_source *source, uint32_t pool, size_t spare_bytes);

#endif
