/* A run's folder. Every failure leaves its cause and the fix in `why`. */
#ifndef MESHBW_STORE_H
#define MESHBW_STORE_H

#include "report/run.h"
#include "report/why.h"

/* Runs given to it have been judged. */
struct store;

/* Whether store_create() could use this folder. Changes nothing. */
bool store_usable(const char *folder, char why[WHY_BYTES]);
/*
 * Claims the folder, or a new dated one when it is NULL, and writes run.json and the header of
 * cells.csv. Never overwrites a run, even one that starts at the same moment.
 */
struct store *store_create(const char *folder, const struct run *run, char why[WHY_BYTES]);
const char *store_folder(const struct store *store);
/* Appends these cells to cells.csv, in time that depends on `count` alone. */
bool store_append(struct store *store, const struct run *run, const struct run_test *test,
                  const struct pair *pairs, size_t count, char why[WHY_BYTES]);
/* Atomically replaces cells.csv, with one row for each cell, then run.json. Frees the store. */
bool store_finish(struct store *store, const struct run *run, char why[WHY_BYTES]);

#endif
