/* A line for each check, and a count over all of gpu-check's processes. */
#ifndef MESHBW_TESTS_GPU_OUTCOME_H
#define MESHBW_TESTS_GPU_OUTCOME_H

#include <stddef.h>

/* A miss is a speed target of our kernels, and says nothing against the GPU. */
enum outcome { OUTCOME_PASS, OUTCOME_FAIL, OUTCOME_SKIP, OUTCOME_MISS, OUTCOME_COUNT };

/* Zeroed memory that later forks share. Ends the process if there is none. */
void *shared_memory(size_t bytes);

/* Comes before the first fork. */
void outcome_start(void);

/* Names what this process checks from now on. */
__attribute__((format(printf, 1, 2))) void outcome_subject(const char *format, ...);

__attribute__((format(printf, 2, 3))) void outcome(enum outcome result, const char *format, ...);

static inline enum outcome pass_if(bool condition)
{
    return condition ? OUTCOME_PASS : OUTCOME_FAIL;
}

/* Prints the counts, and returns the exit status. */
int outcome_finish(void);

#endif
