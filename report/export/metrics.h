/* Prometheus's text format, version 0.0.4. */
#ifndef MESHBW_EXPORT_METRICS_H
#define MESHBW_EXPORT_METRICS_H

#include <stdio.h>

/* A gauge. Its HELP and TYPE come before its first sample, so it must be written in one go. */
struct metric {
    FILE *out;
    const char *name, *help;
    size_t samples;
};

/* After the value come names and values of labels, and then NULL. An empty label is left out. */
__attribute__((sentinel)) void metric_sample(struct metric *metric, double value, ...);

#endif
