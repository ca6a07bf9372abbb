/* A run as Prometheus's gauges, as for node_exporter's textfile collector. */
#ifndef MESHBW_EXPORT_PROMETHEUS_H
#define MESHBW_EXPORT_PROMETHEUS_H

#include "report/run.h"

/* The run is judged. Errors are left in the stream. */
void export_prometheus(FILE *out, const struct run *run);

#endif
