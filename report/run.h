/* The model of a run. Running out of memory ends the process, with a message. */
#ifndef MESHBW_RUN_H
#define MESHBW_RUN_H

#include <jansson.h>
#include <stddef.h>
#include <stdint.h>

#include "report/pairs.h"

enum { RUN_FORMAT_VERSION = 1, RUN_MOST_TESTS = 1024, RUN_MOST_TURNS = UINT16_MAX };
enum { CELL_LABEL_BITS = 29 };

enum cell_status {
    CELL_ABSENT, /* the test has no such cell, as on a mesh's diagonal */
    CELL_OK,
    CELL_TIMEOUT,
    CELL_UNREACHABLE,
    CELL_CORRUPT,
    CELL_FAILED,
    CELL_UNSUPPORTED,
    CELL_NOT_RUN,
};
enum { CELL_STATUS_COUNT = CELL_NOT_RUN + 1 };

enum unit { UNIT_GBPS, UNIT_MICROSECONDS };

/* What many cells have in common. No string is NULL. */
struct cell_label {
    const char *transport, *path, *detail;
    uint64_t bytes;
};

/* Twelve bytes, so that a default run of the largest mesh, on two engines, fits in 2 GiB. */
struct cell {
    float value, uncertainty;         /* only when CELL_OK; an unknown uncertainty is NAN */
    uint32_t label : CELL_LABEL_BITS; /* from run_label(); 0 is the empty label */
    uint32_t status : 3;              /* enum cell_status */
};
static_assert(CELL_STATUS_COUNT <= 1 << 3, "a status fits");

struct run_endpoint {
    char *host;    /* differs between hosts, even where their host names do not */
    char *device;  /* "gpu2", or "mem0" for a rank's host memory */
    json_t *about; /* an object: identity, versions and settings, merged into its run.json entry */
};

struct run_test {
    char *name;
    enum unit unit;
    bool within_endpoint; /* one cell for each endpoint, with src == dst; else for each pair */
    struct cell *cells;   /* use run_cell(); they start as CELL_NOT_RUN */
    /* Only in a loaded test, else NULL: beside each cell its turn, from 1, or 0 if it is absent. */
    uint16_t *turns;
    json_t *parameters; /* an object, stored as it is */
    double seconds;
    uint32_t rounds;   /* of the first pass */
    uint32_t rechecks; /* cells measured again alone */
};

/* The planned path of every pair of endpoints. */
struct run_paths {
    json_t *classes;   /* array of {"transport", "class"}, and more: see docs/files.md */
    json_t *resources; /* array of {"host", "name"} */
    /* By the pair's number. All three are NULL when no test joins two endpoints. */
    int8_t *class_of;         /* -1 for no path */
    uint32_t *first_resource; /* one more entry than pairs: pair p uses [first[p], first[p + 1]) */
    uint32_t *resource_ids;
};

struct label_table;

/* Owns everything that it points to. */
struct run {
    bool complete;
    json_t *about;   /* an object, merged into the top of run.json: version, start, command, ... */
    json_t *notes;   /* array of strings that the user should read */
    json_t *verdict; /* from the last verdict_judge(); NULL before that */
    uint32_t endpoint_count;
    struct run_endpoint *endpoints;
    struct pair_set pairs; /* a full mesh, until run_add_pairs() */
    uint32_t test_count;
    struct run_test **tests;
    struct run_paths paths;
    struct label_table *labels;
};

/* Endpoints start with NULL names and an empty `about`. */
struct run *run_new(uint32_t endpoint_count);
void run_free(struct run *run);
struct run_test *run_add_test(struct run *run, const char *name, enum unit unit,
                              bool within_endpoint);
/* Likewise, but takes over an array of run_cell_count() cells. */
struct run_test *run_adopt_test(struct run *run, const char *name, enum unit unit,
                                bool within_endpoint, struct cell *cells);
/* Makes the test a loaded one, if it is not, and puts the cell of this index in a turn. */
void run_set_turn(const struct run *run, struct run_test *test, size_t index, uint16_t turn);
/* NULL if the run has no test of this name, in any letter case. */
struct run_test *run_find_test(const struct run *run, const char *name);
/*
 * Lists these pairs, both ways. The first call, which ends the full mesh, comes before any test or
 * path. Existing tests get the new cells as CELL_ABSENT, new pairs have no path, and every pair's
 * number and cell's address changes.
 */
void run_add_pairs(struct run *run, const struct pair *pairs, size_t count);
/* NULL where a within-endpoint test, or a run with listed pairs, has no such cell. */
struct cell *run_cell(const struct run *run, const struct run_test *test, uint32_t src,
                      uint32_t dst);
/* Copies the strings. Equal labels get equal numbers, in constant time. */
uint32_t run_label(struct run *run, const struct cell_label *label);
const struct cell_label *run_label_at(const struct run *run, uint32_t number);
uint32_t run_label_count(const struct run *run);
/* A test's cells lie in one array, by the pair's number or the endpoint, absent ones included. */
size_t run_cell_count(const struct run *run, const struct run_test *test);
struct pair run_cell_pair(const struct run *run, const struct run_test *test, size_t index);
/* "host device", for messages. The caller frees it. */
char *run_endpoint_name(const struct run *run, uint32_t endpoint);
/* Adds a note, unless the run already has the same one. */
__attribute__((format(printf, 2, 3))) void run_note(struct run *run, const char *format, ...);

/* Its cells are flows, and those of one turn ran at once: they are not what a pair gets alone. */
static inline bool test_is_loaded(const struct run_test *test)
{
    return test->turns;
}

/* As the files spell them. */
const char *cell_status_name(enum cell_status status);
/* In any letter case. CELL_ABSENT if the first `length` bytes name no status. */
enum cell_status cell_status_named(const char *name, size_t length);
const char *unit_name(enum unit unit);
/* Whether the cell was tried and went wrong, unlike one that is unsupported or not run. */
bool cell_status_is_fault(enum cell_status status);

/* What an incomplete run's run.json keeps of a cell: a figure or a fault is in cells.csv alone. */
static inline struct cell cell_without_result(struct cell cell)
{
    bool has_result = cell.status == CELL_OK || cell_status_is_fault(cell.status);
    return has_result ? (struct cell){.status = CELL_NOT_RUN} : cell;
}

/* A JSON string from outside text, which need not be UTF-8. Never NULL. */
json_t *run_text(const char *text);

#endif
