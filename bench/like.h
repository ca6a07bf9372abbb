/* --like: measuring as a stored run did, so that the two compare cell by cell. */
#ifndef MESHBW_LIKE_H
#define MESHBW_LIKE_H

#include "bench/runner.h"

/* With --like, loads session->like and takes the settings and tests that the user did not give. */
bool like_open(struct session *session, char why[WHY_BYTES]);
/* As first_pairs_choose(), but takes the stored run's pairs where it can. */
bool like_list_pairs(struct session *session, struct error *error);
/* Gives the classes that have no message size yet the one that they had. */
void like_set_sizes(struct runner *runner);

#endif
