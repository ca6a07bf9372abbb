/* Every host of a judged run, with the verdict's list that has it. */
#ifndef MESHBW_EXPORT_HOSTS_H
#define MESHBW_EXPORT_HOSTS_H

#include "report/run.h"

/* A new object: for each host's name, "good", "drain" or "neither". */
json_t *export_host_lists(const struct run *run);

#endif
