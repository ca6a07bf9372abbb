/* A verdict as JUnit XML, for a CI system. */
#ifndef MESHBW_EXPORT_JUNIT_H
#define MESHBW_EXPORT_JUNIT_H

#include "report/run.h"

/* The run is judged. Errors are left in the stream. */
void export_junit(FILE *out, const struct run *run);

#endif
