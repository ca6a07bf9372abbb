/* The steps from rows to cells, which an incomplete run and a cells.csv alone share. */
#ifndef MESHBW_CELLS_LOADER_H
#define MESHBW_CELLS_LOADER_H

#include "report/cells_csv.h"

/* A row whose test or pair the run does not have yet. */
struct held_row {
    struct cell cell;
    uint32_t line;
    uint16_t src, dst, test, turn;
};

struct named_test {
    char *name;
    enum unit unit;
    struct run_test *test; /* NULL until the run has it */
    bool joins_endpoints;
    int64_t last_place; /* of its last row, in the order of src and dst */
};

struct loader {
    struct cells_reader reader;
    struct run *run;
    bool is_alone; /* the run has no endpoints until the rows are read */
    struct run_endpoint *endpoints;
    uint32_t endpoint_count;
    struct named_test tests[RUN_MOST_TESTS];
    uint32_t test_count, last_test;
    struct held_row *rows;
    size_t row_count, row_capacity;
    bool has_not_run, is_shuffled;
    const struct held_row *repeated; /* the first row for a cell that had one */
    char *why;
};

struct loader *loader_new(struct run *run, bool is_alone, char why[WHY_BYTES]);
void loader_free(struct loader *loader);
/* Takes `lines` over. A row goes straight to its cell, or is held if the run has no such cell. */
bool loader_take_rows(struct loader *loader, struct lines *lines);
/* Adds the held rows' pairs to the run's list. */
void loader_list_pairs(struct loader *loader);
/* Adds the tests that the run lacks, and moves the held rows to their cells. */
bool loader_place_rows(struct loader *loader);
/* Makes absent cells that should have had a row CELL_NOT_RUN, and counts them. */
size_t loader_mark_missing(const struct run *run, struct run_test *test);

#endif
