/* nvbandwidth's formats. They write to standard output, in the order of these steps. */
#ifndef MESHBW_NVBANDWIDTH_OUTPUT_H
#define MESHBW_NVBANDWIDTH_OUTPUT_H

#include "bench/nvbandwidth/figures.h"

#define IMITATED_VERSION "v0.8"
#define BUILT_FROM "meshbw " MESHBW_VERSION

struct output {
    const struct format *format;
    const struct arguments *arguments;
    json_t *report; /* what the JSON format has gathered */
};

/* Texts are from outside, and not yet safe to print. `warning`, `waived` and `running` may be NULL.
 */
struct format {
    /* `mpi` is the library's version, and NULL in a job of one process. */
    void (*begin)(struct output *output, const char *mpi);
    void (*warning)(struct output *output, const char *text);
    void (*devices)(struct output *output, const struct gpus *gpus);
    /* Each testcase is unknown, waived, or running and then measured or broken. */
    void (*unknown)(struct output *output, const char *word, const char *why);
    void (*waived)(struct output *output, const struct testcase *testcase, const char *why);
    void (*running)(struct output *output, const struct testcase *testcase);
    void (*measured)(struct output *output, const struct testcase *testcase,
                     const struct figures *figures);
    void (*broken)(struct output *output, const struct testcase *testcase, const char *why);
    /* `error` is why the job stopped, or NULL. */
    void (*end)(struct output *output, bool passed, const char *error);
};

extern const struct format text_format, perf_format, json_format;

#endif
