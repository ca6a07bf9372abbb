/* An exam's result, for people and for scripts. */
#ifndef MESHBW_DOCTOR_PRINT_H
#define MESHBW_DOCTOR_PRINT_H

#include "bench/doctor/exam.h"

/* "n[1-17] gpu3 (detail)", or NULL for a problem of the whole job. The caller frees it. */
char *exam_places(const struct problem *problem);
/* As docs/doctor.md describes it. The caller owns it. */
json_t *exam_json(const struct exam *exam);
void exam_print(FILE *out, const struct exam *exam);
/* Prints what would spoil a run, and notes in `run` what that does not say itself. */
void exam_warn(FILE *out, const struct exam *exam, struct run *run);

#endif
