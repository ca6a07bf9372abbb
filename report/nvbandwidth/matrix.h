/* Makes a run's tests of a log's matrices. */
#ifndef MESHBW_NVBANDWIDTH_MATRIX_H
#define MESHBW_NVBANDWIDTH_MATRIX_H

#include "report/nvbandwidth/log.h"

struct matrix {
    const struct log_result *result;
    struct nvbandwidth_test test;
    uint32_t count, *ids; /* its GPUs, from gpus_find() */
    bool is_from_v10;     /* v0.10 or later */
};

/* After the run has all its endpoints. Counts the cells with a figure. False sets `why`. */
bool matrices_place(struct log *log, const struct matrix *matrices, size_t count, size_t *figures);

#endif
