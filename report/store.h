/* A run's folder. Every failure leaves its cause and the fix in `why`. */
#ifndef MESHBW_STORE_H
#define MESHBW_STORE_H

#include "report/run.h"
#include "report/why.h"

/* It holds the folder's lock, where the file system has locks. */
struct store;

/* Whether store_create() could use this folder. Changes nothing. */
bool store_usable(const char *folder, char why[WHY_BYTES]);
/*
 * Claims the folder, or a new dated one when it is NULL, and writes run.json and the header of
 * cells.csv. Never overwrites a run, even one that starts at the same moment.
 */
struct store *store_create(const char *folder, const struct run *run, char why[WHY_BYTES]);
/*
 * Loads the folder's run, which may be complete, as run_load() does. The caller frees `*out`.
 * Nothing on disk changes until the first write. Refuses a run that is still going.
 */
struct store *store_resume(const char *folder, struct run **out, char why[WHY_BYTES]);
const char *store_folder(const struct store *store);
/* Appends these cells to cells.csv, in time that depends on `count` alone. */
bool store_append(struct store *store, const struct run *run, const struct run_test *test,
                  const struct pair *pairs, size_t count, char why[WHY_BYTES]);
/*
 * Syncs cells.csv, then atomically replaces run.json, as incomplete whatever the run says. This
 * keeps notes, parameters, pairs and which cells exist. A cell's result is kept only by appending.
 */
bool store_checkpoint(struct store *store, const struct run *run, char why[WHY_BYTES]);
/*
 * Atomically replaces cells.csv, with one row for each cell, then the lists of hosts, then
 * run.json, then report.html, from a run that has been judged. Adds a note to it if a list must
 * leave a host out, or if the page alone cannot be written. Frees the store.
 */
bool store_finish(struct store *store, struct run *run, char why[WHY_BYTES]);
/* Frees the store, and writes nothing. */
void store_close(struct store *store);

#endif
