/* From a test's cells to nvbandwidth's matrices, and to what it would have stopped for. */
#ifndef MESHBW_NVBANDWIDTH_FIGURES_H
#define MESHBW_NVBANDWIDTH_FIGURES_H

#include "bench/nvbandwidth/gpus.h"
#include "bench/nvbandwidth/testcases.h"
#include "bench/session.h"

enum { MOST_MATRICES = 3, TITLE_BYTES = 128 };

struct matrix {
    char key[NVBANDWIDTH_NAME_BYTES], title[TITLE_BYTES];
    uint32_t rows, columns;
    double *values; /* row after row, in GB/s or ns. NAN is N/A, and 0 a cell that failed. */
};

struct figures {
    struct nvbandwidth_test facts;
    int matrix_count;
    struct matrix matrices[MOST_MATRICES];
    json_t *failures; /* a line for each GPU to blame */
};

struct totals {
    double sum, least, most, mean;
};

/* Why no cell of the session's test of this number is offered here; NULL if one is. */
const char *figures_waiver(const struct session *session, int test);
struct figures figures_of(const struct testcase *testcase, const struct session *session, int test,
                          const struct gpus *gpus);
struct totals figures_total(const struct matrix *matrix);
void figures_free(struct figures *figures);

#endif
