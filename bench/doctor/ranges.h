/* Folding names into Slurm's ranges. */
#ifndef MESHBW_DOCTOR_RANGES_H
#define MESHBW_DOCTOR_RANGES_H

#include <jansson.h>

/* An object's keys, as in "login,n[01-16,20]". The caller frees the text. */
char *ranges_fold(json_t *names);

#endif
