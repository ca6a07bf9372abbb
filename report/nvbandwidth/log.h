/* What a file of nvbandwidth's output holds, in that tool's own terms, whether text or JSON. */
#ifndef MESHBW_NVBANDWIDTH_LOG_H
#define MESHBW_NVBANDWIDTH_LOG_H

#include "report/nvbandwidth/tests.h"
#include "report/why.h"

enum { LOG_MOST_LAUNCHES = 1 << 16, LOG_TEXT_BYTES = 256 };

struct log_gpu {
    uint32_t device;
    char host[LOG_TEXT_BYTES], model[LOG_TEXT_BYTES], pci[24]; /* empty where not printed */
};

struct log_row {
    uint32_t number;
    float *figures; /* one for each column; NAN for N/A */
};

/* One test. Of three squares it keeps the first. */
struct log_result {
    char name[NVBANDWIDTH_NAME_BYTES];
    size_t line;
    uint32_t column_count;
    struct log_row *rows; /* rising; a damaged one is left out */
    size_t row_count, row_room;
    bool has_three, ended;
    json_t *error; /* its entry in the log's, or NULL */
};

/* One start of the program. */
struct log_launch {
    size_t number;
    int release; /* 0 where not printed */
    char version[64], driver[64], host[LOG_TEXT_BYTES];
    struct log_gpu *gpus;
    size_t gpu_count, gpu_room;
    bool by_rank; /* the GPUs are listed by rank; else they are one host's */
    struct log_result *results;
    size_t result_count, result_room;
    size_t results_at_error; /* plus one; an error's echoes are left out */
};

struct log {
    const char *path;
    char *why;
    struct run *run; /* takes the notes */
    struct log_launch **launches;
    size_t launch_count, launch_room;
    json_t *errors; /* {"line", "text", "corrupt", "launch"}, and "test", "host", "rank" if known */
    size_t waived, lone_sums;
    bool is_cut;
};

/* NULL, with `why` set, when the file has too many. */
struct log_launch *log_add_launch(struct log *log);
/* It moves when the next is added. */
struct log_result *log_add_result(struct log_launch *launch, const char *name, size_t line);
/* The test that is running, or NULL. `launch` may be NULL. */
struct log_result *log_open_result(const struct log_launch *launch);
/* The row's figures, to be filled. */
float *log_add_row(struct log_result *result, uint32_t number);
void log_set_version(struct log_launch *launch, const char *version);
/* Takes a line of the list of GPUs, as text or JSON spells it. False for any other line. */
bool log_add_gpu(struct log_launch *launch, const char *text);
void log_add_error(struct log *log, struct log_launch *launch, size_t line, const char *text);
/* A cell's text: a figure, or N/A. Sets `why` for anything else. */
bool log_read_figure(const struct log *log, size_t line, const char *text, float *out);
/* Adds a note to the run, up to a number that a person would read. */
__attribute__((format(printf, 2, 3))) void log_note(const struct log *log, const char *format, ...);
/* All but the run. */
void log_free(struct log *log);

#endif
