/* What the plugin says of a GPU, shown and held against what the GPU does. */
#ifndef MESHBW_TESTS_GPU_INSPECTION_H
#define MESHBW_TESTS_GPU_INSPECTION_H

#include "transports/plugin.h"

void inspection_print(const struct inspection *inspection);

/* One check, of `rate` GB/s with messages of `bytes`. */
void inspection_judge(const struct inspection *inspection, const char *path, const char *engine,
                      size_t bytes, double rate);

#endif
